"""`unfork`: giving a skill back to its original."""

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._operations.skills import guarding
from skillman._operations.skills.waiting import discard_waiting
from skillman._storage.layout import Place
from skillman._storage.serving import Standing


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
