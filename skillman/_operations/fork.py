"""`fork`: taking a skill over."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._operations.skills import guarding
from skillman._operations.skills.pristine import pristine_original
from skillman._storage import layout
from skillman._storage.layout import Place
from skillman._storage.serving import Standing


def fork(
    place: Place, options: Options, names: Sequence[str] | None, *, human: bool = False
) -> Report:
    """Fork the named skills, or with None every upstream one."""
    with changing(place, options, "fork {skills}") as change:
        survey = change.survey()
        captured = {outcome.name for outcome in change.report.skills}
        keys = survey.names() if names is None else [*names]
        chosen = (
            {survey.find(name).key: name for name in keys}
            if names
            else dict(zip(keys, keys, strict=True))
        )
        for standing in map(survey.find, chosen.values()):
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
    if change.draft.kind(layout.provenance_file(standing.key)):
        hint = f"`skillman rename {standing.original.source}/{standing.key} NEW` frees it."
        raise SkillmanError(f"The fork of another '{standing.key}' has this name.", hint)
    if damaged := {standing.original.folder, standing.original.serving} & change.damaged:
        message = f"{min(damaged)} has an edit that a fork made now would leave behind."
        raise SkillmanError(message, "Mend what `skillman sync` names first.")
    guarding.create_fork(change, standing.original, pristine_original(change, standing.original))
    change.did(standing.key, "forked", layout.local_folder(standing.key))
