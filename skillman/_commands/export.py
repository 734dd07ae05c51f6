"""`export`: writing skills out, so that they need no library. The library is not changed."""

import os
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from tempfile import TemporaryDirectory

from skillman._commands.export_warnings import export_warnings, upload_warnings
from skillman._errors import NotFoundError, SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._files.system import write_atomically
from skillman._library.agents import served_folders
from skillman._library.evaluate import Verdict, Verdicts, shown_copy
from skillman._library.standalone import standalone, tied_to_their_folder
from skillman._library.view import LibraryView, settled_library
from skillman._library.writer import exchange, write_tree
from skillman._skill.notice import Notice
from skillman._skill.tree import LINK, Tree, decode
from skillman._sources.archives import leads_out


@dataclass(frozen=True)
class Exported:
    """What `export` wrote to the folder or archive `path`. `skills` counts each one's files."""

    path: str
    dry_run: bool
    skills: dict[str, int]
    notices: list[Notice]


def export(
    place: Place, names: Sequence[str], to: str, *, force: bool = False, dry_run: bool = False
) -> Exported:
    """Write skills that need no library to `to`, which is a folder, a .zip or a .skill file.

    With no names, it takes every skill that is served.
    """
    library, to = settled_library(place), os.path.abspath(to)
    skills, notices = _chosen(library, names), []
    for key, skill in list(skills.items()):
        if not names and skill.local and library.files.privacy.is_ignored_skill(skill.local):
            message = "git ignores its folder, so it is exported only when it is named"
            notices.append(Notice("warning", "ignored", message, key))
            del skills[key]
    is_archive = to.lower().endswith((".zip", ".skill")) and not os.path.isdir(to)
    if re.search(r"(?i)\.(tar|tgz|gz|bz2|xz|zst|7z)$", to) and not os.path.isdir(to):
        raise SkillmanError("That kind of archive is not written.", "Name a .zip or a folder.")
    if is_archive and to.lower().endswith(".skill") and len(skills) > 1:
        raise SkillmanError("A .skill file holds one skill.", "Name one, or write a .zip.")
    targets = [to] if is_archive else [os.path.join(to, key) for key in skills]
    _require_free(library, targets, force)
    trees = {}
    others = {*Verdicts(library).names()} - skills.keys()
    for key, skill in skills.items():
        tree = standalone(library, skill)
        outward = [
            inner
            for inner, file in tree.items()
            if file.mode == LINK and leads_out(inner, file.data)
        ]
        trees[key] = {path: file for path, file in tree.items() if path not in outward}
        notices += _omission_warnings(skill, trees[key], outward, others)
        if is_archive and to.lower().endswith(".skill"):
            notices += upload_warnings(key, trees[key])
        for path in tied_to_their_folder(library, skill, tree):
            message = f"{path} names other files from its own folder, so it must be run there"
            notices.append(Notice("warning", "script-path", message, key))
    notices += export_warnings(library, skills.values(), to)
    if not dry_run and is_archive:
        write_atomically(to, _zipped(trees))
    elif not dry_run:
        for key, tree in trees.items():
            remainder = library.files.remainders.get(skills[key].serving or "")
            _write_folder(to, key, tree, remainder.withheld if remainder else {})
    return Exported(to, dry_run, {key: len(tree) for key, tree in trees.items()}, notices)


def _chosen(library: LibraryView, names: Sequence[str]) -> dict[str, Verdict]:
    """Return the named skills, or else all that are served. Raise an error if one cannot serve."""
    verdicts = Verdicts(library)
    skills = [verdicts.find(name) for name in names]
    skills = skills or list(filter(None, map(shown_copy, verdicts)))
    if not skills:
        raise NotFoundError("There is no skill to export.", "See `skillman list`.")
    if broken := next((skill for skill in skills if not skill.serving), None):
        raise SkillmanError(f"No copy of '{broken.key}' can serve.", "See `skillman check`.")
    return {skill.key: skill for skill in skills}


def _require_free(library: LibraryView, targets: list[str], force: bool) -> None:
    """Raise an error if a target overlaps the library's folders, or exists without `force`."""
    own = [library.place.absolute(folder) for folder in (layout.STORE, *served_folders(library)[0])]
    for target in targets:
        folder, name = os.path.split(target)
        real = os.path.join(os.path.realpath(folder), name, "")
        if any(
            real.startswith(own_folder + os.sep) or own_folder.startswith(real)
            for own_folder in own
        ):
            hint = "Name another place. `skillman eject` leaves plain folders for the agents."
            raise SkillmanError(f"{target} belongs to the library.", hint)
        if os.path.lexists(target) and not force:
            raise SkillmanError(f"{target} is already there.", "--force replaces it, whole.")


def _omission_warnings(
    skill: Verdict, tree: Tree, outward: list[str], others: set[str]
) -> Iterator[Notice]:
    """Yield warnings for what an export leaves out: a broken fork, links, and other skills.

    `outward` has the links that lead out of the skill, and `others` the skills not exported.
    """
    if skill.failures:
        message = f"{skill.local} is out of service, so {skill.serving} is exported in its place"
        yield Notice("warning", "not-the-fork", message, skill.key, hint="See `skillman check`.")
    for path in outward:
        yield Notice(
            "warning", "odd-file", f"{path} is a link out of it, and is left out", skill.key
        )
    texts = (decode(file.data) for path, file in tree.items() if path.lower().endswith(".md"))
    siblings = {name for text in texts for name in re.findall(r"\.\./([\w.-]+)/", text)}
    if missing := others & siblings:
        message = f"it refers to files of {', '.join(sorted(missing))}"
        yield Notice("warning", "sibling", message, skill.key, hint="Export them together.")


def _zipped(trees: Mapping[str, Tree]) -> bytes:
    """Return a zip of the skills. It has no time stamps, so equal skills give equal bytes."""
    with zipfile.ZipFile(out := BytesIO(), "w") as archive:
        for key, tree in sorted(trees.items()):
            for path, file in sorted(tree.items()):
                entry = zipfile.ZipInfo(f"{key}/{path}")
                entry.create_system, entry.external_attr = 3, file.mode << 16  # Unix's modes.
                archive.writestr(entry, file.data, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def _write_folder(parent: str, name: str, tree: Tree, withheld: Mapping[str, int]) -> None:
    """Write a skill to `parent/name`, in place of whatever is there.

    It is built aside, so that a full disk leaves neither half a skill nor none.
    """
    os.makedirs(parent, exist_ok=True)
    with TemporaryDirectory(prefix=".skillman-", dir=parent) as scratch:
        write_tree(f"{scratch}/{name}", tree, withheld)
        target = os.path.join(parent, name)
        if os.path.lexists(target):
            exchange(f"{scratch}/{name}", target)
        else:
            os.rename(f"{scratch}/{name}", target)
