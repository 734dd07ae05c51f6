"""Moving each stray into the library: as an upstream skill, a fork or a hand-written one."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from skillman._commands.add import locate
from skillman._commands.adopt_plugins import adopt_plugins
from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._library.change import Change
from skillman._library.config import Source
from skillman._library.lock import Pin
from skillman._library.report import Options, Report
from skillman._library.view import Original
from skillman._merge.trees import merge_trees, same_tree
from skillman._skill.tree import Tree
from skillman._sources.addresses import Address, parse_address
from skillman._sources.catalog import read_catalog
from skillman._sources.versions import History
from skillman._upstream import adopting
from skillman._upstream.installers import (
    PROJECT_LOCK,
    Receipt,
    gh_receipt,
    read_receipts,
    user_lock_path,
)
from skillman._upstream.installing import install
from skillman._upstream.strays import Stray, find_strays
from skillman._upstream.tracing import Trace, as_shipped, folder_names, trace


def adopt(
    place: Place,
    options: Options,
    typed: str | None = None,
    *,
    start: str,
    ignored: bool | Callable[[str], bool] = False,
) -> Report:
    """Take over the skills that are in the agents' folders.

    `typed` is a source to try before the recorded ones, and `start` what it is relative to.
    `ignored` says whether to take a skill that git ignores, or is asked with each one's folder.
    """
    agreed = _ask_about_ignored(place, ignored) if callable(ignored) else set()
    with changing(place, options, "adopt {skills}", create=True) as change:
        strays = find_strays(change)
        wanted = []
        for stray in strays:
            folder = _ignored_folder(change, stray)
            if folder is None or ignored is True or stray.key in agreed:
                wanted.append(stray)
            else:
                message = f"{folder} is left as it is: git ignores it, and adopting commits it"
                hint = "`skillman adopt --ignored` takes it."
                change.tell("warning", "left", message, stray.key, hint)
        _Adoption(change, wanted).run(typed, start)
        if not adopt_plugins(change) and not strays:
            change.tell("note", "no-strays", "the agents' folders have no skill to adopt")
    return change.report


def _ask_about_ignored(place: Place, ask: Callable[[str], bool]) -> set[str]:
    """Return the ignored skills that a person wants. A rehearsal holds no lock while they think."""
    agreed = set()
    with changing(place, Options(dry_run=True), "", create=True, capture=False) as change:
        change.refused = True
        for stray in find_strays(change):
            folder = _ignored_folder(change, stray)
            if folder and ask(folder):
                agreed.add(stray.key)
    return agreed


def _ignored_folder(change: Change, stray: Stray) -> str | None:
    """Return a copy of a stray that git ignores as a whole, if it has one."""
    return next(filter(change.draft.privacy.is_ignored_skill, stray.copies), None)


class _Adoption:
    def __init__(self, change: Change, strays: list[Stray]) -> None:
        self._change = change
        self._library = change.library
        self._lock = user_lock_path() if change.place.is_user else PROJECT_LOCK
        self._locked = read_receipts(change.draft, self._lock)
        self._pending = {stray.key: stray for stray in strays}

    def run(self, typed: str | None, start: str) -> None:
        """Adopt each pending stray: from the source that was typed, else its recorded one.

        Whatever is found in neither becomes a hand-written skill.
        """
        change, verdicts = self._change, self._change.evaluate()
        for stray in list(self._pending.values()):
            if (known := verdicts.get(stray.key)) and known.local:
                with self._attempt(stray):
                    self._defer_to_library_copy(stray, known.local, known.tree)
        receipts = {key: self._receipt(stray) for key, stray in self._pending.items()}
        if typed:
            self._from_typed_source(self._address(typed, start, None), receipts)
        by_source: dict[Receipt, dict[str, Receipt]] = defaultdict(dict)
        for key in self._pending:
            if receipt := receipts[key]:
                by_source[receipt._replace(path=None, hash="")][key] = receipt
        for source, members in by_source.items():
            self._from_recorded_source(source, members)
        for stray in list(self._pending.values()):
            with self._attempt(stray):
                self._as_handwritten(stray, receipts[stray.key])
        if self._locked.keys() & {outcome.name for outcome in change.report.skills}:
            message = (
                f"{self._lock} still lists adopted skills, which `skills update` would replace"
            )
            change.tell("note", "other-lock", message, hint="Take them out of it, or delete it.")

    def _attempt(self, stray: Stray) -> AbstractContextManager[None]:
        """Return a context in which an error leaves this stray as it is, and reports why."""

        def leave(error: SkillmanError) -> None:
            self._pending.pop(stray.key, None)
            self._change.skip(stray.key, "left", error)

        return self._change.attempt(leave)

    def _receipt(self, stray: Stray) -> Receipt | None:
        """Return where a stray may be from: by its installer, this library, or the user's lock."""
        if receipt := self._locked.get(stray.key) or gh_receipt(stray.header):
            return receipt
        if originals := self._library.originals.get(stray.key):
            source = self._library.config.sources.get(originals[0].source)
            return Receipt(source.url, source.ref) if source else None
        # The user's lock is about another install, so it is only a lead.
        lead = read_receipts(self._change.draft, user_lock_path()).get(stray.key)
        return lead._replace(hash="") if lead and not lead.lacks_host else None

    def _address(self, typed: str, start: str, ref: str | None) -> Address:
        return locate(self._change.sources, parse_address(typed, self._change.place, start), ref)

    def _from_typed_source(self, address: Address, receipts: dict[str, Receipt | None]) -> None:
        """Adopt strays from the source that the user named, each at its old ref if that exists."""
        by_ref: dict[str | None, dict[str, Receipt]] = defaultdict(dict)
        for key, receipt in receipts.items():
            ref = address.source.ref
            with suppress(SkillmanError):
                if receipt and receipt.ref and not ref:
                    self._change.sources.latest(address.source._replace(ref=receipt.ref))
                    ref = receipt.ref
            by_ref[ref][key] = receipt or Receipt(address.source.url)
        for ref, members in by_ref.items():
            self._from_source(address._replace(source=address.source._replace(ref=ref)), members)

    def _from_recorded_source(self, source: Receipt, members: dict[str, Receipt]) -> None:
        """Adopt strays from the source in their receipts. If it is unreachable, leave them."""
        hint = "Try again when it is reachable, or name a copy of it with --from."
        try:
            if source.lacks_host:
                hint = "Give its URL with --from."
                raise SkillmanError(f"the lock does not say which server has {source.address}")
            address = self._address(source.address, self._change.place.root, source.ref)
            self._change.sources.latest(address.source)
        except SkillmanError as error:
            message = f"{', '.join(members)} not adopted: {error.message}"
            self._change.tell("error", "source-failed", message, hint=hint)
            self._pending = {
                key: stray for key, stray in self._pending.items() if key not in members
            }
        else:
            self._from_source(address, members)

    def _from_source(self, address: Address, members: dict[str, Receipt]) -> None:
        """Install a source, and adopt each of these strays that is found in its history."""
        change = self._change
        name, source = adopting.subscription(change, address)
        offers = read_catalog(change.sources.latest(source), name, source.path, {}, source).offers
        paths = {key: offers[key].found.path if key in offers else None for key in members}
        folders = {
            key: folder_names(self._pending[key], member, paths[key])
            for key, member in members.items()
        }
        history = History(change.sources, source, folders)
        traces = {}
        for key, receipt in members.items():
            found = trace(self._pending[key], receipt, history, paths[key], change.draft.privacy)
            if found:
                traces[key] = found
        if not traces:
            return
        traces = {
            key: self._with_every_copy(self._pending[key], traced) for key, traced in traces.items()
        }
        self._install(name, source, history, traces)
        for key, traced in traces.items():
            commit = history.contents(traced.version.ages[0]).commit
            with self._attempt(self._pending[key]):
                self._adopt_traced(self._pending[key], name, traced, commit)

    def _install(
        self, name: str, source: Source, history: History, traces: dict[str, Trace]
    ) -> None:
        """Install a source at the newest version that all the traced copies came from.

        Adopting then changes nothing that agents read. If they share no version, the newest of any
        is taken, and an existing pin never moves back.
        """
        change, pinned = self._change, self._library.lock.get(name)
        ages = [set(found.version.ages) for found in traces.values()]
        age = min(set.intersection(*ages) or set.union(*ages))
        if pinned:
            age = min(age, history.age_of(pinned.commit))
        contents = history.contents(age) if history.latest.commit else history.latest
        skills = None if source.skills is None else sorted({*source.skills, *traces})
        exclude = tuple(key for key in source.exclude if key not in traces)
        source = source._replace(skills=skills, exclude=exclude)
        catalog = read_catalog(contents, name, source.path, pinned.skills if pinned else {}, source)
        for key in traces.keys() & catalog.offers.keys():
            catalog.offers[key] = catalog.offers[key]._replace(optional=False)
        report = change.report
        install(change, name, source, catalog)
        report.diff = ""
        report.skills[:] = [outcome for outcome in report.skills if outcome.name not in traces]

    def _adopt_traced(self, stray: Stray, source: str, found: Trace, commit: str | None) -> None:
        """Adopt a traced stray: as an upstream skill if it is unedited, and else as a fork."""
        change, key = self._change, stray.key
        pin = self._library.lock[source].skills.get(key)
        origin = f"{source} at {commit[:7]}" if commit else source
        is_current = pin and self._library.matches(found.base, pin.files)
        if is_current:
            adopting.forget_risks(change, [key])
        if pin and not found.is_edited:
            moved = "" if is_current else ", and now at the newer version that the library pins"
            self._replace_stray(stray, "upstream", f"untouched, from {origin}{moved}")
            return
        then = Pin(name=stray.header.name, description="", path=found.version.path, files={})
        adopting.fork_as_found(change, Original(source, key, then, commit), found.base, found.copy)
        why = f"edited; its base is {found.how}" if found.is_edited else "gone upstream"
        self._replace_stray(stray, "fork", f"{why}, {origin}")

    def _with_every_copy(self, stray: Stray, found: Trace) -> Trace:
        """Return a trace with the edits of all the stray's copies. Set aside any in conflict."""
        copy = found.copy
        for path, tree in list(stray.copies.items())[1:]:
            merge = merge_trees(found.base, copy, as_shipped(stray, tree, found.base))
            if merge.conflicts:
                self._change.set_aside(stray.key, tree, f"{path} conflicts with {stray.path}")
            else:
                copy = merge.tree
        return found._replace(copy=copy)

    def _as_handwritten(self, stray: Stray, receipt: Receipt | None) -> None:
        """Adopt a stray as a skill of the user's own, and set aside any copy that differs."""
        change, folder = self._change, layout.local_folder(stray.key)
        if change.draft.kind(folder):
            self._defer_to_library_copy(stray, folder, {})
            return
        change.draft.write(folder, stray.tree)
        for path, tree in stray.copies.items():
            if not same_tree(tree, stray.tree):
                change.set_aside(stray.key, tree, f"{path} differs from {stray.path}")
        self._replace_stray(
            stray, "local", "its source has no such skill" if receipt else "it has no source"
        )

    def _defer_to_library_copy(self, stray: Stray, folder: str, tree: Tree) -> None:
        """Drop a stray that equals the library's own `folder`. Leave one that differs, and warn."""
        if all(same_tree(copy, tree) for copy in stray.copies.values()):
            self._replace_stray(stray, "unchanged", f"the same as {folder}")
        else:
            del self._pending[stray.key]
            message = f"{stray.path} is left as it is: it differs from {folder}"
            self._change.tell("warning", "left", message, stray.key, "Keep one of the two.")

    def _replace_stray(self, stray: Stray, action: str, detail: str) -> None:
        """Remove an adopted stray's folders and links, so that the library serves it instead."""
        change = self._change
        del self._pending[stray.key]
        for path in (*stray.links, *stray.copies):
            change.draft.remove(path)
            change.heirs[path] = stray.key
            adopting.keep_serving(change, os.path.dirname(path))
        change.did(stray.key, action, detail)
