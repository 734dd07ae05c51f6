"""Adopting skills from one source, each at the version that it was installed at."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping

from skillman._errors import SkillmanError
from skillman._library.change import Change
from skillman._library.config import set_source
from skillman._library.lock import Pin
from skillman._library.refresh import refresh_paths
from skillman._library.report import Outcome, placed
from skillman._library.view import Original
from skillman._merge.trees import merge_trees, same_tree
from skillman._skill.header import read_header
from skillman._skill.names import key_of
from skillman._skill.notice import Notice, a_few
from skillman._skill.risks import risk_notices
from skillman._skill.tree import Tree
from skillman._sources.addresses import Address
from skillman._sources.catalog import read_catalog
from skillman._sources.versions import History, Version
from skillman._upstream import adopting
from skillman._upstream.installers import PROJECT_LOCK, Receipt
from skillman._upstream.installing import install
from skillman._upstream.likeness import Candidate
from skillman._upstream.strays import Stray, states_of
from skillman._upstream.tracing import Trace, as_shipped, read_versions, recorded_version, trace


class SourceAdoption:
    """Traces some skills in a source's history, and brings them into the library.

    The steps are: trace each, `subscribe`, pin or install each, `settle_paths`, adopt each stray.

    `receipts` has each of those skills, and `strays` has the ones that are on disk. A source that
    `is_typed` may be another than a receipt means, so there a skill's name alone proves nothing.
    """

    def __init__(
        self,
        change: Change,
        address: Address,
        receipts: Mapping[str, Receipt],
        strays: Mapping[str, Stray],
        *,
        is_typed: bool,
    ) -> None:
        self._is_typed = is_typed
        self._change = change
        self._receipts = receipts
        self._name, self._source = name, source = adopting.subscription(change, address)
        latest, agents = change.sources.latest(source), change.library.config.agents
        offers = read_catalog(latest, name, source.path, {}, source, agents).offers
        self._paths_now = {key: offer.found.path for key, offer in offers.items()}
        self._folders: dict[str, set[str]] = {}
        for key, receipt in receipts.items():
            paths = [key, receipt.path, self._paths_now.get(key)]
            if key in strays:
                paths.append(strays[key].path)
            self._folders[key] = {posixpath.basename(path) for path in paths if path is not None}
        self._history = History(change.sources, source, set().union(*self._folders.values()))
        self._keys_by_age: dict[int, list[str]] = defaultdict(list)

    def trace_stray(self, stray: Stray, ref: str | None) -> Trace | None:
        """Return the version that a stray came from, which is at `ref` if that is given."""
        candidates = self._candidates(stray.key)
        if ref and candidates:
            return self._named_version(stray.key, candidates, ref)
        states = states_of(self._change, stray)
        recorded = self._receipts[stray.key].hash
        if recorded and self._may_be_namesake(stray.key, candidates):
            if trace(candidates, "", states) is None:
                return None
        found = trace(candidates, recorded, states)
        if found and found.is_guess and len(self._history) == 1:
            return found._replace(doubt="the source has no history")
        return found

    def trace_missing(self, key: str, ref: str | None) -> Trace | None:
        """Return the version to install of a skill that is only listed: its own, or the newest."""
        candidates = self._candidates(key)
        if ref and candidates:
            return self._named_version(key, candidates, ref)
        if found := recorded_version(candidates, self._receipts[key].hash):
            return found
        if self._may_be_namesake(key, candidates):
            return None
        for version, files in candidates:
            if 0 in version.ages and version.path == self._paths_now.get(key):
                return Trace(version, files, "the newest version, as the recorded one is not there")
        return None

    def subscribe(self, traces: Mapping[str, Trace]) -> None:
        """Have the library follow the source, for these skills too. An existing pin does not move.

        A new source is pinned at the newest commit that has all of their versions. If there is
        none, it is pinned at the oldest of them, so that an update sees all that came later.
        """
        change, name, source = self._change, self._name, self._source
        if name not in change.library.lock:
            ages = [found.version.ages for found in traces.values()]
            shared = [age for age in ages[0] if all(age in others for others in ages)]
            age = shared[0] if shared else max(each[0] for each in ages)
            contents = self._history.contents(age if self._history.latest.commit else 0)
            catalog = read_catalog(contents, name, source.path, {}, source)
            install(change, name, source._replace(skills=[]), catalog)
        skills = None if source.skills is None else sorted({*source.skills, *traces})
        exclude = tuple(key for key in source.exclude if key not in traces)
        with change.editing_config() as document:
            set_source(document, name, source._replace(skills=skills, exclude=exclude))

    def pin_stray(self, key: str, found: Trace) -> None:
        """Install the version that a stray came from, unless the library has one of that skill."""
        if key not in self._change.library.lock[self._name].skills:
            self._pin(self._original(key, found), found.base)

    def install_missing(self, key: str, found: Trace) -> None:
        """Install a skill that is only listed. It is new here, so it is read as `add` reads it."""
        change, original = self._change, self._original(key, found)
        contents = self._history.contents(self._history.age_of(original.commit))
        catalog = read_catalog(contents, self._name, self._source.path, {key: original.pin})
        if key not in catalog.offers:
            raise SkillmanError(f"{self._origin(original)} does not offer it")
        files, oddities = catalog.read(catalog.offers[key], change.draft.privacy)
        self._pin(original, files)
        notices = risk_notices({}, files)
        for path, text in oddities.items():
            notices.append(Notice("warning", "odd-file", f"{path} {text}", path=path))
        change.report.notices += [placed(notice, key, original.folder) for notice in notices]
        change.did(key, "added", f"listed in {PROJECT_LOCK}; {found.how}, {self._origin(original)}")

    def settle_paths(self) -> None:
        """Give the pinned skills their support files, newest first, and make their paths true."""
        for age, keys in sorted(self._keys_by_age.items()):
            adopting.add_support(self._change, self._name, self._history.contents(age), keys)
        refresh_paths(self._change, self._name)

    def adopt_stray(self, stray: Stray, found: Trace) -> Outcome | None:
        """Put a pinned stray in the library: as an upstream skill if unedited, else as a fork.

        Return None if it must stay where it is.
        """
        change, key = self._change, stray.key
        original, copy = self._original(key, found), self._with_every_edit(stray, found.base)
        if not same_tree(found.base, copy):
            adopting.fork_as_found(change, original, found.base, copy)
            self._tell_doubt(key, found)
            return Outcome(
                key, "fork", f"edited; its base is {found.how}, {self._origin(original)}"
            )
        if change.library.matches(found.base, change.library.originals[key][0].pin.files):
            return Outcome(key, "upstream", f"untouched, from {self._origin(original)}")
        message = (
            f"{stray.path} is left as it is: it is untouched, from {self._origin(original)}, "
            "but the library has another version"
        )
        change.tell("warning", "left", message, key, "Delete it, and run `skillman sync`.")
        return None

    def _candidates(self, key: str) -> list[Candidate]:
        """Return every version that the source has had of a skill, newest first."""
        versions = self._history.versions(self._folders[key])
        if self._history.latest.commit is None and key in self._paths_now:
            versions.insert(0, Version(self._paths_now[key], tree="", ages=[0]))
        candidates = read_versions(versions, self._history, self._change.draft.privacy)
        return [each for each in candidates if key_of(_pin_of(key, *each).name) == key]

    def _may_be_namesake(self, key: str, candidates: list[Candidate]) -> bool:
        """Return whether nothing but its name says that a receipt means this source's skill."""
        receipt = self._receipts[key]
        if not self._is_typed or receipt.lacks_host:
            return False
        return recorded_version(candidates, receipt.hash) is None

    def _named_version(self, key: str, candidates: list[Candidate], ref: str) -> Trace:
        """Return a skill's version at a ref, or raise an error if it has none there."""
        age = self._history.age_of_ref(ref)
        there = [each for each in candidates if age in each.version.ages]
        if not there:
            hint = "Give --base a commit or a tag that has it."
            raise SkillmanError(f"{self._name} has no skill '{key}' at {ref}.", hint)
        usual = self._receipts[key].path or self._paths_now.get(key)
        version, files = next((each for each in there if each.version.path == usual), there[0])
        return Trace(version._replace(ages=[age]), files, "the version that you named")

    def _original(self, key: str, found: Trace) -> Original:
        """Return a traced version as an original: at its source's pin, if that commit has it."""
        age = self._history.age_of(self._change.library.lock[self._name].commit)
        if age not in found.version.ages:
            age = found.version.ages[0]
        pin = _pin_of(key, found.version, found.base)
        return Original(self._name, key, pin, self._history.contents(age).commit)

    def _pin(self, original: Original, files: Tree) -> None:
        """Install a version, and note it for `settle_paths`."""
        adopting.pin_version(self._change, original, files)
        self._keys_by_age[self._history.age_of(original.commit)].append(original.key)

    def _origin(self, original: Original) -> str:
        """Return the source and the commit of an original, in words for the report."""
        return f"{self._name} at {original.commit[:7]}" if original.commit else self._name

    def _with_every_edit(self, stray: Stray, base: Tree) -> Tree:
        """Return a stray with the edits of all its copies. Set aside any copy in conflict."""
        copy = as_shipped(stray.tree, base)
        for path, tree in list(stray.copies.items())[1:]:
            merge = merge_trees(base, copy, as_shipped(tree, base))
            if merge.conflicts:
                self._change.set_aside(stray.key, tree, f"{path} conflicts with {stray.path}")
            else:
                copy = merge.tree
        return copy

    def _tell_doubt(self, key: str, found: Trace) -> None:
        """Warn if a fork's base may be the wrong one, and say how to name another."""
        reasons = [found.doubt] if found.doubt else []
        commits = [self._history.contents(rival.ages[0]).commit for rival in found.rivals]
        if rivals := [commit[:7] for commit in commits if commit]:
            reasons.append(f"it is as close to {a_few(rivals, 3)}")
        if reasons:
            hint = (
                f"If `skillman diff {key}` shows changes that are not yours, run `skillman undo`, "
                f"and adopt again with `--base {key}=REF`."
            )
            message = f"its base is a guess: {', and '.join(reasons)}"
            self._change.tell("warning", "unsure-base", message, key, hint)


def _pin_of(key: str, version: Version, files: Tree) -> Pin:
    """Return a version's pin, with no fingerprints yet."""
    header = read_header(files, posixpath.basename(version.path) or key)
    return Pin(name=header.name, description=header.description, path=version.path, files={})
