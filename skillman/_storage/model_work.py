"""What learning has left in a clone, as far as `status` and `gc` need to know it."""

from glob import escape, glob

from skillman._storage import records
from skillman._storage.layout import Place


def saved_runs(place: Place) -> list[str]:
    return sorted(glob(f"{escape(place.state)}/runs/*.json"))


def waiting_proposals(place: Place) -> list[str | None]:
    """For each, the id of the run that made it, if a model did."""
    runs = []
    for path in sorted(glob(f"{escape(place.state)}/proposals/*.json")):
        hint = "Delete the file to drop that proposal."
        with records.parsing(records.read_bytes(path), path, hint) as record:
            if record.get("status", "waiting") == "waiting":
                runs.append(record.get("run"))
    return runs
