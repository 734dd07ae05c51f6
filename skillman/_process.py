"""Whose process this is. What a whole process shares is a host's to set, not a library's."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

is_ours = False
"""True under the `skillman` command."""

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_ITEMS_WORTH_A_CORE = 100


def on_every_core(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Return `work`'s result for each item, sharing the items among the cores.

    The work must only read. It is done in forked children, so only on Linux and never in another
    program's process.

    `multiprocessing` needs shared semaphores, which agents' sandboxes refuse.
    """
    cores = 1
    if sys.platform == "linux" and is_ours:
        cores = len(os.sched_getaffinity(0))
    count = max(1, min(cores, len(items) // _ITEMS_WORTH_A_CORE))
    own, *others = (
        items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count)
    )
    if not others:
        return list(map(work, own))
    import tempfile

    # A child ends without cleaning up, so its temporary files go where the parent removes them.
    with tempfile.TemporaryDirectory(prefix="skillman-") as scratch:
        started = [_in_a_child(work, share, scratch) for share in others]
        return [*map(work, own), *(result for collect in started for result in collect())]


def _in_a_child(
    work: Callable[[_Item], _Result], items: Sequence[_Item], scratch: str
) -> Callable[[], list[_Result]]:
    """Fork a child that works on the items. Return a function that waits for its results."""
    import pickle
    import tempfile

    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            tempfile.tempdir = scratch
            os.close(reader)
            with open(writer, "wb") as pipe:
                pickle.dump(list(map(work, items)), pipe)
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writer)

    def collect() -> list[_Result]:
        """Wait for the child, and return its results."""
        with open(reader, "rb") as pipe:
            data = pipe.read()
        # What failed there is done again here, and so raises its error to the caller.
        has_failed = os.waitpid(child, 0)[1]
        if has_failed:
            return list(map(work, items))
        return list(pickle.loads(data))

    return collect
