"""Making a source's upstream copies, and its entry in the lock, match one version of it."""

from collections.abc import Collection
from functools import partial

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._git.patches import patch
from skillman._library.change import Change
from skillman._library.config import Source, add_command, set_source
from skillman._library.lock import Pin, PinnedSource
from skillman._library.refresh import refresh_paths
from skillman._library.report import placed
from skillman._merge.renames import content_of, unique_matches
from skillman._skill.file_names import file_name_notices
from skillman._skill.header import read_header
from skillman._skill.limits import LimitError
from skillman._skill.notice import Notice
from skillman._skill.risks import risk_notices
from skillman._skill.tree import Tree, executables, fingerprints, with_executables
from skillman._sources.catalog import Catalog, Chooser, Offer
from skillman._sources.commits import followed
from skillman._upstream.parts import drop_unneeded_support
from skillman._upstream.plugins import install_plugins
from skillman._upstream.support import SupportInstaller


def install(
    change: Change,
    name: str,
    source: Source,
    catalog: Catalog,
    only: Collection[str] = (),
    choose: Chooser | None = None,
) -> None:
    """Install the catalog's version of a source: its skills, its support files and its plugins.

    With `only`, all else stays where it is pinned. `choose` is asked about new skills.
    """
    before = change.library.lock.get(name, PinnedSource(commit=None, skills={}))
    installer = _Installer(change, name, source, catalog, only)
    installer.run(choose)
    support = SupportInstaller(change, name, catalog.contents)
    only_adds = bool(only) and layout.support_key(name) not in only
    with change.attempt(partial(change.tell_error, "support")):
        support.run(held=installer.held, changed=installer.changed, only_adds=only_adds)
    stale = _with_stale_paths(change, name, before, support.needing_copies)
    # A held skill's paths are those of an older version of the source, which the lock has lost.
    refresh_paths(change, name, stale - (installer.held - support.needing_copies))
    if not only or any(key.endswith(layout.PLUGIN_SUFFIX) for key in only):
        install_plugins(change, name, catalog)
    drop_unneeded_support(change)


def _with_stale_paths(
    change: Change, source: str, before: PinnedSource, needing_copies: set[str]
) -> set[str]:
    """Return the skills whose served copy or fork may need its paths rewritten again."""
    after = change.library.lock[source]
    copied = {key for key, pin in after.skills.items() if pin.rewritten is not None}
    if _places(before) == _places(after):
        return needing_copies ^ copied
    return needing_copies | copied | set(change.evaluate().local_keys())


def _places(pinned: PinnedSource) -> list[object]:
    """Return all that the rewriting of one skill's paths knows of the rest of its source."""
    pins = pinned.skills | pinned.parts
    return [
        pinned.others,
        {key: (pin.path, pin.support, set(pin.files)) for key, pin in pins.items()},
    ]


def refuse_if_risky(change: Change) -> None:
    """Refuse a change that has a risk notice, for --strict."""
    if risks := [notice for notice in change.report.notices if notice.code.startswith("risk-")]:
        change.refuse(
            f"--strict refuses this change for {len(risks)} risk notice(s); nothing was written",
            "Read it with --dry-run, then run it without --strict.",
        )


class _Installer:
    """Installs one version of a source's skills. Afterwards it knows the `held` and `changed`."""

    def __init__(
        self, change: Change, name: str, source: Source, catalog: Catalog, only: Collection[str]
    ) -> None:
        self._change = change
        self._only = only
        self._name = name
        self._source = source
        self._catalog = catalog
        self._old = change.library.lock.get(name, PinnedSource(commit=None, skills={}))
        self._pins: dict[str, Pin] = {}
        self.held: set[str] = set()
        self.changed: set[str] = set()

    def run(self, choose: Chooser | None) -> None:
        """Add, update, rename and remove skills, so that they match the source's catalog."""
        change, offers = self._change, self._catalog.offers
        self._keep_what_no_longer_loads()
        renames = self._renames()
        staying = {key for key in self._old.skills if self._stays(key, renames.get(key, key))}
        former_keys = {new: old for old, new in renames.items() if old not in staying}
        self._follow_in_config(former_keys)

        passed_over = staying | {renames[key] for key in staying & renames.keys()}
        asked_for = self._source.skills or ()
        passed_over |= {key for key in offers if offers[key].optional and key not in asked_for}
        arrivals = offers.keys() - self._old.skills.keys() - former_keys.keys() - passed_over
        if self._only:
            passed_over |= arrivals
        elif choose and self._source.skills is None:
            self._exclude_unwanted(sorted(filter(self._source.wants, arrivals)), choose)

        self._pins |= {key: self._old.skills[key] for key in staying}
        for notice in self._catalog.notices:
            if not notice.skill or self._source.wants(notice.skill):
                change.report.notices.append(notice)
        for key, offer in offers.items():
            if self._source.wants(key) and key not in passed_over:
                former = former_keys.get(key, key)
                with change.attempt(partial(self._keep, offer.found.path, key, former)):
                    self._install(key, offer, former)
        self._remove_the_rest(renamed=set(former_keys.values()))
        change.heirs |= {old: new for new, old in former_keys.items()}
        change.pin(self._name, self._pinned(staying, passed_over))
        if change.library.config.sources.get(self._name) != self._source:
            with change.editing_config() as document:
                set_source(document, self._name, self._source)
        self._tell_rivals()

    def _exclude_unwanted(self, keys: list[str], choose: Chooser) -> None:
        """Ask which of some new skills are wanted, and have the config exclude the others."""
        wanted = choose(self._name, self._catalog.described(keys)) if keys else ()
        for key in keys:
            if key not in wanted:
                self._source = self._source._replace(exclude=(*self._source.exclude, key))
                command = add_command(self._source, self._name)
                self._change.did(key, "offered", f"`{command} --skill {key}`")

    def _stays(self, key: str, new_key: str) -> bool:
        """Return whether an installed skill keeps its version, and report one that is held."""
        if self._change.library.is_held(self._name, key) and self._source.wants(key):
            self.held.add(key)
            offer = self._catalog.offers.get(key)
            if not offer or offer.header:
                self._change.did(key, "held", f"`skillman hold --off {key}` lets it move")
            return True
        return bool(self._only) and key not in self._only and new_key not in self._only

    def _remove_the_rest(self, renamed: set[str]) -> None:
        """Remove the upstream copies that have no new pin."""
        for key in sorted(self._old.skills.keys() - self._pins.keys()):
            with self._change.attempt(partial(self._keep, self._old.skills[key].path, key, key)):
                self._vacate(key, successor={})
                self._change.draft.remove(self._folder(key))
                if key not in renamed:
                    action = "removed" if key in self._catalog.offers else "deleted"
                    detail = "its fork keeps serving" if self._is_forked(key) else ""
                    self._change.did(key, action, detail)

    def _pinned(self, staying: set[str], passed_over: set[str]) -> PinnedSource:
        """Return the source's new entry in the lock."""
        newest, old = self._catalog.contents.commit, self._old
        commit = old.commit if self._only else newest
        pins = {}
        for key, pin in self._pins.items():
            own = (pin.commit or old.commit) if key in staying else newest
            pins[key] = pin._replace(commit=None if own == commit else own)
        others = {}
        for key, offer in self._catalog.offers.items():
            # What is yet to arrive must still count as new next time, since it may be a rename.
            if key not in pins and (key not in passed_over or offer.found.path in old.others):
                others[offer.found.path] = key
        return old._replace(commit=commit, skills=pins, others=others)

    def _install(self, key: str, offer: Offer, former: str) -> None:
        """Install one skill, which was installed as `former` if it was at all."""
        change, folder = self._change, self._folder(key)
        old = self._old.skills.get(former)
        # The catalog reads no header of a skill that has not changed.
        if old and offer.header is None and folder not in change.damaged:
            self._pins[key] = old._replace(support=None)
            return
        tree, oddities = self._catalog.read(offer, change.draft.privacy, old.files if old else ())
        if self._catalog.contents.commit is None and not change.draft.machine.keeps_modes:
            tree = with_executables(tree, _likely_executables(tree, old))
        header = offer.header or read_header(tree, offer.name)
        files, executable = fingerprints(tree), executables(tree)
        is_same = old and former == key and (old.files, old.executable) == (files, executable)
        if old and is_same and folder not in change.damaged:
            self._pins[key] = old._replace(path=offer.found.path, support=None)
            return
        before = self._vacate(former, tree)
        self._pins[key] = Pin(
            name=offer.name,
            description=header.description,
            path=offer.found.path,
            files=files,
            tree=change.draft.write(folder, tree).id,
            executable=executable,
            formerly=sorted({former, *(old.formerly if old else [])} - {key}),
        )
        self.changed.add(key)
        notices = [
            Notice("warning", "odd-skill", text, path=header.file) for text in header.oddities
        ]
        for path, text in oddities.items():
            notices.append(Notice("warning", "odd-file", f"{path} {text}", path=path))
        notices += file_name_notices(tree) + risk_notices(before, tree)
        change.report.notices += [placed(notice, key, folder) for notice in notices]
        if change.report.dry_run:
            change.report.diff += patch(before, tree, folder)
        details = ["its fork has drifted"] if old and self._is_forked(former) else []
        if former != key:
            change.did(key, "renamed", "; ".join([f"from {former}", *details]))
        else:
            change.did(key, "updated" if old else "added", "; ".join(details))

    def _vacate(self, key: str, successor: Tree) -> Tree:
        """Return the copy that is about to go. Set it aside if the lock cannot vouch for it."""
        library, pin = self._change.library, self._old.skills.get(key)
        tree = library.files.read_folder(self._folder(key)) or {}
        if tree and tree != successor:
            if not library.matches(tree, pin.files if pin else fingerprints(successor)):
                reason = f"{self._folder(key)} was not what the lock records"
                self._change.set_aside(key, tree, reason)
        return tree

    def _keep_what_no_longer_loads(self) -> None:
        """Report the skills that the catalog has refused, and keep their installed versions."""
        keys = {pin.path: key for key, pin in self._old.skills.items()}
        for path, reason in self._catalog.refused.items():
            key = keys.get(path)
            if key or self._source.skills is None:
                self._refuse(path, reason, None if key in self._catalog.offers else key)

    def _keep(self, path: str, key: str, former: str, error: SkillmanError) -> None:
        """Report a skill that could not be installed or removed, and keep what was there."""
        self._pins.pop(key, None)
        self._refuse(path, error.message, former if former in self._old.skills else None)

    def _refuse(self, path: str, reason: str, installed: str | None) -> None:
        """Report a refused skill. Its broken release does not take away the `installed` one."""
        outcome = "its last good version stays" if installed else "it is not installed"
        message = f"{path or self._name} is refused, and {outcome}: {reason}"
        self._change.tell("warning", "refused-skill", message, installed)
        if installed in self._old.skills:
            self._pins[installed] = self._old.skills[installed]

    def _renames(self) -> dict[str, str]:
        """Return the new key of each renamed skill: by its folder, its history or its content."""
        old, offers = self._old, self._catalog.offers
        gone = old.skills.keys() - offers.keys() - self._pins.keys()
        new = {key for key, offer in offers.items() if not offer.optional}
        new -= {*old.skills, *old.others.values()}
        if not gone or not new:
            return {}
        new_at = {offers[key].found.path: key for key in new}
        paths = {key: old.skills[key].path for key in gone}
        renames = {key: new_at[path] for key, path in paths.items() if path in new_at}
        for key, path in self._moves(gone - renames.keys()).items():
            if path in new_at and new_at[path] not in renames.values():
                renames[key] = new_at[path]
        return renames | unique_matches(
            {key: _content(self._installed(key)) for key in gone - renames.keys()},
            {key: _content(self._offered(key)) for key in new - set(renames.values())},
        )

    def _moves(self, keys: set[str]) -> dict[str, str]:
        """Return where history took these skills' folders, however it rewrote them later."""
        since: dict[str | None, dict[str, str]] = {}
        for key in keys:
            pin = self._old.skills[key]
            since.setdefault(pin.commit or self._old.commit, {})[key] = pin.path
        newest = self._catalog.contents.commit
        moves: dict[str, str] = {}
        for commit, paths in since.items():
            if commit and newest:
                moves |= followed(self._change.sources.mirror(self._source), commit, newest, paths)
        return moves

    def _follow_in_config(self, former_keys: dict[str, str]) -> None:
        """Have the source's settings follow renames, and list the skills of its plugins."""
        source, catalog = self._source, self._catalog
        skills = None
        if source.skills is not None:
            new_keys = {old: new for new, old in former_keys.items()}
            skills = [new_keys.get(key, key) for key in source.skills]
            plugins = [catalog.plugins[name] for name in source.plugins if name in catalog.plugins]
            for key, offer in catalog.offers.items():
                is_member = any(plugin.holds(offer.found.path) for plugin in plugins)
                if is_member and not offer.optional and key not in (*skills, *source.exclude):
                    skills.append(key)
        staying = {pin.path: key for key, pin in self._pins.items() if pin.path in source.names}
        self._source = source._replace(skills=skills, names=catalog.names | staying)

    def _tell_rivals(self) -> None:
        """Warn of each new skill whose name another source has too."""
        for key in sorted(self._pins.keys() - self._old.skills.keys()):
            winner, *rest = (original.source for original in self._change.library.originals[key])
            if rest:
                message = f"several sources have it: {winner} wins over {', '.join(rest)}"
                hint = f"The first source in {layout.CONFIG} wins."
                self._change.tell("warning", "duplicate", message, key, hint)

    def _installed(self, key: str) -> Tree:
        return self._change.draft.read_folder(self._folder(key)) or {}

    def _offered(self, key: str) -> Tree:
        try:
            return self._catalog.read(self._catalog.offers[key], self._change.draft.privacy).tree
        except LimitError:
            return {}

    def _is_forked(self, key: str) -> bool:
        return self._change.draft.kind(layout.provenance_file(key)) is not None

    def _folder(self, key: str) -> str:
        return layout.upstream_folder(self._name, key)


def _likely_executables(tree: Tree, old: Pin | None) -> list[str]:
    """Guess the executables of a folder whose disk keeps no modes: as before, or by a new #!."""
    known, executable = (old.files, old.executable) if old else ({}, [])
    scripts = [path for path in tree if path not in known and tree[path].data.startswith(b"#!")]
    return executable + scripts


def _content(tree: Tree) -> dict[int, int]:
    return content_of(file.data for file in tree.values())
