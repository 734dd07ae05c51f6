"""Putting a correction into the step that it corrects, and taking added lines out again."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from skillman._learning.rules.commands import bare
from skillman._skill.text.markdown import blocks

_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)]) +")


def with_correction(text: str, at: str, notes: Sequence[str]) -> str | None:
    """Add notes to the step that `at` quotes, or return None unless it quotes just one line.

    They go inside a list item, beneath a heading, and ahead of any other block. No line changes and
    no step gets a new number, so the fork stays easy to merge.
    """
    lines, wanted = re.split(r"(?<=\n)", text), bare(at.strip().partition("\n")[0])
    found = [number for number, line in enumerate(lines) if wanted and wanted in bare(line)]
    if len(found) > 1:
        found = [number for number in found if wanted == bare(lines[number])]
    if len(found) != 1:
        return None
    around = [
        (token.type, token.map[0], token.map[1])
        for token in blocks(text)
        if token.map and token.map[0] <= found[0] < token.map[1]
    ]
    if not around:
        return None
    kind, start, end = around[0]
    items = [first for name, first, _ in around if name == "list_item_open"]
    if items and (marker := _ITEM.match(lines[items[-1]])):
        # The item's opening paragraph is the next block after the item itself.
        inner = (token for token in blocks(text) if token.map and token.map[0] == items[-1])
        place = min(token.map[1] for token in inner if token.map)
        added = [f"{' ' * marker.end()}- {note}\n" for note in notes]
    elif kind == "heading_open":
        place, added = end, [f"\n{note}\n" for note in notes]
        if "".join(lines[end : end + 1]).strip():
            added.append("\n")
    else:
        place, added = start, [f"{note}\n\n" for note in notes]
        if start and lines[start - 1].strip():
            added.insert(0, "\n")
    above, addition = "".join(lines[:place]), "".join(added)
    if above and not above.endswith("\n"):
        addition = f"\n{addition}"
    if "\r\n" in text:
        addition = addition.replace("\n", "\r\n")
    return above + addition + "".join(lines[place:])


def added_lines(before: str, after: str) -> list[str]:
    """Return the lines with text on them that `after` has gained."""
    new = after.splitlines()
    matcher = SequenceMatcher(None, before.splitlines(), new, autojunk=False)
    return [
        line
        for kind, _, _, start, end in matcher.get_opcodes()
        if kind != "equal"
        for line in new[start:end]
        if line.strip()
    ]


def without_lines(text: str, unwanted: Sequence[str]) -> str:
    """Remove the last copy of each line. A heading stays while anything stands under it."""
    lines = re.split(r"(?<=\n)", text)
    for line in reversed(unwanted):
        places = [place for place, present in enumerate(lines) if present.rstrip() == line.rstrip()]
        if not places:
            continue
        place = places[-1]
        following = next((later for later in lines[place + 1 :] if later.strip()), "#")
        if line.startswith("#") and not following.startswith("#"):
            continue
        del lines[place]
        if place and not "".join(lines[place - 1 : place + 1]).strip():
            del lines[place - 1]
    return "".join(lines)
