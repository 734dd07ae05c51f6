"""`edits`: a library's customisations and their reasons, and standing swaps."""

from collections.abc import Sequence
from functools import partial

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._git.patches import patch
from skillman._git.repository import Repository
from skillman._library import authoring, forks
from skillman._library.change import Change
from skillman._library.config import StandingSwap, set_swaps
from skillman._library.evaluate import Verdict, Verdicts
from skillman._library.reasons import (
    Reasons,
    best_match,
    edit_named,
    edits_of_fork,
    read_reasons,
    reason_for,
    stored_reasons,
    write_reasons,
)
from skillman._library.render import unedited_copy
from skillman._library.report import Options, Report
from skillman._library.view import settled_library
from skillman._merge.edits import Edit, Swap, with_edits
from skillman._merge.swaps import swapped
from skillman._upstream.briefs import ExplainedEdit, explained
from skillman._upstream.fates import log_retired


def list_edits(place: Place, name: str | None = None) -> list[ExplainedEdit]:
    """Return the edits of one fork, or of all, with their reasons."""
    library = settled_library(place)
    verdicts = Verdicts(library)
    skills = [verdicts.find(name)] if name else map(verdicts.evaluate, verdicts.local_keys())
    reasons = Reasons(library, Repository(place) if place.git_dir else None)
    found = []
    for skill in skills:
        if skill.kind == "fork" and skill.provenance:
            edits = edits_of_fork(skill)
            found += explained(skill.key, edits, reasons.of(skill.key, edits))
    return found


def explain_edits(
    place: Place, options: Options, name: str, ids: Sequence[str], why: str
) -> Report:
    """Give some edits a reason, in place of any that they had."""
    with changing(place, options, "explain an edit of {skills}") as change:
        fork = change.evaluate().find(name)
        edits = _edits_to_change(fork)
        named = [edit_named(fork, id) for id in dict.fromkeys(ids)]
        reasons = read_reasons(change.library, fork.key)
        reasons = [reason for reason in reasons if best_match(reason.signature, edits) not in named]
        if why.strip():
            reasons += [reason_for(edit, why.strip()) for edit in named]
        write_reasons(change, fork.key, reasons)
        if change.commits:
            # A reason is of no use to a teammate without its edit.
            for path in layout.own_paths(fork.key):
                change.draft.keep(path)
        change.did(fork.key, "explained", ", ".join(edit.section for edit in named))
    return change.report


def drop_edit(place: Place, options: Options, name: str, id: str) -> Report:
    """Take one edit out of a fork."""
    with changing(place, options, "drop an edit of {skills}") as change:
        library, fork = change.library, change.evaluate().find(name)
        key, edits = fork.key, _edits_to_change(fork)
        assert fork.provenance
        edit = edit_named(fork, id)
        others = [other for other in edits if other != edit]
        library.read_base(key, fork.provenance)  # It raises if the base has been changed.
        tree = with_edits(unedited_copy(library, key, fork.provenance), fork.tree, others)
        forks.require_servable(key, tree)
        log_retired(
            change, key, edit, "dropped", stored_reasons(library, key, edits).get(edit.id, "")
        )
        forks.write_revision(change, key, tree, forks.rebaselined(key, fork.provenance, tree))
        reasons = read_reasons(library, key)
        write_reasons(change, key, [r for r in reasons if best_match(r.signature, edits) != edit])
        if edit.swap:
            _release_from_swap(change, key, edit.swap)
        change.did(key, "dropped", edit.section)
        if options.dry_run:
            change.report.diff = patch(fork.tree, tree)
    return change.report


def replace(
    place: Place, options: Options, names: Sequence[str] | None, old: str, new: str, why: str = ""
) -> Report:
    """Make a standing swap in the named skills, or with None in every skill that has `old`."""
    if not old.strip() or old == new or "\n" in old + new or "\r" in old + new:
        raise SkillmanError("That is no swap.", "Give two different texts, of one line each.")
    with changing(place, options, f"replace {old} in {{skills}}") as change:
        verdicts, swap = change.evaluate(), Swap(old, new)
        if names is None:
            keys = verdicts.unit_keys()
        else:
            keys = list(dict.fromkeys(verdicts.find(name).key for name in names))
        standing = _widened(
            change, StandingSwap(old, new, why.strip(), None if names is None else keys)
        )
        for key in filter(standing.reaches, keys):
            with change.attempt(partial(change.skip, key, "not-replaced")):
                _replace_in(change, verdicts.find(key), swap, is_named=names is not None)
    return change.report


def _replace_in(change: Change, skill: Verdict, swap: Swap, *, is_named: bool) -> None:
    """Make a swap in one skill, and fork it if it has the old text."""
    tree = skill.tree if skill.local else change.library.read_or_nothing(skill.serving or "")
    if swapped(tree, [swap]) == tree:
        if is_named:
            change.did(skill.key, "unchanged", "it does not have that text now")
        return
    skill = authoring.editable(change, skill.key)
    tree = swapped(skill.tree, [swap])
    authoring.revise(change, skill, tree)
    change.did(skill.key, "improved")
    if change.report.dry_run:
        change.report.diff += patch(skill.tree, tree, skill.local or "")


def _widened(change: Change, swap: StandingSwap) -> StandingSwap:
    """Record a standing swap. If the config has it already, its reach grows."""
    swaps = []
    for known in change.library.config.swaps:
        if (known.old, known.new) != (swap.old, swap.new):
            swaps.append(known)
            continue
        named = swap.skills or []
        skills = None
        if known.skills is not None and swap.skills is not None:
            skills = sorted({*known.skills, *named})
        exclude = [key for key in known.exclude if key not in named]
        swap = swap._replace(why=swap.why or known.why, skills=skills, exclude=exclude)
    with change.editing_config() as document:
        set_swaps(document, [*swaps, swap])
    return swap


def _release_from_swap(change: Change, key: str, dropped: Swap) -> None:
    """Take a skill out of the reach of a standing swap, so that no merge makes it again."""
    swaps = []
    for swap in change.library.config.swaps:
        if (swap.old, swap.new) == dropped and swap.skills is None:
            swap = swap._replace(exclude=[*swap.exclude, key])
        elif (swap.old, swap.new) == dropped and swap.skills:
            swap = swap._replace(skills=[other for other in swap.skills if other != key])
        if swap.skills != []:
            swaps.append(swap)
    if swaps != change.library.config.swaps:
        with change.editing_config() as document:
            set_swaps(document, swaps)


def _edits_to_change(skill: Verdict) -> list[Edit]:
    """Return a fork's edits, or raise an error if they cannot be changed now."""
    if skill.kind != "fork":
        raise SkillmanError(f"'{skill.key}' is not a fork.", "Only a fork has edits.")
    if skill.failures or skill.provenance is None:
        hint = f"Run `skillman restore {skill.key}` or `skillman accept {skill.key}` first."
        raise SkillmanError(f"'{skill.key}' is out of service.", hint)
    return edits_of_fork(skill)
