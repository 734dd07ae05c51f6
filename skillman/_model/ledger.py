"""What was spent and run each day (UTC), shared by all of the user's processes and libraries.

A request's worst possible cost is booked before it is sent, and corrected afterwards. So requests
in flight cannot pass the limit together, and one whose process dies stays counted.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

from skillman._files.system import locked
from skillman._model.clock import Clock, system_clock
from skillman._model.errors import LimitReachedError
from skillman._model.records import read_record, write_record
from skillman._model.settings import Settings


@dataclass
class Account:
    """One library's day. `booked` holds the worst cases of requests that have not ended."""

    runs: int = 0
    spent: float = 0.0
    booked: dict[str, float] = field(default_factory=dict)

    @property
    def total(self) -> float:
        return self.spent + sum(self.booked.values())


@dataclass
class Day:
    libraries: dict[str, Account] = field(default_factory=dict)

    @property
    def total(self) -> float:
        return sum(account.total for account in self.libraries.values())


class Booking(NamedTuple):
    date: str
    id: str


def user_state_folder() -> Path:
    from platformdirs import user_state_dir

    return Path(user_state_dir("skillman"))


class Ledger:
    def __init__(self, settings: Settings, clock: Clock = system_clock) -> None:
        self._settings = settings
        self._clock = clock
        self._library = str(settings.root or "")
        self._folder = user_state_folder() / "ledger"

    def today(self) -> tuple[Day, Account]:
        """Return today's figures for all libraries, and for this one."""
        return self._read(self._date())

    def count_run(self) -> str:
        """Take one of today's runs. Returns the date, for `refund_run`."""
        date, cap = self._date(), self._settings.policy.daily_runs
        with self._changing(date) as (_, account):
            if account.runs >= cap:
                raise LimitReachedError(
                    f"The daily cap of {cap} runs is reached.",
                    "It starts again at midnight UTC; `preset` and `daily_runs` set it.",
                )
            account.runs += 1
        return date

    def refund_run(self, date: str) -> None:
        with self._changing(date) as (_, account):
            account.runs = max(0, account.runs - 1)

    def book(self, worst: float) -> Booking:
        """Reserve a request's worst cost. Raise LimitReachedError if that would pass a limit."""
        booking = Booking(self._date(), secrets.token_hex(4))
        with self._changing(booking.date) as (day, account):
            for used, limit in (
                (day.total, self._settings.overall_limit),
                (account.total, self._settings.policy.spending_limit),
            ):
                if worst > 0 and used + worst > limit:
                    raise LimitReachedError(
                        f"The spending limit of ${limit:.2f} a day is reached: ${used:.2f} is "
                        f"used, and the next request could cost ${worst:.2f}.",
                        "It starts again at midnight UTC; `spending_limit` sets it.",
                    )
            account.booked[booking.id] = worst
        return booking

    def settle(self, booking: Booking, cost: float) -> None:
        """Replace a booking with what the request really cost."""
        with self._changing(booking.date) as (_, account):
            account.booked.pop(booking.id, None)
            account.spent += cost

    def _date(self) -> str:
        return self._clock().astimezone(UTC).date().isoformat()

    def _read(self, date: str) -> tuple[Day, Account]:
        path = self._folder / f"{date}.json"
        hint = "Delete the file to count that day's spending from zero."
        day = read_record(path, Day, hint) if path.exists() else Day()
        return day, day.libraries.setdefault(self._library, Account())

    @contextmanager
    def _changing(self, date: str) -> Iterator[tuple[Day, Account]]:
        """Yield a day's figures under the lock, and store them after the block."""
        with locked(self._folder / "lock"):
            day, account = self._read(date)
            yield day, account
            write_record(self._folder / f"{date}.json", day)
