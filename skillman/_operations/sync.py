"""`sync`: making the agents' folders true."""

from skillman._operations.change.change import Change, Options
from skillman._operations.change.frame import changing
from skillman._operations.change.report import Report
from skillman._storage.files import stamps
from skillman._storage.last_sync import LastSync, read_last_sync, save_last_sync
from skillman._storage.layout import Place


def sync(place: Place, options: Options) -> Report:
    """Make the agents' folders true. It never commits."""
    if last := read_last_sync(place):
        report = Report("sync", options.dry_run, notices=last.notices)
        # An error may have had a passing cause, such as a source out of reach.
        if report.ok and last.still_holds(place):
            return report
    start = None if options.dry_run else stamps.now(place)
    read = {place.journal}
    with changing(place, options._replace(commit=False), "sync", looked_at=read) as change:
        change.reports_every_quarantine = True
    if not options.dry_run:
        lasting = [notice for notice in change.report.notices if notice.code != "recovered"]
        save_last_sync(place, LastSync(lasting, start and _stamps(change, read, start)))
    return change.report


def _stamps(change: Change, read: set[str], start: stamps.Moment) -> stamps.Stamps | None:
    ownership = change.draft.ownership
    if change.report.changes or not ownership.git_config.flag("core.trustctime", True):
        return None
    return stamps.stamps_of(change.place, read | ownership.files_consulted(), start)
