"""`sync`: pointing the agents' folders at the copies that serve."""

from skillman._files.layout import Place
from skillman._library.last_sync import LastSync, now, read_last_sync, repeatable, save_last_sync
from skillman._library.report import Options, Report


def sync(place: Place, options: Options) -> Report:
    """Point the agents' folders at the copies that pass the gate. It never commits."""
    if last := read_last_sync(place):
        report = Report("sync", options.dry_run, notices=last.notices)
        # An error may have had a passing cause, such as a source out of reach.
        if report.ok and last.still_holds(place):
            return report
    return sync_afresh(place, options)


def sync_afresh(place: Place, options: Options) -> Report:
    """Do the work of `sync`, whatever the last one found."""
    from skillman._commands.frame import changing
    from skillman._library.last_good import keep_last_good

    started = None if options.dry_run else now(place)
    with changing(place, options._replace(commit=False), "sync", looked_at=set()) as change:
        change.reports_every_quarantine = True
        keep_last_good(change)
    if not options.dry_run:
        lasting = [notice for notice in change.report.notices if notice.code != "recovered"]
        if change.report.changes:
            save_last_sync(place, LastSync(lasting))
        else:
            save_last_sync(place, repeatable(lasting, change.draft, started))
    return change.report
