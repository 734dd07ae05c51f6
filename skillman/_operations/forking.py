"""`fork`, `unfork` and `accept`: taking a skill over, giving it back, and vouching for it."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from skillman._errors import SkillmanError
from skillman._operations import guarding
from skillman._operations.change import Change, Options
from skillman._operations.pristine import pristine_original
from skillman._operations.report import Report
from skillman._operations.transacting import changing
from skillman._operations.waiting import discard_waiting
from skillman._rules.gate import losses
from skillman._rules.markers import unquoted_markers
from skillman._rules.names import key_of
from skillman._rules.tree import Tree, fingerprints
from skillman._storage import layout
from skillman._storage.layout import Place
from skillman._storage.provenance import Provenance
from skillman._storage.serving import Standing


def fork(
    place: Place, options: Options, names: Sequence[str] | None, *, human: bool = False
) -> Report:
    """Fork the named skills, or with None every upstream one."""
    with changing(place, options, "fork {skills}") as change:
        survey = change.survey()
        captured = {outcome.name for outcome in change.report.skills}
        keys = survey.names() if names is None else [survey.find(name).key for name in names]
        for standing in map(survey.find, dict.fromkeys(keys)):
            if standing.kind == "upstream":
                skip = partial(change.skip, standing.key, "not-forked")
                with change.attempt(skip) if len(keys) > 1 else nullcontext():
                    fork_original(change, standing)
                    if human:
                        guarding.set_human(change, standing.key, True)
                continue
            if names is None:
                if standing.key not in captured:
                    continue
            elif standing.kind != "fork":
                raise SkillmanError(
                    f"'{standing.key}' is already yours.", f"Edit {standing.local}."
                )
            elif standing.key not in captured:
                change.did(standing.key, "unchanged", f"already forked, in {standing.local}")
            if human:
                guarding.set_human(change, standing.key, True)
    return change.report


def fork_original(change: Change, standing: Standing) -> None:
    assert standing.original
    if standing.original.folder in change.damaged:
        message = f"{standing.original.folder} has an edit that a fork made now would leave behind."
        raise SkillmanError(message, "Mend what `skillman sync` names first.")
    guarding.create_fork(change, standing.original, pristine_original(change, standing.original))
    change.did(standing.key, "forked", layout.local_folder(standing.key))


def unfork(place: Place, options: Options, name: str) -> Report:
    """Drop a fork, so that its original serves again."""
    with changing(place, options, "unfork {skills}") as change:
        standing = change.survey().find(name)
        if standing.kind != "fork":
            raise SkillmanError(
                f"'{standing.key}' is not a fork.", "`skillman remove` deletes a skill."
            )
        if standing.original is None:
            raise SkillmanError(
                f"'{standing.key}' has no original to go back to.",
                f"`skillman remove {standing.key}` deletes it.",
            )
        delete_local(change, standing)
        change.did(
            standing.key, "unforked", "the original serves; `skillman undo` brings the fork back"
        )
    return change.report


def delete_local(change: Change, standing: Standing) -> None:
    assert standing.local
    change.draft.remove(standing.local)
    if standing.kind != "handwritten":
        guarding.remove_guarded(change, standing.key)
        discard_waiting(change, standing.key)


def accept(place: Place, options: Options, name: str, *, human: bool = False) -> Report:
    """Make a skill's present state the baseline that the gate guards."""
    with changing(place, options, "accept {skills}") as change:
        standing = change.survey().find(name)
        if standing.kind == "upstream":
            hint = f"`skillman fork {standing.key}` makes a copy that you can change."
            raise SkillmanError(
                f"'{standing.key}' is not forked, so there is nothing to accept.", hint
            )
        if standing.kind == "handwritten":
            change.did(standing.key, "unchanged", "a hand-written skill is never quarantined")
        else:
            _refuse_new_markers(standing)
            accept_state(change, standing)
            lost = "; ".join(failure.message for failure in standing.failures)
            detail = lost if standing.provenance else "its provenance was rebuilt"
            change.did(standing.key, "accepted", detail)
            if human:
                guarding.set_human(change, standing.key, True)
    return change.report


def require_servable(change: Change, key: str, tree: Tree) -> None:
    """What no acceptance can excuse."""
    outline = change.library.outlines.of(tree, key)
    mend = f"Mend it, or run `skillman restore {key}`."
    if outline.problem:
        raise SkillmanError(f"'{key}' does not load: {outline.problem}.", mend)
    if key_of(outline.name) != key:
        raise SkillmanError(f"'{key}' now has the name '{outline.name}'.", mend)


def accept_state(change: Change, standing: Standing) -> None:
    key, tree, library = standing.key, standing.tree, change.library
    require_servable(change, key, tree)
    provenance = standing.provenance or _rebuilt(change, standing)
    if provenance.origin is None:
        # With no upstream, the accepted state is the best one to fall back on.
        guarding.write_guarded(
            change, key, tree, guarding.new_provenance(change, key, tree, None, {})
        )
    else:
        lost = losses(provenance.guard.base, tree, library.outlines.of(tree, key))
        accepted = guarding.rebaselined(library, key, provenance, tree, lost)
        guarding.write_guarded(
            change, key, tree, accepted, same_base=standing.provenance is not None
        )


def _refuse_new_markers(standing: Standing) -> None:
    expected = standing.provenance.guard.base.marked if standing.provenance else []
    for path, line in unquoted_markers(standing.tree).items():
        if path not in expected:
            message = f"{standing.local}/{path} has conflict markers at line {line}."
            raise SkillmanError(message, "Resolve them first.")


def _rebuilt(change: Change, standing: Standing) -> Provenance:
    """Provenance from `.base/` and the lock, after a git merge has wrecked the file."""
    key, library = standing.key, change.library
    base = change.draft.read_folder(layout.base_folder(key))
    originals = library.originals.get(key, [])
    exact = next((o for o in originals if o.pin.files == fingerprints(base or {})), None)
    original = exact or standing.original
    if original is None:
        return guarding.new_provenance(change, key, standing.tree, None, {})
    if exact or not base:
        base = pristine_original(change, original)
    elif unquoted_markers(base):
        folder = layout.base_folder(key)
        raise SkillmanError(
            f"{folder} has git's conflict markers too.",
            f"Take one side of it first: `git checkout --ours {folder}`.",
        )
    else:
        original = original._replace(commit=None)
    rewrites = guarding.rewrites_for(library, original, base)
    return guarding.new_provenance(change, key, base, guarding.origin_of(original), rewrites)
