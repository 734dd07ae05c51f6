"""`status`: where a library stands, and what needs a person. It changes nothing."""

from dataclasses import replace
from typing import TYPE_CHECKING

from skillman._operations.overview.values import Status
from skillman._storage.findings import Finding, last_finding, save_finding
from skillman._storage.layout import Place
from skillman._storage.model_work import waiting_proposals

if TYPE_CHECKING:
    from skillman._storage.git.command import Progress


def status(place: Place, *, remote: bool = False, progress: "Progress | None" = None) -> Status:
    found = replace(_remembered(place) or _afresh(place), proposals=len(waiting_proposals(place)))
    if not remote:
        return found
    from skillman._operations.overview.upstream import upstream_news

    return replace(found, remote=upstream_news(place, progress))


def _remembered(place: Place) -> Status | None:
    last = last_finding(place, "status")
    if not (last and last.facts and last.still_holds(place)):
        return None
    return Status(notices=last.notices, **last.facts)


def _afresh(place: Place) -> Status:
    from skillman._operations.change.frame import recover_if_needed
    from skillman._operations.overview.here import status_here

    recover_if_needed(place)
    found, stamps = status_here(place)
    if stamps:
        facts = {name: value for name, value in vars(found).items() if name != "notices"}
        save_finding(place, "status", Finding(found.notices, stamps, facts))
    return found
