"""What learning has left in a clone, as far as `status` and `gc` need to know it."""

from glob import escape, glob
from typing import NamedTuple

from skillman._files import records
from skillman._files.layout import Place
from skillman._files.system import read_bytes


class _Proposal(NamedTuple):
    status: str = "waiting"
    run: str | None = None


def saved_runs(place: Place) -> list[str]:
    """Return the files that record a model's runs."""
    return sorted(glob(f"{escape(place.state)}/runs/*.json"))


def waiting_proposals(place: Place) -> list[str | None]:
    """Return, for each proposal that waits, the id of the run that made it, if a model did."""
    runs = []
    for path in sorted(glob(f"{escape(place.state)}/proposals/*.json")):
        hint = "Delete the file to drop that proposal."
        proposal = records.load(_Proposal, read_bytes(path), path, hint)
        if proposal.status == "waiting":
            runs.append(proposal.run)
    return runs
