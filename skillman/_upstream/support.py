"""Installing a source's support files. A skill keeps those that it needs while it is installed."""

from collections.abc import Collection
from functools import cached_property

from skillman._files import layout
from skillman._library.change import Change
from skillman._library.lock import part_pin
from skillman._library.notices import left_path_notices
from skillman._library.render import relocation, support_relocation
from skillman._library.support import Gatherer, needed_support
from skillman._library.view import Original
from skillman._skill.limits import LimitError
from skillman._skill.names import key_of
from skillman._skill.relocation import Relocation, plan_paths, plan_rewrites, works_in_place
from skillman._skill.rewrite import apply_rewrites
from skillman._skill.tree import FOLDER, File, Tree, encode, is_text, with_folders
from skillman._sources.addresses import location_of
from skillman._sources.contents import Contents, Pruned
from skillman._upstream.parts import install_part, installed_part, local_skills


class SupportInstaller:
    """Installs the support files of one version of a source.

    Afterwards, `needing_copies` has the skills that must be served with their paths rewritten.
    """

    def __init__(self, change: Change, source: str, contents: Contents) -> None:
        self._change = change
        self._library = change.library
        self._source = source
        self._contents = contents
        self._key = layout.support_key(source)
        pinned = change.library.lock[source]
        self._skill_paths = {*pinned.others, *(pin.path for pin in pinned.skills.values())} - {""}
        above_skills = {folder.rstrip("/") for folder in with_folders(self._skill_paths)}
        self._gatherer = Gatherer(self._read, too_wide=above_skills | {""})
        self.needing_copies: set[str] = set()

    def run(self, *, held: Collection[str], changed: Collection[str], only_adds: bool) -> None:
        """Install what the skills refer to. With `only_adds`, installed files stay as they are.

        The `held` skills keep the versions that they have. Paths that cannot be rewritten are
        reported for the `changed` ones.
        """
        change, source = self._change, self._source
        installed = installed_part(change, source, self._key)
        originals = self._library.skills_from(source)
        for original in originals:
            if original.key not in held:
                self._scan(original, is_changed=original.key in changed)
        self._gatherer.follow(self._seeing_source(support_relocation(self._library, source)))
        tree = self._rendered(installed)
        if only_adds or self._library.is_held(source, self._key):
            tree |= installed
        for original in originals:
            if original.key in held and original.pin.support is None and installed:
                tree |= self._kept_for_held(original, installed, tree)
        if installed.keys() - tree.keys():
            tree = {**needed_support(source, installed, self._laggards(originals)), **tree}
        has_changed = install_part(change, source, self._key, tree)
        if has_changed and change.draft.kind(layout.provenance_file(self._key)):
            change.did(self._key, "updated", "its fork has drifted")
        elif not changed and any(installed[path] != tree[path] for path in installed.keys() & tree):
            # No skill's line shows that the source has moved, so this one must.
            change.did(self._key, "updated")

    def _scan(self, original: Original, is_changed: bool) -> None:
        """Take the files that one skill refers to."""
        tree = self._change.draft.read_folder(original.folder) or {}
        move = self._seeing_source(relocation(self._library, original, is_fork=False))
        rewrites, left = plan_paths(tree, self._gatherer.taking(move))
        if not works_in_place(tree, rewrites, move):
            self.needing_copies.add(original.key)
        if is_changed:
            self._change.report.notices += left_path_notices(original.key, original.folder, left)

    def _seeing_source(self, move: Relocation) -> Relocation:
        """Return a relocation that knows the whole source, and not only what is installed."""
        source = move.source._replace(top_folders=self._top_folders, has_file=self._has_file)
        return move._replace(source=source)

    @cached_property
    def _top_folders(self) -> set[str]:
        """The source's top folders. A project that is its own source has them where they are."""
        place, source = self._change.place, self._library.config.sources[self._source]
        if location_of(source, place) in (place.root, place.work_tree):
            return set()
        return {name for name, node in self._contents.children("").items() if node.mode == FOLDER}

    def _has_file(self, path: str) -> bool:
        found = self._contents.resolve(path)
        return found is not None and found[1].mode != FOLDER

    def _read(self, path: str) -> Tree:
        """Return the source's files at or under a path, without its skills and private files."""
        outside_skills = Pruned(self._contents, self._skill_paths.__contains__)
        try:
            return outside_skills.read_at(path, self._change.draft.privacy)
        except LimitError:
            message = f"{path}, which a skill refers to, is too large to install"
            self._change.tell("warning", "support", message)
            return {}

    def _rendered(self, installed: Tree) -> dict[str, File]:
        """Return the gathered files with their paths rewritten for where they are served."""
        change, gathered = self._change, self._gatherer.files
        pinned = self._library.lock[self._source]
        # Rewriting goes by the lock, so for a moment that lists the files to come.
        to_come = part_pin(self._key, dict.fromkeys({**installed, **gathered}, ""))
        change.pin(self._source, pinned._replace(parts=pinned.parts | {self._key: to_come}))
        rewrites = plan_rewrites(gathered, support_relocation(self._library, self._source))
        change.pin(self._source, pinned)
        return dict(apply_rewrites(gathered, rewrites))

    def _kept_for_held(self, original: Original, installed: Tree, new: Tree) -> Tree:
        """Return the installed files that a held skill needs.

        If another skill needs a newer version of one, the held skill gets a set of its own instead.
        """
        texts = [self._library.read_or_nothing(original.serving)]
        if fork := self._change.local_verdict(original.key):
            texts.append(fork.tree)
        needed = needed_support(self._source, installed, texts)
        if all(new.get(path, file) == file for path, file in needed.items()):
            return needed
        # It keeps the files that it had, with any edits that were made to them.
        serving = self._change.evaluate().find(self._key).serving or ""
        needed = needed_support(self._source, self._library.read_or_nothing(serving), texts)
        name = key_of(f"{self._source}.{original.key}")
        own_set = _renamed(needed, old=self._source, new=name)
        notices = list(self._change.report.notices)
        install_part(self._change, self._source, layout.support_key(name), own_set)
        self._change.report.notices[:] = notices  # Nothing in it is new.
        pinned = self._library.lock[self._source]
        skills = pinned.skills | {original.key: original.pin._replace(support=name)}
        self._change.pin(self._source, pinned._replace(skills=skills))
        self.needing_copies.add(original.key)
        return {}

    def _laggards(self, originals: list[Original]) -> list[Tree]:
        """Return the copies that may still refer to files which upstream has dropped.

        They are the forks, and the skills whose newest version was refused or not asked for.
        """
        behind = [original for original in originals if original.pin.commit]
        served = [self._library.read_or_nothing(original.serving) for original in behind]
        mention = encode(f"{layout.SERVED_SUPPORT}/{self._source}")
        forks = (
            tree
            for tree in local_skills(self._change)
            if any(mention in file.data for file in tree.values())
        )
        return [*served, *forks]


def _renamed(tree: Tree, old: str, new: str) -> Tree:
    """Return support files whose paths lead to the set `new`, and not to `old`."""
    before, after = (encode(f"{layout.SERVED_SUPPORT}/{name}/") for name in (old, new))
    return {
        path: file._replace(data=file.data.replace(before, after)) if is_text(file.data) else file
        for path, file in tree.items()
    }
