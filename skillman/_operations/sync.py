"""`sync`: making the agents' folders true."""

from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._storage.findings import Finding, Watch, last_finding, save_finding
from skillman._storage.layout import Place


def sync(place: Place, options: Options) -> Report:
    """Make the agents' folders true. It never commits."""
    if last := last_finding(place, "sync"):
        report = Report("sync", options.dry_run, notices=last.notices)
        # An error may have had a passing cause, such as a source out of reach.
        if report.ok and last.still_holds(place):
            return report
    from skillman._operations.change.frame import changing

    watch = None if options.dry_run else Watch(place)
    options = options._replace(commit=False)
    with changing(place, options, "sync", looked_at=watch.paths if watch else None) as change:
        change.reports_every_quarantine = True
    if watch:
        lasting = [notice for notice in change.report.notices if notice.code != "recovered"]
        stamps = None if change.report.changes else watch.stamps(change.draft.privacy)
        save_finding(place, "sync", Finding(lasting, stamps))
    return change.report
