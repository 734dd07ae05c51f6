"""How a change is to be made. It is apart from the rest, which is slow to import."""

from collections.abc import Callable
from typing import NamedTuple


class Options(NamedTuple):
    """`commit` overrides the library's setting, and `progress` is told how a fetch is going.

    `hook` is whether a library that the change starts gets the hook.
    """

    dry_run: bool = False
    commit: bool | None = None
    progress: Callable[[str], None] | None = None
    hook: bool = True
