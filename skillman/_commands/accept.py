"""`accept`: vouching for a skill as it is now."""

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._library import forks
from skillman._library.evaluate import Verdict
from skillman._library.report import Options, Report
from skillman._skill.gate import unquoted_markers


def accept(
    place: Place, options: Options, name: str, *, human: bool = False, detach: bool = False
) -> Report:
    """Make a skill's present state the baseline that the gate guards.

    With `detach`, a fork whose original is gone stops following it.
    """
    with changing(place, options, "accept {skills}") as change:
        skill = change.evaluate().find(name)
        if skill.kind == "upstream":
            hint = f"`skillman fork {skill.key}` makes a copy that you can change."
            raise SkillmanError(
                f"'{skill.key}' is not forked, so there is nothing to accept.", hint
            )
        if detach and not skill.is_orphan:
            hint = "--detach is for a fork whose original is gone."
            raise SkillmanError(f"'{skill.key}' has not lost an original.", hint)
        if skill.kind == "handwritten":
            change.did(skill.key, "unchanged", "a hand-written skill is never quarantined")
        else:
            _refuse_new_markers(skill)
            forks.accept_state(change, skill, detach=detach)
            change.did(skill.key, "accepted", _what_was_accepted(skill, detach=detach))
            if human:
                forks.set_human(change, skill.key, human=True)
    return change.report


def _refuse_new_markers(skill: Verdict) -> None:
    """Raise an error if a skill has conflict markers that its base does not have."""
    expected = skill.provenance.copy.outline.marked if skill.provenance else []
    for path, line in unquoted_markers(skill.tree).items():
        if path not in expected:
            message = f"{skill.local}/{path} has conflict markers at line {line}."
            raise SkillmanError(message, "Resolve them first.")


def _what_was_accepted(skill: Verdict, *, detach: bool) -> str:
    if detach:
        return "it stands alone now"
    if skill.provenance is None:
        return "its provenance was rebuilt"
    return "; ".join(failure.message for failure in skill.failures)
