"""Writing on a skill's behalf, for `improve`, `learn` and `curate`: always through the gate."""

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._library import forks
from skillman._library.change import Change
from skillman._library.evaluate import Verdict, gate_failures
from skillman._library.reasons import record_reason
from skillman._skill.header import read_header
from skillman._skill.names import key_of
from skillman._skill.tree import Tree


class GateError(SkillmanError):
    """A change that the gate would quarantine. Nothing of it was drafted."""


def editable(change: Change, name: str) -> Verdict:
    """Return the library's own copy of a skill, and fork it first if it is upstream's."""
    skill = change.evaluate().find(name)
    if skill.kind == "upstream":
        forks.fork_original(change, skill)
        return change.evaluate().find(name)
    if skill.state == "quarantined":
        raise GateError(
            f"'{skill.key}' is quarantined: {skill.failures[0].message}.",
            f"Run `skillman restore {skill.key}` or `skillman accept {skill.key}` first.",
        )
    return skill


def revise(change: Change, skill: Verdict, tree: Tree, why: str = "") -> None:
    """Replace a local skill's files. The result must pass the gate, which then guards it.

    `why` is recorded as the reason for a fork's edit.
    """
    assert skill.local
    key, provenance = skill.key, skill.provenance
    is_private = change.draft.privacy.of(skill.local).is_private
    if private := [path for path in tree if path not in skill.tree and is_private(path)]:
        hint = "Write that file yourself: it then stays out of git."
        raise GateError(f"The change adds {private[0]}, which an ignore rule names.", hint)
    if provenance is None:
        try:
            forks.require_servable(key, tree)
        except SkillmanError as error:
            raise GateError(f"With the change, {error.message}", "Mend the change.") from None
        change.draft.write(skill.local, tree)
        return
    if skill.human:
        # The gate never quarantines a person's fork, but it must not be gutted in their name.
        present = forks.rebaselined(key, provenance, skill.tree).baseline.outline
        guard = provenance.guard._replace(baseline=present, base=present)
    else:
        guard = change.library.guard(key, provenance, skill.tree)
    if failures := gate_failures(key, tree, guard):
        reasons = "; ".join(failure.message for failure in failures)
        message = f"The change to '{key}' would fail the gate: {reasons}."
        raise GateError(message, "Add to it instead.")
    forks.write_revision(change, key, tree, forks.rebaselined(key, provenance, tree))
    if why.strip() and skill.kind == "fork":
        record_reason(change, key, skill.tree, tree, why.strip())


def write_learned(change: Change, tree: Tree) -> str:
    """Create a machine-written skill, or replace one whole. Return its key."""
    key = key_of(read_header(tree, "").name)
    existing = change.evaluate().get(key)
    if existing and (existing.kind != "learned" or existing.human):
        message = f"The library already has a skill named '{key}'."
        raise SkillmanError(message, "Choose another name.")
    if not existing and change.draft.kind(layout.local_folder(key)):
        raise SkillmanError(f"{layout.local_folder(key)} is taken.", "Choose another name.")
    forks.write_guarded(change, key, tree, forks.new_provenance(change, key, tree))
    return key
