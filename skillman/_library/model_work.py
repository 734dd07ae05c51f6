"""What learning has left in a clone, as far as `status`, `gc` and the hook need to know it."""

import os
from glob import escape, glob
from typing import NamedTuple

from skillman._files import records
from skillman._files.layout import Place
from skillman._files.system import read_bytes, write_atomically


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


class _News(NamedTuple):
    """What learning has done since the person last heard of it, and whether they now have."""

    learned: int = 0
    trouble: str = ""
    told: bool = True


def add_news(place: Place, *, learned: int) -> None:
    """Count new lessons, for the start of the next conversation."""
    news = _read_news(place)
    if not news.told:
        learned += news.learned
    _write_news(place, news._replace(learned=learned, told=False))


def set_trouble(place: Place, trouble: str) -> None:
    """Record why a run failed, or that it did not. The person hears of each failure once."""
    news = _read_news(place)
    if trouble != news.trouble:
        learned = 0 if news.told and trouble else news.learned
        _write_news(place, _News(learned, trouble, told=news.told and not trouble))


def headline(place: Place) -> str:
    """Return a line such as "Learned 3 things; 1 needs you", or nothing if there is no news."""
    if not os.path.exists(_news_path(place)):
        return ""
    news, waiting = _read_news(place), len(waiting_proposals(place))
    parts = []
    if news.learned:
        parts.append("learned 1 thing" if news.learned == 1 else f"learned {news.learned} things")
    if waiting and news.learned:
        parts.append("1 needs you" if waiting == 1 else f"{waiting} need you")
    elif waiting:
        parts.append("1 proposal needs you" if waiting == 1 else f"{waiting} proposals need you")
    if news.trouble:
        parts.append(f"the last run failed: {news.trouble.rstrip('.')}")
    line = "; ".join(parts)
    return line[:1].upper() + line[1:]


def take_headline(place: Place) -> str:
    """Return the headline if the person has not heard it, and record that they have."""
    news = _read_news(place)
    if news.told:
        return ""
    _write_news(place, news._replace(told=True))
    return headline(place)


def _news_path(place: Place) -> str:
    """Return the file that holds a clone's news."""
    return f"{place.state}/news.json"


def _write_news(place: Place, news: _News) -> None:
    """Store a clone's news."""
    write_atomically(_news_path(place), records.dump(news))


def _read_news(place: Place) -> _News:
    """Read a clone's news, of which there may be none."""
    path = _news_path(place)
    if not os.path.exists(path):
        return _News()
    return records.load(_News, read_bytes(path), path, "Delete the file.")
