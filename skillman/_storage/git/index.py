"""Git's index, which holds the modes and links that a disk cannot."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from skillman._rules.tree import decode, encode
from skillman._storage.git.command import ask_git
from skillman._storage.git.objects import Node
from skillman._storage.layout import Place, place_at


class Entry(NamedTuple):
    """Git does not look on disk for one that `is_skipped`."""

    node: Node
    is_skipped: bool


def read_index(folder: str, *areas: str) -> dict[str, Entry]:
    """By path from the folder. A conflict is left out."""
    found: dict[str, Entry] = {}
    if not os.path.isdir(folder) or place_at(folder).git_dir is None:
        return found
    for line in decode(ask_git(folder, "ls-files", "-stz", "--", *areas)).split("\0")[:-1]:
        fields, _, path = line.partition("\t")
        tag, mode, id, number = fields.split()
        if number == "0":
            found[path] = Entry(Node(int(mode, 8), id), tag == "S")
    return found


def stage(place: Place, nodes: Mapping[str, Node]) -> None:
    lines = [f"{it.mode:o} {it.id}\t{place.prefix}{path}" for path, it in nodes.items()]
    _update(place, lines, "--index-info")


def set_skipped(place: Place, paths: Iterable[str], is_skipped: bool) -> None:
    option = "--skip-worktree" if is_skipped else "--no-skip-worktree"
    _update(place, [place.prefix + path for path in paths], option, "--stdin")


def _update(place: Place, lines: list[str], *options: str) -> None:
    if lines and place.work_tree:
        given = encode("\0".join(lines) + "\0")
        ask_git(place.work_tree, "update-index", "-z", *options, given=given)
