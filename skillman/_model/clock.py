"""The time, as a function that a simulation can replace."""

from collections.abc import Callable
from datetime import datetime

Clock = Callable[[], datetime]
"""Gives the local time, with its zone."""


def system_clock() -> datetime:
    return datetime.now().astimezone()
