"""Writing on a skill's behalf, for `improve`, `learn` and `curate`: always through the gate."""

from skillman._errors import SkillmanError
from skillman._operations.accept import require_servable
from skillman._operations.change.change import Change
from skillman._operations.fork import fork_original
from skillman._operations.skills import guarding
from skillman._rules.gate.judge import judge
from skillman._rules.skill.header import read_header
from skillman._rules.skill.names import key_of
from skillman._rules.tree import Tree
from skillman._storage import layout
from skillman._storage.serving import Standing


class GateError(SkillmanError):
    """A change that the gate would quarantine. Nothing of it was drafted."""


def editable(change: Change, name: str) -> Standing:
    """The library's own copy of a skill, forked first if it is upstream's."""
    standing = change.survey().find(name)
    if standing.kind == "upstream":
        fork_original(change, standing)
        return change.survey().find(name)
    if standing.state == "quarantined":
        raise GateError(
            f"'{standing.key}' is quarantined: {standing.failures[0].message}.",
            f"Run `skillman restore {standing.key}` or `skillman accept {standing.key}` first.",
        )
    return standing


def revise(change: Change, standing: Standing, tree: Tree) -> None:
    """Replace a local skill's files. The result must pass the gate, which then guards it."""
    assert standing.local
    key, provenance, library = standing.key, standing.provenance, change.library
    owner = change.draft.privacy.of(standing.local)
    if private := [path for path in tree if path not in standing.tree and owner.is_private(path)]:
        hint = "Write that file yourself: it then stays out of git."
        raise GateError(f"The change adds {private[0]}, which an ignore rule names.", hint)
    if provenance is None:
        try:
            require_servable(change, key, tree)
        except SkillmanError as error:
            raise GateError(f"With the change, {error.message}", "Mend the change.") from None
        change.draft.write(standing.local, tree)
        return
    # The gate never quarantines a person's fork, but it still must not be gutted in their name.
    present = guarding.rebaselined(library, key, provenance, standing.tree).guard.baseline
    guard = (
        provenance.guard._replace(baseline=present, base=present)
        if standing.human
        else library.guard(key, provenance, standing.tree)
    )
    if failures := judge(key, tree, library.outlines.of(tree, key), guard):
        reasons = "; ".join(failure.message for failure in failures)
        raise GateError(
            f"The change to '{key}' would fail the gate: {reasons}.", "Add to it instead."
        )
    revised = guarding.rebaselined(library, key, provenance, tree)
    guarding.write_guarded(change, key, tree, revised, same_base=True)


def write_learned(change: Change, tree: Tree) -> str:
    """Create a machine-written skill, or replace one whole. Returns its key."""
    key = key_of(read_header(tree, "").name)
    existing = change.survey().get(key)
    if existing and (existing.kind != "learned" or existing.human):
        raise SkillmanError(
            f"The library already has a skill named '{key}'.", "Choose another name."
        )
    if not existing and change.draft.kind(layout.local_folder(key)):
        raise SkillmanError(f"{layout.local_folder(key)} is taken.", "Choose another name.")
    guarding.write_guarded(change, key, tree, guarding.new_provenance(change, key, tree, None, {}))
    return key
