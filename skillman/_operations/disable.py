"""`disable` and `enable`: taking skills out of the agents' view, and putting them back."""

from collections.abc import Sequence

from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._operations.skills.marking import mark
from skillman._storage.layout import Place


def disable(place: Place, options: Options, names: Sequence[str]) -> Report:
    with changing(place, options, "disable {skills}") as change:
        mark(change, "disabled", names, on=True)
    return change.report


def enable(place: Place, options: Options, names: Sequence[str]) -> Report:
    with changing(place, options, "enable {skills}") as change:
        mark(change, "disabled", names, on=False)
    return change.report
