"""Making a source's upstream copies, and its entry in the lock, match one version of it."""

from collections.abc import Collection
from functools import partial

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.change.report import placed
from skillman._operations.skills.rewritten import refresh_paths
from skillman._operations.sources.catalog import Catalog, Chooser, Offer
from skillman._operations.sources.plugins import install_plugins
from skillman._operations.sources.support import install_support
from skillman._rules.limits import LimitError
from skillman._rules.merge.renames import content_of, unique_matches
from skillman._rules.notice import Notice
from skillman._rules.risk.changes import risk_notices
from skillman._rules.skill.file_names import file_name_notices
from skillman._rules.skill.header import read_header
from skillman._rules.tree import Tree, executables, fingerprints, with_executables
from skillman._storage import layout
from skillman._storage.config import Source, add_command, set_source
from skillman._storage.git.patches import patch
from skillman._storage.pins import Pin, PinnedSource
from skillman._storage.sources.moves import followed


def install(
    change: Change,
    name: str,
    source: Source,
    catalog: Catalog,
    only: Collection[str] = (),
    choose: Chooser | None = None,
) -> None:
    """With `only`, all else stays where it is pinned. `choose` is asked about new skills."""
    _Installer(change, name, source, catalog, only).run(choose)
    referring = None
    with change.attempt(partial(change.tell_error, "support")):
        referring = install_support(change, name, catalog.contents, keep=bool(only))
    refresh_paths(change, name, referring)
    if not only:
        install_plugins(change, name, catalog)


def refuse_if_risky(change: Change) -> None:
    if risks := [notice for notice in change.report.notices if notice.code.startswith("risk-")]:
        change.refuse(
            f"--strict refuses this change for {len(risks)} risk notice(s); nothing was written",
            "Read it with --dry-run, then run it without --strict.",
        )


class _Installer:
    def __init__(
        self, change: Change, name: str, source: Source, catalog: Catalog, only: Collection[str]
    ) -> None:
        self._change = change
        self._only = only
        self._name = name
        self._source = source
        self._catalog = catalog
        self._old = change.library.lock.get(name, PinnedSource(None, {}, {}))
        self._pins: dict[str, Pin] = {}

    def run(self, choose: Chooser | None) -> None:
        change, offers = self._change, self._catalog.offers
        self._keep_what_no_longer_loads()
        renames = self._renames()
        staying = {key for key in self._old.skills if self._stays(key, renames.get(key, key))}
        former_keys = {new: old for old, new in renames.items() if old not in staying}
        passed_over = {*staying, *(renames[key] for key in staying & renames.keys())}
        self._follow_in_config(former_keys)
        optional = {key for key, it in offers.items() if it.optional} - {
            *(self._source.skills or ())
        }
        passed_over |= optional
        arrivals = offers.keys() - self._old.skills.keys() - former_keys.keys() - passed_over
        if self._only:
            passed_over |= arrivals
        elif choose and self._source.skills is None:
            self._exclude_unwanted(sorted(filter(self._source.wants, arrivals)), choose)
        self._pins |= {key: self._old.skills[key] for key in staying}
        notices = self._catalog.notices
        change.report.notices += [n for n in notices if not n.skill or self._source.wants(n.skill)]
        for key, offer in offers.items():
            if self._source.wants(key) and key not in passed_over:
                former = former_keys.get(key, key)
                with change.attempt(partial(self._keep, offer.found.path, key, former)):
                    self._install(key, offer, former)
        for key in sorted(self._old.skills.keys() - self._pins.keys()):
            with change.attempt(partial(self._keep, self._old.skills[key].path, key, key)):
                self._vacate(key, {})
                change.draft.remove(self._folder(key))
                if key not in former_keys.values():
                    gone = "its fork keeps serving" if self._is_forked(key) else ""
                    change.did(key, "deleted" if key not in offers else "removed", gone)
        change.heirs |= {old: new for new, old in former_keys.items()}
        others = {offer.found.path: key for key, offer in offers.items() if key not in self._pins}
        # What is yet to arrive must still count as new, and so as a possible rename, next time.
        others = {p: k for p, k in others.items() if k not in passed_over or p in self._old.others}
        change.pin(self._name, self._pinned(staying)._replace(others=others))
        if change.library.config.sources.get(self._name) != self._source:
            with change.editing_config() as document:
                set_source(document, self._name, self._source)
        self._tell_rivals()

    def _exclude_unwanted(self, keys: list[str], choose: Chooser) -> None:
        wanted = choose(self._name, self._catalog.described(keys)) if keys else ()
        for key in (key for key in keys if key not in wanted):
            self._source = self._source._replace(exclude=(*self._source.exclude, key))
            self._change.did(
                key, "offered", f"`{add_command(self._source, self._name)} --skill {key}`"
            )

    def _stays(self, key: str, new_key: str) -> bool:
        library = self._change.library
        if library.is_held(self._name, key) and self._source.wants(key):
            offer = self._catalog.offers.get(key)
            if not offer or offer.header:
                self._change.did(key, "held", f"`skillman hold --off {key}` lets it move")
            return True
        return bool(self._only) and key not in self._only and new_key not in self._only

    def _pinned(self, staying: set[str]) -> PinnedSource:
        newest, old = self._catalog.contents.commit, self._old
        commit = old.commit if self._only else newest
        pins = {}
        for key, pin in self._pins.items():
            own = (pin.commit or old.commit) if key in staying else newest
            pins[key] = pin._replace(commit=None if own == commit else own)
        return old._replace(commit=commit, skills=pins)

    def _install(self, key: str, offer: Offer, former: str) -> None:
        change, folder = self._change, self._folder(key)
        old = self._old.skills.get(former)
        if old and offer.header is None and folder not in change.damaged:
            self._pins[key] = old
            return
        tree, oddities = self._catalog.read(offer, change.draft.privacy, old.files if old else ())
        if self._catalog.contents.commit is None and not change.draft.machine.keeps_modes:
            tree = with_executables(tree, _likely_executables(tree, old))
        header = offer.header or read_header(tree, offer.name)
        files, executable = fingerprints(tree), executables(tree)
        formerly = sorted({*(old.formerly if old else []), former} - {key})
        unchanged = old and former == key and (old.files, old.executable) == (files, executable)
        if old and unchanged and folder not in change.damaged:
            self._pins[key] = old._replace(path=offer.found.path)
            return
        before = self._vacate(former, tree)
        node = change.draft.write(folder, tree)
        self._pins[key] = Pin(
            offer.name, header.description, offer.found.path, node.id, files, executable, formerly
        )
        notices = [
            Notice("warning", "odd-skill", text, path=header.file) for text in header.oddities
        ]
        notices += [
            Notice("warning", "odd-file", f"{p} {text}", path=p) for p, text in oddities.items()
        ]
        change.report.notices += [
            placed(n, key, folder)
            for n in notices + file_name_notices(tree) + risk_notices(before, tree)
        ]
        if change.report.dry_run:
            change.report.diff += patch(before, tree, folder)
        drift = "its fork has drifted" if old and self._is_forked(former) else ""
        if former != key:
            change.did(key, "renamed", f"from {former}; {drift}".removesuffix("; "))
        else:
            change.did(key, "updated" if old else "added", drift)

    def _vacate(self, key: str, successor: Tree) -> Tree:
        """The copy that is about to go. Whatever in it the lock cannot vouch for is kept."""
        library, pin = self._change.library, self._old.skills.get(key)
        tree = library.files.read_folder(self._folder(key)) or {}
        expected = pin.files if pin else fingerprints(successor)
        if tree and not library.matches(tree, expected) and tree != successor:
            self._change.set_aside(key, tree, f"{self._folder(key)} was not what the lock records")
        return tree

    def _keep_what_no_longer_loads(self) -> None:
        keys = {pin.path: key for key, pin in self._old.skills.items()}
        for path, reason in self._catalog.refused.items():
            key = keys.get(path)
            if key or self._source.skills is None:
                self._refuse(path, reason, None if key in self._catalog.offers else key)

    def _keep(self, path: str, key: str, former: str, error: SkillmanError) -> None:
        self._pins.pop(key, None)
        self._refuse(path, error.message, former if former in self._old.skills else None)

    def _refuse(self, path: str, reason: str, installed: str | None) -> None:
        """A broken release of a skill does not take away the working one."""
        outcome = "its last good version stays" if installed else "it is not installed"
        message = f"{path or self._name} is refused, and {outcome}: {reason}"
        self._change.tell("warning", "refused-skill", message, installed)
        if installed in self._old.skills:
            self._pins[installed] = self._old.skills[installed]

    def _renames(self) -> dict[str, str]:
        """Old keys to new: the same folder under a new name, else uniquely the same content."""
        old, offers = self._old, self._catalog.offers
        gone = old.skills.keys() - offers.keys() - self._pins.keys()
        new = {key for key, offer in offers.items() if not offer.optional}
        new -= {*old.skills, *old.others.values()}
        if not gone or not new:
            return {}
        new_at = {offers[key].found.path: key for key in new}
        renames = {k: new_at[old.skills[k].path] for k in gone if old.skills[k].path in new_at}
        moves = self._moves(gone - renames.keys())
        moved = {k: new_at[moves[k]] for k in moves if moves[k] in new_at}
        renames |= {k: it for k, it in moved.items() if it not in renames.values()}
        return renames | unique_matches(
            {key: _content(self._installed(key)) for key in gone - renames.keys()},
            {key: _content(self._offered(key)) for key in new - set(renames.values())},
        )

    def _moves(self, keys: set[str]) -> dict[str, str]:
        """Where history took these skills' folders, however much it rewrote them afterwards."""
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
        """Renames, and the skills of the plugins that are wanted."""
        source, catalog = self._source, self._catalog
        new_keys = {old: new for new, old in former_keys.items()}
        skills = source.skills and [new_keys.get(key, key) for key in source.skills]
        plugins = [catalog.plugins[name] for name in source.plugins if name in catalog.plugins]
        for key, offer in catalog.offers.items() if skills is not None else ():
            is_member = not offer.optional and any(it.holds(offer.found.path) for it in plugins)
            if skills is not None and is_member and key not in (*skills, *source.exclude):
                skills = [*skills, key]
        staying = {pin.path: key for key, pin in self._pins.items() if pin.path in source.names}
        self._source = source._replace(skills=skills, names=catalog.names | staying)

    def _tell_rivals(self) -> None:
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
    """Of a folder whose disk keeps no modes: as they were, and a new file if it starts with #!."""
    known, executable = (old.files, old.executable) if old else ({}, [])
    return [*executable, *(it for it in tree.keys() - known.keys() if tree[it].data[:2] == b"#!")]


def _content(tree: Tree) -> dict[int, int]:
    return content_of(file.data for file in tree.values())
