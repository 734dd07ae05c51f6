"""Moving each stray into the library: as an upstream skill, a fork or a hand-written one."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress

from skillman._commands.add import locate
from skillman._commands.adopt_plugins import adopt_plugins
from skillman._commands.adopt_source import SourceAdoption
from skillman._commands.frame import changing
from skillman._credentials import without_credentials
from skillman._errors import SkillmanError, unknown
from skillman._files import layout
from skillman._files.layout import Place
from skillman._library.change import Change
from skillman._library.report import Options, Report
from skillman._merge.trees import same_tree
from skillman._skill.names import key_of
from skillman._skill.tree import Tree
from skillman._sources.addresses import Address, parse_address
from skillman._upstream import adopting
from skillman._upstream.installers import (
    PROJECT_LOCK,
    Receipt,
    gh_receipt,
    read_receipts,
    user_lock_path,
)
from skillman._upstream.strays import Stray, find_strays, has_entry


def adopt(
    place: Place,
    options: Options,
    typed: str | None = None,
    *,
    start: str,
    ignored: bool | Callable[[str], bool] = False,
    bases: Mapping[str, str] | None = None,
) -> Report:
    """Take over the skills that are in the agents' folders.

    `typed` is a source to try before the recorded ones, and `start` what it is relative to.
    `ignored` says whether to take a skill that git ignores, or is asked with each one's folder.
    `bases` has the ref that a skill was copied from, by its name.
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
        missing = _missing(change, strays)
        _Adoption(change, wanted, missing, bases or {}).run(typed, start)
        if not adopt_plugins(change) and not strays and not missing:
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


def _missing(change: Change, strays: list[Stray]) -> set[str]:
    """Return the skills that the project's other lock lists, and that are nowhere on disk."""
    if change.place.is_user:
        # That lock is not shared, so a folder that it lists and lacks was deleted.
        return set()
    listed = read_receipts(change.draft, PROJECT_LOCK).keys() - {stray.key for stray in strays}
    verdicts = change.evaluate()
    return {key for key in listed if not verdicts.get(key) and not has_entry(change, key)}


class _Adoption:
    """Finds the source of each stray and each missing skill, and has it adopted from there."""

    def __init__(
        self, change: Change, strays: list[Stray], missing: set[str], bases: Mapping[str, str]
    ) -> None:
        self._change = change
        self._library = change.library
        self._lock = user_lock_path() if change.place.is_user else PROJECT_LOCK
        self._locked = read_receipts(change.draft, self._lock)
        self._pending = {stray.key: stray for stray in strays}
        self._missing = set(missing)
        self._bases = {key_of(name): ref for name, ref in bases.items()}
        for key in self._bases:
            if key not in self._pending and key not in missing:
                hint = "If it is adopted already, run `skillman undo` first."
                raise unknown("skill to adopt", key, [*self._pending, *missing], hint)

    def run(self, typed: str | None, start: str) -> None:
        """Adopt each pending stray: from the source that was typed, else its recorded one.

        A stray that is found in neither becomes a hand-written skill, and a missing one an error.
        """
        change, verdicts = self._change, self._change.evaluate()
        for stray in list(self._pending.values()):
            if (known := verdicts.get(stray.key)) and known.local:
                with self._attempt(stray.key):
                    self._defer_to_library_copy(stray, known.local, known.tree)
        receipts = {key: self._receipt(stray) for key, stray in self._pending.items()}
        receipts |= {key: self._locked[key] for key in sorted(self._missing)}
        if typed:
            self._from_typed_source(self._address(typed, start, None), receipts)
        by_source: dict[Receipt, dict[str, Receipt]] = defaultdict(dict)
        for key, receipt in receipts.items():
            if receipt and (key in self._pending or key in self._missing):
                by_source[receipt._replace(path=None, hash="")][key] = receipt
        for source, members in by_source.items():
            self._from_recorded_source(source, members)
        for key in self._bases.keys() & self._pending.keys():
            message = f"'{key}' is in no known source, so --base cannot name its version."
            raise SkillmanError(message, "Name its source with --from.")
        for key in sorted(self._missing):
            address = without_credentials(self._locked[key].address)
            message = f"{self._lock} lists it, but it is not in {address}"
            change.skip(key, "left", SkillmanError(message, "Name its source with --from."))
        for stray in list(self._pending.values()):
            with self._attempt(stray.key):
                self._as_handwritten(stray, receipts[stray.key])
        if self._locked.keys() & {outcome.name for outcome in change.report.skills}:
            message = (
                f"{self._lock} still lists adopted skills, which `skills update` would replace"
            )
            change.tell("note", "other-lock", message, hint="Take them out of it, or delete it.")

    def _attempt(self, key: str) -> AbstractContextManager[None]:
        """Return a context in which an error leaves this skill as it is, and reports why."""

        def leave(error: SkillmanError) -> None:
            self._pending.pop(key, None)
            self._change.skip(key, "left", error)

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
        """Return the source that was typed or recorded, with its ref settled."""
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
            at_ref = address._replace(source=address.source._replace(ref=ref))
            self._from_source(at_ref, members, is_typed=True)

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
            for key in members:
                self._pending.pop(key, None)
                self._missing.discard(key)
        else:
            self._from_source(address, members, is_typed=False)

    def _from_source(
        self, address: Address, members: dict[str, Receipt], *, is_typed: bool
    ) -> None:
        """Adopt each of these skills that is found in a source's history."""
        source = SourceAdoption(self._change, address, members, self._pending, is_typed=is_typed)
        traces = {}
        for key in members:
            if key in self._missing:
                found = source.trace_missing(key, self._bases.get(key))
            else:
                found = source.trace_stray(self._pending[key], self._bases.get(key))
            if found:
                traces[key] = found
        if not traces:
            return
        source.subscribe(traces)
        for key, found in traces.items():
            with self._attempt(key):
                if key in self._missing:
                    self._missing.remove(key)
                    source.install_missing(key, found)
                else:
                    source.pin_stray(key, found)
        source.settle_paths()
        for stray in [self._pending[key] for key in traces if key in self._pending]:
            with self._attempt(stray.key):
                if outcome := source.adopt_stray(stray, traces[stray.key]):
                    self._replace_stray(stray, outcome.action, outcome.detail)
                else:
                    del self._pending[stray.key]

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
            stray, "local", "its source has no skill like it" if receipt else "it has no source"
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
