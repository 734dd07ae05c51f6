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
    """Merge three YAML texts key by key. Return None unless all three are mappings."""
    was, mine, other = (yaml_text.entries(yaml_text.chunks(text)) for text in (base, ours, theirs))
    if was is None or mine is None or other is None or depth > limits.YAML_DEPTH:
        return None
    return _merge_entries(was, mine, other, depth)


def _merge_entries(base: _Entries, ours: _Entries, theirs: _Entries, depth: int) -> list[Piece]:
    pieces: list[Piece] = []
    for name in _order(base, ours, theirs):
        entries = (version.get(name, Entry()) for version in (base, ours, theirs))
        pieces += _merge_entry(name, depth, *entries)
    return pieces


def _order(base: _Entries, ours: _Entries, theirs: _Entries) -> list[str]:
    """Return both sides' keys, in the order of the side that reordered them, or else in ours.

    A key that only the other side has follows the one that it follows there. Last comes "", which
    stands for the closing comments.
    """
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
    """Merge one key's comments and value, trying each form of value before giving a conflict."""
    comments = merge_lines(base.comments, ours.comments, theirs.comments)
    texts = [entry.key + entry.value for entry in (base, ours, theirs)]
    if (text := pick(*texts)) is not None:
        return [*comments, plain(text)]
    key = ours.key if ours.key == theirs.key else pick(base.key, ours.key, theirs.key)
    if key and ours.key and theirs.key:
        values = base.value, ours.value, theirs.value
        if pieces := _merge_block(key, depth, *values):
            return comments + pieces
        value = (
            _merge_flow(depth, *values)
            or _merge_scalar(name, *values)
            or _merge_restyled(name, *values)
        )
        if value:
            return [*comments, Resolution(key + value, _RULE)]
    return comments + one_conflict(*texts)


def _merge_block(key: str, depth: int, *values: str) -> list[Piece] | None:
    """Merge a mapping or a list on the lines below its key. Return None if that fails.

    `values` is what follows the key's colon in the base, in ours and in theirs.
    """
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
    if len({_dash_column(item) for item in mine + other}) > 1:
        return None
    items = merge_items(was, mine, other)
    return None if items is None else [opening, Resolution("".join(items), _RULE)]


def _dash_column(item: str) -> int:
    dash = item.find("- ")
    return dash - item.rfind("\n", 0, dash) - 1


def _merge_flow(depth: int, base: str, ours: str, theirs: str) -> str | None:
    """Merge one-line `[...]` or `{...}` values. Return None for a conflict or another form."""
    mine, other = yaml_text.flow(ours), yaml_text.flow(theirs)
    if not mine or not other or depth > limits.YAML_DEPTH:
        return None
    # A key that both sides added counts as having been empty.
    was = yaml_text.flow(base) if base else mine._replace(items=[])
    if not was:
        return None
    opening = pick(was.opening, mine.opening, other.opening)
    closing = pick(was.closing, mine.closing, other.closing)
    brackets = {flow.opening.strip() for flow in (was, mine, other)}
    if not opening or not closing or len(brackets) > 1:
        return None
    if "[" in opening:
        items = merge_items(was.items, mine.items, other.items)
    else:
        items = _merge_flow_entries(depth, was.items, mine.items, other.items)
    return None if items is None else opening + ", ".join(items) + closing


def _merge_flow_entries(depth: int, *versions: list[str]) -> list[str] | None:
    """Merge the `key: value` items of three `{...}` mappings. Return None for a conflict."""
    base, ours, theirs = (
        yaml_text.entries([("", f"{item}\n") for item in items]) for items in versions
    )
    if base is None or ours is None or theirs is None:
        return None
    pieces = _merge_entries(base, ours, theirs, depth + 1)
    return text_of(pieces).split("\n")[:-1] if settled(pieces) else None


def _merge_scalar(name: str, *values: str) -> str | None:
    """Merge a scalar in parts: value and comment, or else, for prose, quotes and text.

    `values` is what follows the colon of the key `name` in each version. Return None for a
    conflict.
    """
    found = [match for value in values if (match := _COMMENTED.fullmatch(value))]
    if len(found) == len(values):
        value, comment = (pick(*(match[group] for match in found)) for group in (1, 2))
        if value and comment:
            return value + comment
    found = [match for value in values if (match := _SCALAR.fullmatch(value))]
    if len(found) < len(values) or name not in _PROSE_KEYS:
        return None
    opening, text, closing = (pick(*(match[group] for match in found)) for group in (1, 3, 4))
    if not opening or not closing:
        return None
    # Another way of quoting would give these characters another meaning.
    requoted = len({match[1] for match in found}) > 1
    if requoted and (not text or re.search(r"""[\\"'#\n]""", text)):
        return None
    if text is None and (merged := merge_prose(*(match[3] for match in found))):
        text = merged.text
    return opening + text + closing if text else None


def _merge_restyled(name: str, base: str, ours: str, theirs: str) -> str | None:
    """Merge a text value whose quoting or block style a side changed, or return None.

    The result has the words of one side, or the sentences of both, in the new style.
    """
    was, mine, other = map(text_in, (base, ours, theirs))
    if was is None or mine is None or other is None:
        return None
    text = pick(was, mine, other)
    if text is None and name in _PROSE_KEYS and (merged := merge_prose(was, mine, other)):
        text = merged.text
    if text is None:
        return None
    we_restyled = style_of(ours) != style_of(base)
    they_restyled = style_of(theirs) != style_of(base)
    # With no new style, the side that kept the words can only have changed their layout.
    if we_restyled or (not they_restyled and mine == was):
        model, model_text = ours, mine
    else:
        model, model_text = theirs, other
    if text == model_text:
        return model
    as_written = {other: theirs, mine: ours}.get(text)
    return written_like(model, text) or as_written
