"""Finding the skills in the agents' folders that the library does not own."""

import os
from dataclasses import dataclass, field

from skillman._errors import SkillmanError
from skillman._library.agents import adoptable_folders
from skillman._library.change import Change
from skillman._library.copies import read_copies
from skillman._library.links import is_our_link
from skillman._skill.header import Header, read_header, skill_file
from skillman._skill.names import key_of
from skillman._skill.tree import Tree


@dataclass
class Stray:
    """One skill. `copies` has each real folder of it, and `links` the entries that lead to them."""

    key: str
    header: Header
    copies: dict[str, Tree] = field(default_factory=dict)
    links: list[str] = field(default_factory=list)

    @property
    def path(self) -> str:
        return next(iter(self.copies))

    @property
    def tree(self) -> Tree:
        return self.copies[self.path]


def find_strays(change: Change) -> list[Stray]:
    """Return the skills in the agents' folders that the library does not own, sorted by key.

    Copies of one name, and links to them, make one stray. Each folder or link that cannot be
    adopted is reported on `change`.
    """
    draft, ours = change.draft, read_copies(change.draft)
    entries = {
        f"{folder}/{name}": kind
        for folder in adoptable_folders(change.library)
        for name, kind in sorted(draft.entries(folder).items())
        if not name.startswith(".") and skill_file(draft.entries(f"{folder}/{name}"))
    }
    strays: dict[str, Stray] = {}
    owners: dict[str, Stray] = {}
    folders = [path for path, kind in entries.items() if kind == "folder" and path not in ours]
    links = [path for path, kind in entries.items() if kind == "link"]
    for path in folders:
        try:
            if draft.kind(f"{path}/.git"):
                raise SkillmanError(
                    "it is a git checkout", "Move it away, and `add` it as a source."
                )
            tree = draft.read_folder(path) or {}
            header = read_header(tree, os.path.basename(path))
        except SkillmanError as error:
            change.tell(
                "warning", "left", f"{path} is left as it is: {error.message}", hint=error.hint
            )
            continue
        key = key_of(header.name)
        stray = strays.setdefault(key, Stray(key, header))
        owners[draft.place.absolute(path)] = stray
        stray.copies[path] = tree
    for path in links:
        target = os.path.realpath(draft.locate(path))
        if target in owners:
            owners[target].links.append(path)
        elif not is_our_link(draft.place, path, target):
            message = f"{path} is left as it is: it is a link to {target}"
            change.tell(
                "note", "left", message, hint="`skillman add` takes that folder as a source."
            )
    return [strays[key] for key in sorted(strays)]
