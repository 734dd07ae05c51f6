"""A source that is a library: it offers the skills that it serves, with their edits.

What serves is never stored, so it is worked out from the source's records, as for any library. It
is then laid over the source's files as an ordinary pack, and installed like one.
"""

import os
import posixpath
import re
from collections.abc import Callable, Mapping

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._git.objects import Node
from skillman._library.evaluate import Verdict, Verdicts
from skillman._library.render import unedited_copy
from skillman._library.snapshot import Kind, Snapshot, kind_of
from skillman._library.view import LibraryView
from skillman._skill.limits import Allowance
from skillman._skill.relocation import TO_ROOT, has_path
from skillman._skill.tree import FOLDER, LINK, File, Tree, decode, encode, is_text
from skillman._sources.contents import Contents

_SUPPORT = ".support"
"""The folder of the pack that has the library's support files, a set in each subfolder."""

# A path into a library. With `up` it is meant from its file, and otherwise from where agents run.
_PATH_IN_LIBRARY = re.compile(
    r"(?:(?P<up>\.\./\.\./\.\./)|(?<![\w./-])(?:~/|\./)?)"
    r"(?P<area>\.agents/(?:skills|support)|skill-library/(?:local|upstream/[\w.-]+))"
    r"/(?P<name>[\w.-]*\w)(?=(?P<inner>/[\w./-]*\w)?)"
)


class ServedContents(Contents):
    """A source's files, with what the library in the folder `root` serves laid over them.

    `skills` has the folder of each skill that it serves.
    """

    def __init__(self, contents: Contents, root: str) -> None:
        self.commit = contents.commit
        self._contents = contents
        self._overlays = [posixpath.join(root, name) for name in (".agents", _SUPPORT)]
        self._files: dict[str, File] = {}
        self._listings: dict[str, dict[str, Node]] = {}
        self.skills: list[str] = []
        served = _served_trees(contents, root)
        for folder, tree in served.items():
            if folder.startswith(layout.SERVED):
                self.skills.append(posixpath.join(root, folder))
            for path, file in tree.items():
                self._add(posixpath.join(root, folder, path), _as_in_pack(file, folder, served))

    def _add(self, path: str, file: File) -> None:
        """Lay one file over the source, with the folders that lead to it."""
        self._files[path] = file
        node = Node(file.mode, "")
        while self._is_overlaid(path):
            path, name = posixpath.split(path)
            self._listings.setdefault(path, {})[name] = node
            node = Node(FOLDER, "")

    def _is_overlaid(self, path: str) -> bool:
        """Return whether a path lies in a folder that takes the place of the source's own."""
        return any(f"{path}/".startswith(f"{folder}/") for folder in self._overlays)

    def root(self) -> Node:
        return self._contents.root()

    def children(self, folder: str) -> dict[str, Node]:
        if self._is_overlaid(folder):
            return self._listings.get(folder, {})
        return self._contents.children(folder) | self._listings.get(folder, {})

    def read(self, path: str, node: Node) -> bytes:
        if path in self._files:
            return self._files[path].data
        return self._contents.read(path, node)

    def size(self, path: str, node: Node) -> int:
        if path in self._files:
            return len(self._files[path].data)
        return self._contents.size(path, node)

    def privacy_test(self, folder: str) -> Callable[[str], bool]:
        # Private files were left out when the library was read.
        if self._is_overlaid(folder):
            return lambda path: False
        is_private = self._contents.privacy_test(folder)
        return lambda path: not self._is_overlaid(posixpath.join(folder, path)) and is_private(path)


def _served_trees(contents: Contents, root: str) -> dict[str, Tree]:
    """Return the skills and the support files that a library serves, by their place in the pack."""
    trees = {}
    try:
        for verdict in Verdicts(LibraryView(_SourceSnapshot(contents, root))).with_parts():
            if verdict.key.endswith(layout.SUPPORT_SUFFIX):
                trees[f"{_SUPPORT}/{layout.bare_name(verdict.key)}"] = _shown_tree(verdict)
            elif not layout.is_part(verdict.key):
                trees[f"{layout.SERVED}/{verdict.key}"] = _shown_tree(verdict)
    except SkillmanError as error:
        raise SkillmanError(
            f"The source is a library that cannot be read: {error.message}",
            "Run `skillman check` in that library, or give another commit with --ref.",
        ) from None
    return {folder: tree for folder, tree in trees.items() if tree}


def _shown_tree(verdict: Verdict) -> Tree:
    """Return the files that a library's agents see under one key."""
    if verdict.shown is None:
        return {}
    if verdict.shown == layout.stand_in_folder(verdict.key):
        # A stand-in is written by `sync`, which may not have run before the commit.
        return unedited_copy(verdict.library, verdict.key, verdict.provenance)
    return verdict.library.read_or_nothing(verdict.shown)


def _as_in_pack(file: File, folder: str, served: Mapping[str, Tree]) -> File:
    """Return a file of `folder` with its paths into the library spelled as a pack spells them.

    A path then reads the same whether or not the library has forked the skill.
    """
    if not is_text(file.data):
        return file

    def respell(match: re.Match[str]) -> str:
        is_support = match["area"] == layout.SERVED_SUPPORT
        target = f"{_SUPPORT if is_support else layout.SERVED}/{match['name']}"
        if match["up"] and posixpath.dirname(target) == posixpath.dirname(folder):
            return f"../{match['name']}"
        if match["up"]:
            return ("../../" if folder.startswith(_SUPPORT) else TO_ROOT) + target
        inner = (match["inner"] or "").lstrip("/")
        # Text may well speak of an agent's folder and mean no file of this library.
        if target in served and (is_support or (inner and has_path(served[target], inner))):
            return "${CLAUDE_PLUGIN_ROOT}/" + target
        if target in served and match["area"].startswith(layout.STORE):
            return target
        return match[0]

    return file._replace(data=encode(_PATH_IN_LIBRARY.sub(respell, decode(file.data))))


class _SourceSnapshot(Snapshot):
    """The library in a source's folder `root`. It has no place on disk, and so no cache."""

    def __init__(self, contents: Contents, root: str) -> None:
        super().__init__(Place(os.path.join(os.devnull, "source"), work_tree=None, git_dir=None))
        self._contents = contents
        self._root = root
        self._is_private = contents.privacy_test("")

    def _public_entry(self, path: str) -> tuple[str, Node] | None:
        """Return the real place of one of the library's paths, unless it is absent or private."""
        found = self._contents.resolve(posixpath.join(self._root, path))
        if found is None:
            return None
        real, node = found
        return None if self._is_private(f"{real}/" if node.mode == FOLDER else real) else found

    def version(self, path: str) -> str:
        return path

    def kind(self, path: str) -> Kind | None:
        found = self._public_entry(path)
        return kind_of(found[1].mode) if found else None

    def entries(self, folder: str) -> dict[str, Kind]:
        """Return the kind of each entry of a folder, without private files and links.

        Links are left out because a library's own only repeat its skills.
        """
        found = self._public_entry(folder)
        if found is None or found[1].mode != FOLDER:
            return {}
        return {
            name: kind_of(node.mode)
            for name, node in self._contents.children(found[0]).items()
            if node.mode != LINK and self._public_entry(f"{folder}/{name}")
        }

    def read_file(self, path: str) -> bytes | None:
        found = self._public_entry(path)
        if found is None or found[1].mode == FOLDER:
            return None
        Allowance().take(path, self._contents.size(*found))
        return self._contents.read(*found)

    def read_folder(self, path: str) -> Tree | None:
        found = self._public_entry(path)
        if found is None or found[1].mode != FOLDER:
            return None
        return self._contents.read_skill(found[0], self.privacy).tree
