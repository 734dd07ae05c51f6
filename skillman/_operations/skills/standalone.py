"""A skill that needs no library around it."""

import re

from skillman._operations.skills.rewriting import support_relocation
from skillman._operations.sources.support import Gatherer
from skillman._rules.tree import LINK, File, Tree, decode, encode, is_text
from skillman._storage import layout
from skillman._storage.serving import Standing
from skillman._storage.sources.contents import FolderContents
from skillman._storage.view import LibraryView

INSIDE = "_support"

_PLACE = re.compile(
    rf"(?<![\w./-])(?:(?:\.\./)+|~/|\./)?(?P<area>{re.escape(layout.SERVED)}|{layout.LOCAL}|"
    rf"{re.escape(layout.SERVED_SUPPORT)})/(?P<name>[\w.-]*\w)(?P<inner>/[\w./-]*)?"
)


def standalone(library: LibraryView, skill: Standing) -> Tree:
    """The copy that serves, with its support files inside it and every path from its own file.

    It reaches a sibling as `../NAME`, as when the two lie side by side.
    """
    tree = dict(library.files.read_folder(skill.serving or "") or {}) if skill.serving else {}
    gatherers: dict[str, Gatherer] = {}
    for match in (it for file in tree.values() for it in _PLACE.finditer(_text(file))):
        folder = layout.support_folder(source := match["name"])
        if match["area"] == layout.SERVED_SUPPORT and library.files.kind(folder):
            contents = FolderContents(library.place.absolute(folder))
            gatherer = gatherers.setdefault(source, Gatherer(contents, library.files.ownership, ()))
            gatherer.take((match["inner"] or "").rstrip(".").strip("/"))
    for source, gatherer in gatherers.items():
        support = gatherer.close(support_relocation(library, source))
        tree |= {f"{INSIDE}/{path}": file for path, file in support.items()}
    return {path: _from_its_file(library, skill.key, path, file) for path, file in tree.items()}


def _from_its_file(library: LibraryView, key: str, path: str, file: File) -> File:
    up = "../" * path.count("/")

    def spelled(match: re.Match[str]) -> str:
        inner = match["inner"] or ""
        if match["area"] == layout.SERVED_SUPPORT:
            return up + INSIDE + inner
        if match["name"] == key:
            return up + inner.lstrip("/") or "."
        is_rewritten = match[0].startswith("../") or match["name"] in library.originals
        return f"{up}../{match['name']}{inner}" if is_rewritten else match[0]

    text = _text(file)
    return File(encode(_PLACE.sub(spelled, text)), file.mode) if text else file


def _text(file: File) -> str:
    return decode(file.data) if file.mode != LINK and is_text(file.data) else ""
