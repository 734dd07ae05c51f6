"""`check --pack`: what a pack's users would meet, found in its working tree. It writes nothing."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from skillman._commands.check import CheckReport
from skillman._errors import NotFoundError, SkillmanError
from skillman._files import layout
from skillman._git.privacy import Privacy, is_secret
from skillman._library.dangling import references_leaving
from skillman._library.own_work import SECRET_HINT, template_notices
from skillman._library.support import Gatherer
from skillman._skill.file_names import file_name_notices
from skillman._skill.gate import unquoted_markers
from skillman._skill.header import SKILL_FILE, Header, skill_file
from skillman._skill.limits import LimitError
from skillman._skill.notice import Level, Notice
from skillman._skill.relocation import Relocation, SourceMap, plan_rewrites
from skillman._skill.risks import risk_notices
from skillman._skill.spec import spec_warnings
from skillman._skill.tree import FOLDER, Tree, decode, with_folders
from skillman._sources.catalog import Catalog, Offer, read_catalog
from skillman._sources.contents import FolderContents, Pruned
from skillman._sources.opening import LIBRARY_PATHS

# A hook or a permission is no fault. Its author only learns what `add` will tell the pack's users.
_RISK_LEVELS: dict[str, Level] = {"risk-unicode": "warning", "risk-download": "warning"}


def check_pack(folder: str, *, strict: bool = False) -> CheckReport:
    """Check the skills in a folder as `add` would find them. Paths are from that folder."""
    if not os.path.isdir(folder):
        raise NotFoundError(f"{folder} is not a folder.", "Give the folder of a pack or a skill.")
    catalog = _catalog_at(folder)
    offers = [offer for offer in catalog.every() if not offer.found.aside]
    if not offers and not catalog.refused:
        hint = "A skill is a folder with a SKILL.md. For a library, leave out --pack."
        raise NotFoundError(f"There is no skill in {folder}.", hint)
    checker = _PackChecker(folder, catalog)
    notices = [*checker.of_catalog()]
    for offer in offers:
        notices += checker.of_skill(offer)
    notices += checker.of_shared_files()
    return CheckReport(len(offers) + len(catalog.refused), strict, notices)


def pack_hint(folder: str) -> str:
    """Return the advice for someone who runs `check` in a pack. Any other folder gets none."""
    with suppress(SkillmanError, OSError):
        catalog = _catalog_at(folder)
        if catalog.offers or catalog.refused:
            return "To check the skills in this folder as a pack, run `skillman check --pack`."
    return ""


def _catalog_at(folder: str) -> Catalog:
    """Find a folder's own skills. A library in it has what its author uses, and is left out."""
    root, hidden = os.path.realpath(folder), frozenset[str]()
    if os.path.exists(os.path.join(root, layout.CONFIG)):
        hidden = frozenset(map(layout.place_at(root).absolute, LIBRARY_PATHS))
    return read_catalog(FolderContents(root, hidden), os.path.basename(root), start="", pins={})


class _PackChecker:
    """Checks a pack's skills one by one, and then the files that they share."""

    def __init__(self, folder: str, catalog: Catalog) -> None:
        self._name = os.path.basename(os.path.realpath(folder))
        self._catalog = catalog
        self._contents = catalog.contents
        self._privacy = Privacy(layout.place_at(folder))
        self._is_private = catalog.contents.privacy_test("")
        self._skill_paths = {offer.found.path for offer in catalog.every()} | {*catalog.refused}
        above_skills = {path.rstrip("/") for path in with_folders(self._skill_paths)}
        self._shared = Gatherer(self._read_shared, too_wide=above_skills | {""})

    def of_catalog(self) -> Iterator[Notice]:
        """Yield the skills that do not load, and what else was wrong in finding them."""
        for path, reason in self._catalog.refused.items():
            yield self._unloadable(path, reason)
        for notice in self._catalog.notices:
            # A hint here would be for someone who installs the pack.
            yield replace(notice, hint="")

    def of_skill(self, offer: Offer) -> list[Notice]:
        """Return the faults of one skill."""
        folder, header = offer.found.path, offer.header
        assert header
        try:
            tree, oddities = self._catalog.read(offer, self._privacy)
        except LimitError as error:
            return [self._unloadable(folder, error.message)]
        if header.file not in tree:
            return []  # Git ignores the skill, so the pack does not ship it.
        plan_rewrites(tree, self._shared.taking(self._relocation(offer.name, folder)))
        notices = _of_header(header, tree, posixpath.basename(folder) or header.name)
        notices += template_notices(offer.name, tree) + _of_files(tree)
        notices += self._dead_references(folder, tree)
        is_private = self._contents.privacy_test(folder)
        for path, oddity in oddities.items():
            if not (is_private(path) or is_private(f"{path}/")):
                notices.append(Notice("warning", "odd-file", f"{path} {oddity}", path=path))
        return [
            replace(notice, skill=offer.name, path=posixpath.join(folder, notice.path or ""))
            for notice in notices
        ]

    def of_shared_files(self) -> list[Notice]:
        """Return the faults of the plugins' own files, and of those that the skills refer to."""
        self._shared.follow(self._relocation(key="", folder=""))
        for plugin in self._catalog.plugins.values():
            for path in plugin.part_paths():
                self._shared.take(path)
        return _of_files(self._shared.files)

    def _unloadable(self, folder: str, reason: str) -> Notice:
        """Return the error for a skill that `add` would refuse."""
        path = posixpath.join(folder, skill_file(self._contents.children(folder)) or SKILL_FILE)
        name = posixpath.basename(folder) or self._name
        return Notice("error", "unloadable", f"does not load: {reason}", name, path)

    def _dead_references(self, folder: str, tree: Tree) -> Iterator[Notice]:
        """Yield the references in a skill's Markdown that lead to nothing that the pack ships."""
        for path, line, target in references_leaving(tree):
            starts = (posixpath.join(folder, posixpath.dirname(path)), folder, "")
            if not any(self._ships(f"{start}/{target}") for start in starts):
                yield Notice("warning", "dangling", f"{target} leads to no file", None, path, line)

    def _ships(self, path: str) -> bool:
        """Return whether the pack has something at a path that git does not ignore."""
        found = self._contents.resolve(path)
        if found is None:
            return False
        real, node = found
        return not self._is_private(f"{real}/" if node.mode == FOLDER else real)

    def _relocation(self, key: str, folder: str) -> Relocation:
        """Describe a skill's place in the pack, so that its references can be followed."""
        tops = [name for name, node in self._contents.children("").items() if node.mode == FOLDER]
        source = SourceMap(sibling_at=lambda path: None, top_folders=tops)
        return Relocation(key, source_path=folder, old_places=[], new_place="", source=source)

    def _read_shared(self, path: str) -> Tree:
        """Return the files at or under a path that lie in no skill."""
        if any(f"{path}/".startswith(posixpath.join(skill, "")) for skill in self._skill_paths):
            return {}
        outside_skills = Pruned(self._contents, self._skill_paths.__contains__)
        with suppress(LimitError):
            return outside_skills.read_at(path, self._privacy)
        return {}


def _of_header(header: Header, tree: Tree, folder: str) -> list[Notice]:
    """Return a SKILL.md's departures from the specification: errors, where agents pass over it."""
    notices = []
    for notice in spec_warnings(header, decode(tree[header.file].data), folder):
        lacks_description = not header.description and "description" in notice.message
        if notice.level == "warning" and (notice.message in header.oddities or lacks_description):
            notices.append(replace(notice, level="error", code="unloadable"))
        else:
            notices.append(notice)
    return notices


def _of_files(tree: Tree) -> list[Notice]:
    """Return the bad names, conflict markers, secrets and risks among some files."""
    notices = [replace(notice, hint="Rename it.") for notice in file_name_notices(tree)]
    for path, line in unquoted_markers(tree).items():
        notices.append(Notice("error", "markers", "it has conflict markers", None, path, line))
    for path in sorted(filter(is_secret, tree)):
        message = f"{path} is tracked by git, and has the name of a secret"
        notices.append(Notice("warning", "private-file", message, path=path, hint=SECRET_HINT))
    for risk in risk_notices({}, tree):
        if risk.code == "risk-secret":
            notices.append(replace(risk, level="error", code="secret", hint=SECRET_HINT))
        elif risk.code != "risk-script":
            notices.append(replace(risk, level=_RISK_LEVELS.get(risk.code, "note")))
    return notices
