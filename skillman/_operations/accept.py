"""`accept`: vouching for a skill as it is now."""

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._operations.skills import guarding
from skillman._operations.skills.notices import orphan_notices
from skillman._operations.skills.pristine import pristine_original
from skillman._operations.skills.reading import rewritten_base
from skillman._operations.skills.rewriting import rewrites_for
from skillman._rules.gate.hollowing import waivers
from skillman._rules.gate.judge import losses
from skillman._rules.gate.markers import unquoted_markers
from skillman._rules.skill.names import key_of
from skillman._rules.tree import Tree, fingerprints
from skillman._storage import layout
from skillman._storage.layout import Place
from skillman._storage.provenance import Provenance
from skillman._storage.serving import Standing


def accept(
    place: Place, options: Options, name: str, *, human: bool = False, detach: bool = False
) -> Report:
    """Make a skill's present state the baseline that the gate guards.

    With `detach`, a fork whose original is gone stops following it.
    """
    with changing(place, options, "accept {skills}") as change:
        standing = change.survey().find(name)
        if standing.kind == "upstream":
            hint = f"`skillman fork {standing.key}` makes a copy that you can change."
            raise SkillmanError(
                f"'{standing.key}' is not forked, so there is nothing to accept.", hint
            )
        if detach and not orphan_notices(standing):
            hint = "--detach is for a fork whose original is gone."
            raise SkillmanError(f"'{standing.key}' has not lost an original.", hint)
        if standing.kind == "handwritten":
            change.did(standing.key, "unchanged", "a hand-written skill is never quarantined")
        else:
            _refuse_new_markers(standing)
            if detach and standing.provenance:
                standing = standing._replace(provenance=standing.provenance._replace(origin=None))
            accept_state(change, standing)
            lost = "; ".join(failure.message for failure in standing.failures)
            detail = lost if standing.provenance else "its provenance was rebuilt"
            change.did(standing.key, "accepted", "it stands alone now" if detach else detail)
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
        if standing.provenance:
            accepted = accepted._replace(waived=waivers(rewritten_base(library, standing), tree))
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
    rewrites = rewrites_for(library, original, base)
    return guarding.new_provenance(change, key, base, guarding.origin_of(original), rewrites)
