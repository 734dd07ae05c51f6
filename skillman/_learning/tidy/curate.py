"""`curate`: merging twin skills, re-merging drifted forks, and repairing what is left.

The library is read and the model is asked with no lock held. One transaction then writes each
result whose skills are still as they were read.
"""

from collections.abc import Mapping
from functools import cache, partial
from typing import NamedTuple

from skillman._commands.frame import changing
from skillman._commands.merge_upstream import merge_fork
from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._learning.rules.similarity import (
    Compared,
    Sketch,
    Twins,
    find_twins,
    groups,
    sketch_of,
)
from skillman._learning.schedule import SWITCHES
from skillman._learning.tidy.adviser import Adviser
from skillman._learning.tidy.candidates import named_twins
from skillman._learning.tidy.renames import follow_merges
from skillman._learning.tidy.repairs import Repair, repair_of
from skillman._learning.tidy.tidying import INTERRUPTED, Tidying, file_changes
from skillman._learning.tidy.twins import Group, Merged
from skillman._library import authoring
from skillman._library.change import Change
from skillman._library.evaluate import Verdict, Verdicts
from skillman._library.report import Options, Report
from skillman._library.snapshot import Snapshot
from skillman._library.view import LibraryView
from skillman._model.clock import Clock, system_clock
from skillman._skill.header import skill_file
from skillman._skill.text.frontmatter import split
from skillman._skill.tree import decode
from skillman._upstream.waiting import delete_local

LARGEST_GROUP = 5


class _Merge(NamedTuple):
    members: list[Verdict]
    result: Merged


def curate(place: Place, options: Options, *, clock: Clock = system_clock) -> Report:
    """Tidy the whole library as one operation. A dry run asks no model."""
    tidying = Tidying("curate", SWITCHES["curate"], place, options, clock)
    library = LibraryView(Snapshot(place))
    verdicts = Verdicts(library)
    sketches: dict[str, Sketch] = {}
    repairs: list[Repair] = []
    drifted: list[str] = []
    descriptions: dict[str, str] = {}
    for verdict in verdicts:
        if not verdict.failures and verdict.serving:
            skill = Compared(verdict.key, verdict.description, _body(library, verdict))
            sketches[verdict.key] = sketch_of(skill)
            descriptions[verdict.key] = verdict.description
        if repair := repair_of(tidying, library, verdict):
            repairs.append(repair)
        if verdict.drifted and _may_remerge(tidying, verdict):
            drifted.append(verdict.key)
    merges = _merge_twins(tidying, verdicts, find_twins(sketches), descriptions)
    if not (merges or repairs or drifted):
        return tidying.finish(None)
    with changing(place, options, "curate {skills}") as change:
        _write(tidying, change, merges, repairs, drifted)
    return tidying.finish(change.report)


def _body(library: LibraryView, verdict: Verdict) -> str:
    """Return a skill's SKILL.md without its frontmatter."""
    if verdict.local:
        data = verdict.tree[skill_file(verdict.tree) or ""].data
    else:
        assert verdict.original
        file = skill_file(verdict.original.pin.files)
        data = library.files.read_file(f"{verdict.serving}/{file}") or b""
    return split(decode(data)).body


def _may_remerge(tidying: Tidying, fork: Verdict) -> bool:
    """Return whether a drifted fork may be merged unasked, and report it if not."""
    if fork.failures:
        why = "It is out of service."
    elif fork.human:
        why = "It is a person's."
    elif not tidying.settings.policy.autonomous:
        why = "Autonomous mode is off."
    else:
        return True
    hint = f"Run `skillman {'check' if fork.failures else 'merge-upstream'} {fork.key}`."
    tidying.leave(f"merging upstream into {fork.key}", SkillmanError(why, hint))
    return False


def _merge_twins(
    tidying: Tidying, verdicts: Verdicts, alike: list[Twins], descriptions: Mapping[str, str]
) -> list[_Merge]:
    """Return the merges to apply, and propose those that need a person."""
    why = {}
    for first, second, likeness in alike:
        shares = [f"{part} {share:.0%}" for part, share in likeness._asdict().items()]
        why[first, second] = ", ".join(shares)
    # The model is paid to look only while a skill that could be merged has no twin yet.
    single = (descriptions.keys() & verdicts.local_keys()).difference(*why)
    asks_model = bool(single and len(descriptions) > 1 and tidying.settings.model.name)
    if not (why or asks_model):
        return []
    merges, find = [], cache(verdicts.find)
    with tidying.consulting() as adviser:
        try:
            if asks_model:
                for pair in named_twins(adviser, descriptions, tidying.state):
                    why.setdefault(pair, "the model finds that they do one job")
        except SkillmanError as error:
            tidying.leave("looking for twins in other words", error)
        # The machine's own twins pair up first, so that they never wait on anybody else's skill.
        pairs = sorted(why, key=lambda pair: not all(_is_learned(find(key)) for key in pair))
        for keys in groups(pairs, LARGEST_GROUP):
            closest = next(pair for pair in why if {*pair} <= {*keys})
            tidying.tell("note", "twins", f"{', '.join(keys)} are alike: {why[closest]}")
            members = _by_use(tidying, verdicts, _mergeable(list(map(find, keys))))
            if not members:
                continue
            if merge := _merge(tidying, adviser, members):
                waits = merge.result.doubts or any(member.human for member in members)
                if tidying.settings.policy.autonomous and not waits:
                    merges.append(merge)
                else:
                    _propose(tidying, verdicts, merge)
    return merges


def _mergeable(alike: list[Verdict]) -> list[Verdict]:
    """Return those of some alike skills that may be merged into one.

    An upstream copy is never among them. At most one fork is, and it comes first.
    """
    if len(learned := list(filter(_is_learned, alike))) > 1:
        return learned
    forks = [member for member in alike if member.kind == "fork"]
    members = forks[:1] + [member for member in alike if member.kind in ("learned", "handwritten")]
    return members if len(members) > 1 else []


def _by_use(tidying: Tidying, verdicts: Verdicts, members: list[Verdict]) -> list[Verdict]:
    """Put first the twin whose name stays: a fork, or else the one that other texts name most."""
    keys = [member.key for member in members]

    def rank(member: Verdict) -> tuple[bool, int, bool, int]:
        mentions = follow_merges(tidying, verdicts, {member.key: f"{member.key}-2"}, besides=keys)
        uses = sum(bool(mention.changes or mention.doubtful) for mention in mentions)
        return member.kind != "fork", -uses, not member.human, len(member.key)

    return sorted(members, key=rank)


def _merge(tidying: Tidying, adviser: Adviser, members: list[Verdict]) -> _Merge | None:
    """Work out one group's merge, or report why there is none."""
    work = _reason(members)
    try:
        if tidying.was_proposed(work):
            raise SkillmanError("It was proposed already.", "See `skillman proposals list`.")
        trees = {member.key: member.tree for member in members}
        merged = Group(trees, is_fork=members[0].kind == "fork").merged(adviser)
    except SkillmanError as error:
        tidying.leave(work, error)
        return None
    tidying.reject(work, list(merged.faults))
    return _Merge(members, merged)


def _propose(tidying: Tidying, verdicts: Verdicts, merge: _Merge) -> None:
    """Propose a merge, with the references that it would mend."""
    members, key = merge.members, merge.result.key
    changes = []
    for member in members:
        after = merge.result.tree if member.key == key else {}
        changes += file_changes(member.local or "", member.tree, after)
    evidence = [f"{member.key}: {member.description}" for member in members]
    evidence += merge.result.doubts
    for mention in follow_merges(tidying, verdicts, _renames(merge), besides={key}):
        changes += mention.changes
        evidence += [f"{place} may still name one of them" for place in mention.doubtful]
    tidying.propose(key, _reason(members), evidence, changes)


def _write(
    tidying: Tidying,
    change: Change,
    merges: list[_Merge],
    repairs: list[Repair],
    drifted: list[str],
) -> None:
    """Draft the merges, repairs and re-merges whose skills are still as they were read."""
    renames: dict[str, str] = {}
    verdicts = change.evaluate()
    for merge in merges:
        if _unchanged(tidying, verdicts, merge.members):
            with change.attempt(partial(tidying.leave, _reason(merge.members))):
                _write_merge(change, merge)
                renames |= _renames(merge)
                key, folder = merge.result.key, merge.members[0].local or ""
                for evidence, tree in merge.result.held:
                    changes = file_changes(folder, merge.result.tree, tree)
                    tidying.propose(key, f"tidy {key}: {evidence[0][:80]}", evidence, changes)
    change.heirs |= renames
    merged = {*renames, *renames.values()}
    for verdict, tree, detail in repairs:
        if verdict.key not in merged and _unchanged(tidying, verdicts, [verdict]):
            with change.attempt(partial(tidying.leave, f"repairing {verdict.key}")):
                authoring.revise(change, verdict, tree)
                change.did(verdict.key, "repaired", detail)
    for fork in map(verdicts.get, drifted):
        if fork and fork.kind == "fork" and not fork.human:
            merge_fork(change, fork)
    if renames:
        _write_references(tidying, change, renames)


def _write_merge(change: Change, merge: _Merge) -> None:
    """Draft the merged skill, and the removal of its twins."""
    members, key, tree = merge.members, merge.result.key, merge.result.tree
    if members[0].kind == "fork":
        authoring.revise(change, members[0], tree)
    else:
        authoring.write_learned(change, tree)
    change.did(key, "merged", f"from {', '.join(member.key for member in members)}")
    for member in members:
        if member.key != key:
            delete_local(change, member)
            change.did(member.key, "removed", f"merged into {key}")


def _write_references(tidying: Tidying, change: Change, renames: Mapping[str, str]) -> None:
    """Mend the references to merged skills, or propose that."""
    moves = ", ".join(f"{old} to {new}" for old, new in renames.items())
    for mention in follow_merges(tidying, change.evaluate(), renames):
        if mention.changes and mention.skill and _is_learned(mention.skill):
            authoring.revise(change, mention.skill, mention.tree)
            change.did(mention.name, "repaired", "it named a skill that was merged away")
        elif mention.changes:
            reason = f"mend the references in {mention.name}, from {moves}"
            tidying.propose(mention.name, reason, [f"merged: {moves}"], mention.changes)
        for place in mention.doubtful:
            message = f"{place} may name a skill that was merged away ({moves})"
            tidying.tell("warning", "reference", message)


def _unchanged(tidying: Tidying, verdicts: Verdicts, then: list[Verdict]) -> bool:
    """Return whether some skills are as they were read, and report it if not."""
    for old in then:
        now = verdicts.get(old.key)
        if not now or (now.tree, now.kind, now.human) != (old.tree, old.kind, old.human):
            message = "it changed while curate worked, so it was left as it is"
            tidying.tell("error", INTERRUPTED, message, old.key, "Run the command again.")
            return False
    return True


def _is_learned(verdict: Verdict) -> bool:
    """Return whether a skill is a model's, and in service."""
    return verdict.kind == "learned" and not verdict.human and not verdict.failures


def _renames(merge: _Merge) -> dict[str, str]:
    """Return the surviving key for each key that a merge removes."""
    return {
        member.key: merge.result.key for member in merge.members if member.key != merge.result.key
    }


def _reason(members: list[Verdict]) -> str:
    """Name a merge."""
    return f"merge {', '.join(sorted(member.key for member in members))}"
