"""`sync`: making the agents' folders true."""

from skillman._operations.change.change import Options
from skillman._operations.change.frame import changing
from skillman._operations.change.report import Report
from skillman._storage.layout import Place


def sync(place: Place, options: Options) -> Report:
    """Make the agents' folders true. It never commits."""
    with changing(place, options._replace(commit=False), "sync") as change:
        change.reports_every_quarantine = True
    return change.report
