"""Finding the skills in a source, at any depth. Only one at the root has others inside it."""

import posixpath
from collections import deque
from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._git.objects import Node
from skillman._skill import limits
from skillman._skill.header import skill_file
from skillman._skill.limits import LimitError
from skillman._skill.notice import Notice
from skillman._skill.tree import FOLDER, LINK
from skillman._sources.contents import SUBMODULE, Contents
from skillman._sources.plugins import Plugin, read_plugins

_NEVER_SEARCHED = {".git", "node_modules", "__pycache__", ".venv"}
_LIBRARYS_OWN = (layout.BASE, layout.STAND_IN, layout.REWRITTEN, layout.SUPPORT, layout.PLUGINS)
_FOR_TESTS = {"test", "tests", "__tests__", "testdata", "fixtures"}
_FOR_SHOW = {"example", "examples", *_FOR_TESTS}
_PARTS_OF_A_SKILL = {"assets", "references", "scripts", "templates"}


class Found(NamedTuple):
    """A skill's real folder in the source, and its tree id where the source is a commit.

    One that stands `aside`, as an example or a fixture does, is installed only when asked for.
    """

    path: str
    tree: str
    aside: bool = False

    @property
    def is_fixture(self) -> bool:
        """Whether it is test data, and no example."""
        return self.aside and not _FOR_TESTS.isdisjoint(self.path.lower().split("/")[:-1])


class Discovery(NamedTuple):
    """What a source has. Its `skills` are in order of precedence.

    `contents` are the source's, with what its libraries serve laid over them.
    """

    contents: Contents
    skills: list[Found]
    plugins: dict[str, Plugin]
    elsewhere: dict[str, Notice]
    notices: list[Notice]


def discover(contents: Contents, start: str, pinned: Collection[str] = ()) -> Discovery:
    """Find the skills and plugins at or below the folder `start`.

    A `pinned` folder is found while it has a SKILL.md, whatever has come to be around it.
    """
    top = contents.resolve(start)
    if top is None or top[1].mode != FOLDER:
        raise SkillmanError(f"The source has no folder '{start}'.", "Check the path and the ref.")
    found: dict[str, Found] = {}
    notices: list[Notice] = []
    manifests, libraries = [], []
    pending, visited, entries = deque([top]), {top[0]}, 0
    while pending:
        folder, node = pending.popleft()
        children = contents.children(folder)
        entries += len(children)
        if entries > limits.SOURCE_ENTRIES or len(visited) > limits.SOURCE_FOLDERS:
            most = f"{limits.SOURCE_FOLDERS:,} folders or {limits.SOURCE_ENTRIES:,} files"
            message = f"The source is over the limit of {most}."
            raise LimitError(message, "Add only the folder that holds the skills.")
        aside = _is_for_show(folder[len(top[0]) :], in_skill="" in found)
        if ".claude-plugin" in children and not aside:
            manifests.append(folder)
        if _is_skill(children):
            found[folder] = Found(folder, node.id, aside)
            if folder:
                continue
        if layout.LOCK in children and not _is_for_show(f"{folder[len(top[0]) :]}/{layout.LOCK}"):
            libraries.append(folder)
        for name, child in sorted(children.items()):
            path = posixpath.join(folder, name)
            if name in _NEVER_SEARCHED or name in (".", "..") or _is_a_librarys_own(path):
                continue
            if _is_managed(path, libraries):
                continue
            target = contents.resolve(path) if child.mode == LINK else (path, child)
            if target is None:
                notices.append(_passed_over(path, "is a link that leaves the source or loops"))
            elif _is_managed(target[0], libraries):
                continue
            elif target[1].mode == SUBMODULE:
                notices.append(_passed_over(path, "is a submodule; add its own URL as a source"))
            elif target[1].mode == FOLDER and path.count("/") >= limits.FOLDER_DEPTH:
                reason = f"is over the limit of {limits.FOLDER_DEPTH} nested folders"
                notices.append(_passed_over(path, reason))
            elif target[1].mode == FOLDER and target[0] not in visited:
                visited.add(target[0])
                pending.append(target)
    for path in sorted({*pinned} - found.keys()):
        there = contents.resolve(path)
        if (
            there
            and not _is_managed(path, libraries)
            and there[0] == path
            and there[1].mode == FOLDER
            and _is_skill(contents.children(path))
        ):
            found[path] = Found(path, there[1].id)
    plugins, elsewhere, of_plugins = read_plugins(contents, top[0], manifests)
    for library in libraries:
        contents = _offer_served(contents, library, found)
    skills = sorted(found.values(), key=_precedence)
    if all(skill.aside for skill in skills):
        skills = [skill._replace(aside=False) for skill in skills]
    return Discovery(contents, skills, plugins, elsewhere, of_plugins + notices)


def _offer_served(contents: Contents, library: str, found: dict[str, Found]) -> Contents:
    """Add what a library serves to `found`, and set the other skills in its folder aside.

    Return the contents in which the served skills can be read.
    """
    from skillman._sources.libraries import ServedContents

    served = ServedContents(contents, library)
    for path, skill in found.items():
        if not library or path.startswith(f"{library}/"):
            found[path] = skill._replace(aside=True)
    found |= {path: Found(path, tree="") for path in served.skills}
    return served


def _is_managed(path: str, libraries: list[str]) -> bool:
    """Return whether a path lies among a library's copies, of which only some serve."""
    return any(
        f"{path}/".startswith(posixpath.join(library, folder, ""))
        for library in libraries
        for folder in (layout.STORE, ".agents")
    )


def _is_skill(children: dict[str, Node]) -> bool:
    """Return whether a folder with these entries is a skill."""
    return (file := skill_file(children)) is not None and children[file].mode != FOLDER


def _is_for_show(path: str, *, in_skill: bool = False) -> bool:
    """Return whether a path lies among examples or tests. Below `skills/`, those are subjects."""
    above = takewhile("skills".__ne__, path.lower().strip("/").split("/")[:-1])
    return not (_FOR_SHOW | _PARTS_OF_A_SKILL if in_skill else _FOR_SHOW).isdisjoint(above)


def _is_a_librarys_own(path: str) -> bool:
    """Return whether a folder holds a library's bases, generated copies or parts."""
    return "/".join(path.split("/")[-2:]).startswith(_LIBRARYS_OWN)


def _precedence(found: Found) -> tuple[bool, int, str]:
    """Order skills: those in plain view first, then the shallowest."""
    return "/." in f"/{found.path}", found.path.count("/"), found.path


def _passed_over(path: str, reason: str) -> Notice:
    """Return the warning that a folder was not searched."""
    return Notice("warning", "passed-over", f"{path} was not searched: it {reason}")
