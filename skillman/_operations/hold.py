"""`hold`: keeping a skill or a source at its present version."""

from collections.abc import Sequence

from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._operations.skills.marking import mark
from skillman._storage.layout import Place


def hold(place: Place, options: Options, names: Sequence[str], *, off: bool = False) -> Report:
    with changing(place, options, "release {skills}" if off else "hold {skills}") as change:
        mark(change, "held", names, on=not off)
    return change.report
