"""`fork` and `unfork`: taking a skill over, and giving it back."""

from collections.abc import Sequence
from functools import partial

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._library import forks
from skillman._library.change import Change
from skillman._library.evaluate import Verdict
from skillman._library.report import Options, Report
from skillman._upstream.waiting import delete_local


def fork(
    place: Place, options: Options, names: Sequence[str] | None, *, human: bool = False
) -> Report:
    """Fork the named skills, or with None every upstream one."""
    with changing(place, options, "fork {skills}") as change:
        verdicts = change.evaluate()
        # An edit in place has just become a fork, which is as good as this command's own work.
        captured = {outcome.name for outcome in change.report.skills}
        if names is None:
            wanted = [skill.key for skill in verdicts if not skill.local or skill.key in captured]
        else:
            wanted = list({verdicts.find(name).key: name for name in names}.values())
        has_several = len(verdicts.names() if names is None else names) > 1
        for skill in map(verdicts.find, wanted):
            if skill.kind == "upstream" and has_several:
                with change.attempt(partial(change.skip, skill.key, "not-forked")):
                    _fork_one(change, skill, human=human)
            elif skill.kind in ("upstream", "fork"):
                if skill.local and skill.key not in captured:
                    change.did(skill.key, "unchanged", f"already forked, in {skill.local}")
                _fork_one(change, skill, human=human)
            elif names is not None:
                raise SkillmanError(f"'{skill.key}' is already yours.", f"Edit {skill.local}.")
    return change.report


def _fork_one(change: Change, skill: Verdict, *, human: bool) -> None:
    if skill.kind == "upstream":
        forks.fork_original(change, skill)
    if human:
        forks.set_human(change, skill.key, human=True)


def unfork(place: Place, options: Options, name: str) -> Report:
    """Drop a fork, so that its original serves again."""
    with changing(place, options, "unfork {skills}") as change:
        skill = change.evaluate().find(name)
        if skill.kind != "fork":
            raise SkillmanError(
                f"'{skill.key}' is not a fork.", "`skillman remove` deletes a skill."
            )
        if skill.original is None:
            message = f"'{skill.key}' has no original to go back to."
            raise SkillmanError(message, f"`skillman remove {skill.key}` deletes it.")
        delete_local(change, skill)
        detail = "the original serves; `skillman undo` brings the fork back"
        change.did(skill.key, "unforked", detail)
    return change.report
