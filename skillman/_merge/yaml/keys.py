"""Merge frontmatter key by key, as text, so that comments, order and quoting stay as written."""

import re
from collections import defaultdict

from skillman._merge.lines import merge_lines, one_conflict
from skillman._merge.markdown.prose import merge_prose
from skillman._merge.values import Piece, Resolution, pick, plain, settled, text_of
from skillman._merge.yaml.lists import merge_items
from skillman._merge.yaml.styles import style_of, text_in, written_like
from skillman._skill import limits
from skillman._skill.text import yaml_text
from skillman._skill.text.yaml_text import Entry

_RULE = "frontmatter"
# Any other value may be a command or a pattern, where a full stop ends no sentence.
_PROSE_KEYS = ("description", "when_to_use", "compatibility")
_SCALAR = re.compile(r"""(\s*+(?:[|>][-+]?\n\s*+|(["']))?)(.*)((?(2)\2) *\n)""", re.DOTALL)
_COMMENTED = re.compile(r"""( *+(?:"[^"\n]*"|'[^'\n]*'|[^\s"'#]++(?: ++[^\s#]++)*+))( +#.*\n|\n)""")

_Entries = dict[str, Entry]


def merge_keys(base: str, ours: str, theirs: str, depth: int = 0) -> list[Piece] | None:
    """None unless all three are mappings."""
    was, mine, other = (yaml_text.entries(yaml_text.chunks(text)) for text in (base, ours, theirs))
    if was is None or mine is None or other is None or depth > limits.YAML_DEPTH:
        return None
    return _merge_entries(was, mine, other, depth)


def _merge_entries(base: _Entries, ours: _Entries, theirs: _Entries, depth: int) -> list[Piece]:
    return [
        piece
        for name in _order(base, ours, theirs)
        for piece in _merge_entry(
            name, depth, *(v.get(name, Entry()) for v in (base, ours, theirs))
        )
    ]


def _order(base: _Entries, ours: _Entries, theirs: _Entries) -> list[str]:
    """The order of the side that changed it, with the other's own keys after their neighbours."""
    reordered = [key for key in theirs if key in base] != [key for key in base if key in theirs]
    lead, other = (theirs, ours) if reordered else (ours, theirs)
    followers = defaultdict(list)
    anchor = None
    for key in other:
        if key in lead:
            anchor = key
        else:
            followers[anchor].append(key)
    order = [key for own in (None, *lead) for key in (own, *followers[own]) if key]
    return [*order, ""]


def _merge_entry(name: str, depth: int, base: Entry, ours: Entry, theirs: Entry) -> list[Piece]:
    comments = merge_lines(base.comments, ours.comments, theirs.comments)
    texts = [entry.key + entry.value for entry in (base, ours, theirs)]
    if (text := pick(*texts)) is not None:
        return [*comments, plain(text)]
    key = ours.key if ours.key == theirs.key else pick(base.key, ours.key, theirs.key)
    if key and ours.key and theirs.key:
        values = base.value, ours.value, theirs.value
        if pieces := _merge_block(key, depth, *values):
            return comments + pieces
        value = _merge_flow(depth, *values) or _merge_scalar(name, *values)
        if value := value or _merge_restyled(name, *values):
            return [*comments, Resolution(key + value, _RULE)]
    return comments + one_conflict(*texts)


def _merge_block(key: str, depth: int, *values: str) -> list[Piece] | None:
    """A mapping or a list on the lines below its key."""
    split = [(value or "\n").partition("\n") for value in values]
    rest_of_line = pick(*(first for first, _, _ in split))
    if rest_of_line is None or not all(yaml_text.is_comment(first) for first, _, _ in split):
        return None
    base, ours, theirs = (below for _, _, below in split)
    opening = plain(f"{key}{rest_of_line}\n")
    if pieces := merge_keys(base, ours, theirs, depth + 1):
        return [opening, *pieces]
    was, mine, other = map(yaml_text.block_items, (base, ours, theirs))
    if was is None or mine is None or other is None:
        return None
    # Items that are indented differently would still parse, as one item.
    if len({item.rfind("\n", 0, at := item.find("- ")) - at for item in mine + other}) > 1:
        return None
    items = merge_items(was, mine, other)
    return None if items is None else [opening, Resolution("".join(items), _RULE)]


def _merge_flow(depth: int, base: str, ours: str, theirs: str) -> str | None:
    mine, other = yaml_text.flow(ours), yaml_text.flow(theirs)
    was = yaml_text.flow(base) if base else mine and mine._replace(items=[])
    if not was or not mine or not other or depth > limits.YAML_DEPTH:
        return None
    opening = pick(was.opening, mine.opening, other.opening)
    closing = pick(was.closing, mine.closing, other.closing)
    if not opening or not closing or len({flow.opening.strip() for flow in (was, mine, other)}) > 1:
        return None
    if "[" in opening:
        items = merge_items(was.items, mine.items, other.items)
    else:
        items = _merge_flow_entries(depth, was.items, mine.items, other.items)
    return None if items is None else opening + ", ".join(items) + closing


def _merge_flow_entries(depth: int, *versions: list[str]) -> list[str] | None:
    base, ours, theirs = (yaml_text.entries([("", f"{item}\n") for item in v]) for v in versions)
    if base is None or ours is None or theirs is None:
        return None
    pieces = _merge_entries(base, ours, theirs, depth + 1)
    return text_of(pieces).split("\n")[:-1] if settled(pieces) else None


def _merge_scalar(name: str, *values: str) -> str | None:
    """A value and its comment merge apart. So do its quotes and its text, if that is prose."""
    if len(found := [match for value in values if (match := _COMMENTED.fullmatch(value))]) == 3:
        value, comment = (pick(*(match[group] for match in found)) for group in (1, 2))
        if value and comment:
            return value + comment
    found = [match for value in values if (match := _SCALAR.fullmatch(value))]
    if len(found) < 3 or name not in _PROSE_KEYS:
        return None
    opening, text, closing = (pick(*(match[group] for match in found)) for group in (1, 3, 4))
    # Another way of quoting would give these characters another meaning.
    requoted = len({match[1] for match in found}) > 1
    if not opening or not closing or (requoted and re.search(r"""[\\"'#\n]""", text or "#")):
        return None
    if text is None and (merged := merge_prose(*(match[3] for match in found))):
        text = merged.text
    return text and opening + text + closing


def _merge_restyled(name: str, base: str, ours: str, theirs: str) -> str | None:
    """The words of one side, or the sentences of both, in the style that one of them chose."""
    was, mine, other = map(text_in, (base, ours, theirs))
    if was is None or mine is None or other is None:
        return None
    text = pick(was, mine, other)
    if text is None and name in _PROSE_KEYS and (merged := merge_prose(was, mine, other)):
        text = merged.text
    if text is None:
        return None
    is_ours = style_of(ours) != style_of(base) or (
        style_of(theirs) == style_of(base) and mine == was
    )
    model, own = (ours, mine) if is_ours else (theirs, other)
    as_written = {other: theirs, mine: ours}.get(text)
    return model if text == own else written_like(model, text) or as_written
