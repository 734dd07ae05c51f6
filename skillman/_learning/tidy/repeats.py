"""Removing what Markdown files say twice, word for word. Every other byte stays."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from skillman._skill.text.markdown import blocks
from skillman._skill.text.meaning import governs, plain

# Such a heading narrows nothing, so what stands under it holds everywhere.
_CATCH_ALL = re.compile(
    r"(?:(?:more|other|general|additional|misc\w*) ?)?(?:notes?|reminders?|rules|facts)?", re.I
)
_BULLET = re.compile(r"\A\s*[-*+]\s+")
_SHORTEST_PARAGRAPH = 20
_FEWEST_DAYS = 3
_OTHER_DAYS = re.compile(r" \(also on (\d{4}-\d\d-\d\d(?:, \d{4}-\d\d-\d\d)*)\)$")


class _Block(NamedTuple):
    """A bullet with all that is nested in it, or a paragraph. `context` is what it stands under."""

    start: int
    end: int
    context: tuple[str, ...]


def without_repeats(text: str) -> tuple[str, list[str]]:
    """Remove what a text says twice. Return the new text, and the repeats.

    The same words under "Frontend" and under "Backend" are two instructions, so both stay. So do
    numbered steps, code, and a paragraph that introduces what follows it.
    """
    lines = text.split("\n")
    seen: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    removed = []
    for block in _blocks(text):
        said = _text_of(lines, block)
        if any(_covers(earlier, block.context) for earlier in seen[plain(said)]):
            removed.append(block)
        else:
            seen[plain(said)].append(block.context)
    return _without(lines, removed), [" ".join(_text_of(lines, span).split()) for span in removed]


def across_days(logs: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """Keep a note that the logs of several days have in the last of them only.

    Return the new logs by their dates, and the notes that were merged.

    It may be an event that happened on each of them, so it goes on to name the other days.
    """
    lines = {day: text.split("\n") for day, text in logs.items()}
    notes: dict[object, list[tuple[str, _Block]]] = defaultdict(list)
    for day in sorted(logs):
        for block in _blocks(logs[day]):
            if block.end - block.start == 1:
                said = _OTHER_DAYS.sub("", _text_of(lines[day], block))
                notes[plain(said), block.context].append((day, block))
    gone, merged = defaultdict(list), []
    for *earlier, (last, kept) in notes.values():
        days = {last}
        for day, block in [*earlier, (last, kept)]:
            others = _OTHER_DAYS.search(_text_of(lines[day], block))
            days.update([day], others[1].split(", ") if others else ())
        if earlier and len(days) >= _FEWEST_DAYS:
            line = lines[last][kept.start]
            merged.append(_OTHER_DAYS.sub("", _text_of(lines[last], kept)))
            note = (
                f"{_OTHER_DAYS.sub('', line.rstrip())} (also on {', '.join(sorted(days - {last}))})"
            )
            lines[last][kept.start] = note + line[len(line.rstrip()) :]
            for day, block in earlier:
                gone[day].append(block)
    return {day: _without(lines[day], sorted(gone[day])) for day in logs}, merged


def _text_of(lines: list[str], block: _Block) -> str:
    """Return a block's text, without its bullet."""
    text = "\n".join(lines[block.start : block.end]).removeprefix("\ufeff")
    return _BULLET.sub("", text).rstrip()


def _without(lines: list[str], removed: list[_Block]) -> str:
    """Join lines into a text without some blocks, and without the blank lines that those leave."""
    gone: set[int] = set()
    for start, end, _ in removed:
        above = next((number for number in range(start - 1, -1, -1) if number not in gone), start)
        ends_a_run = end == len(lines) or not lines[end].strip()
        if ends_a_run and not lines[above].strip():
            gone.update(range(above, end))
        else:
            gone.update(range(start, end))
    kept = "\n".join(line for number, line in enumerate(lines) if number not in gone)
    if gone and kept.endswith("\r"):
        return kept + "\n"
    return kept


def _covers(earlier: tuple[str, ...], later: tuple[str, ...]) -> bool:
    """Return whether what is said in the `earlier` context already holds in the `later` one."""
    if not later:
        return not any(governs(part) or part.endswith(":") for part in earlier)
    narrower = later[len(earlier) :]
    return later[: len(earlier)] == earlier and not any(
        governs(part) or part.endswith(":") for part in narrower
    )


def _blocks(text: str) -> Iterator[_Block]:
    """Yield a text's bullets and paragraphs, without the blank lines at their ends."""
    lines = text.split("\n")
    for start, end, context in _blocks_with_blank_lines(text):
        while not lines[end - 1].strip():
            end -= 1
        yield _Block(start, end, context)


def _blocks_with_blank_lines(text: str) -> Iterator[_Block]:
    """Yield the top-level bullets and paragraphs, each with the context that it stands in."""
    tokens = blocks(text)
    tops = [index for index, token in enumerate(tokens) if token.level == 0 and token.map]
    has_title = sum(tokens[index].tag == "h1" for index in tops) == 1
    titles: dict[str, str] = {}
    lead_in: tuple[str, ...] = ()
    for index, following in zip(tops, [*tops[1:], len(tokens)], strict=False):
        token = tokens[index]
        context = tuple(filter(None, titles.values()))
        if token.type == "heading_open":
            title = tokens[index + 1].content.casefold()
            is_title = has_title and token.tag == "h1" and not governs(title)
            titles = {tag: kept for tag, kept in titles.items() if tag < token.tag}
            titles[token.tag] = "" if is_title or _CATCH_ALL.fullmatch(title) else title
        elif token.type == "bullet_list_open":
            for item in tokens[index:following]:
                if item.type == "list_item_open" and item.level == 1 and item.map:
                    yield _Block(item.map[0], item.map[1], context + lead_in)
        elif token.type == "html_block":
            # A tag or a marker comment opens a region that may be another tool's to rewrite.
            titles["h0"] = f"{index}:"
        lead_in = ()
        if token.type == "paragraph_open" and token.map:
            said = tokens[index + 1].content.rstrip("*_")
            after = tokens[following].type if following < len(tokens) else ""
            if said.endswith((":", "：")) or said.startswith("**") or after == "fence":
                lead_in = (said.casefold().rstrip(":") + ":",)
            elif len(said) >= _SHORTEST_PARAGRAPH:
                yield _Block(token.map[0], token.map[1], context)
