"""What the last `sync` found, which holds while nothing that it depended on has changed.

Git vouches for the committed skills. Every other path that was read has a stamp: its inode,
size, modification time and change time. No program can set the last, so an edit that keeps the
others is still seen. The hook asks this after every tool call, so the module imports little.
"""

import marshal
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from blake3 import blake3

from skillman._errors import SkillmanError
from skillman._files import layout, records
from skillman._files.layout import Place
from skillman._files.system import read_bytes, write_atomically
from skillman._git.status import WorkTreeStatus
from skillman._skill.notice import Notice

if TYPE_CHECKING:
    from skillman._library.snapshot import Snapshot

# The variables that say where the agents' folders and git's settings are.
_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG", "CLAUDE_CONFIG", "CODEX_HOME", "HERMES_HOME")
_COARSEST_CLOCK_NS = 2_000_000_000
_TICK_SECONDS = 0.011


class Moment(NamedTuple):
    """A time by the clock of the file system that has the library."""

    device: int
    time: int


class Stamps(NamedTuple):
    """`paths` are from the library's root or absolute, with a NUL between them."""

    paths: str
    digest: str

    def hold(self, place: Place) -> bool:
        """Return whether none of the paths has changed."""
        return _digest(_statuses(place, self.paths.split("\0"))) == self.digest


class LastSync(NamedTuple):
    """With no `stamps` it is a record only, and no answer for the next run."""

    notices: list[Notice]
    stamps: Stamps | None = None
    git_digest: str = ""
    setting: str = ""

    def still_holds(self, place: Place) -> bool:
        """Return whether a `sync` would find the same now."""
        if self.stamps is None or self.setting != _setting(place):
            return False
        status = WorkTreeStatus(place, layout.STORE)
        stamps_hold = self.stamps.hold(place)
        with suppress(SkillmanError):
            return status.digest == self.git_digest and stamps_hold
        return False


def read_last_sync(place: Place) -> LastSync | None:
    with suppress(OSError, SkillmanError):
        return records.load(LastSync, read_bytes(_path(place)), _path(place), hint="")
    return None


def save_last_sync(place: Place, last: LastSync) -> None:
    with suppress(OSError):
        if place.git_dir:
            write_atomically(_path(place), records.dump(last, one_line=True))


def repeatable(notices: list[Notice], files: "Snapshot", since: Moment | None) -> LastSync:
    """Return the record of a `sync` that read these files after a moment, and changed nothing."""
    place, status = files.place, files.status
    if not since or not status or not files.privacy.git_config.flag("core.trustctime", True):
        return LastSync(notices)
    store = f"{place.root}/{layout.STORE}/"
    read = {place.journal, *files.privacy.files_consulted()}
    for path in files.looked_at or ():
        if not (path.startswith(store) and status.is_clean(path[len(place.root) + 1 :])):
            read.add(path)
    return LastSync(notices, stamps_of(place, read, since), status.digest, _setting(place))


def now(place: Place) -> Moment | None:
    """Return the present moment, or None where change times are not kept or cannot be tried."""
    from tempfile import TemporaryFile

    if os.name == "nt" or not os.path.isdir(place.state):
        return None
    with suppress(OSError), TemporaryFile(dir=place.state) as probe:
        made = os.fstat(probe.fileno())
        for pause in 0, _TICK_SECONDS:
            time.sleep(pause)
            os.utime(probe.fileno(), (0, 0))
            changed = os.fstat(probe.fileno()).st_ctime_ns
            if changed > made.st_ctime_ns:
                return Moment(made.st_dev, changed)
    return None


def stamps_of(place: Place, read: Iterable[str], since: Moment) -> Stamps | None:
    """Stamp the paths that were read after a moment. Return None if one may have changed since."""
    paths = {path.removeprefix(f"{place.root}/").rstrip("/") or "." for path in read}
    # A link is stamped as what it leads to. Its folder shows when it is replaced.
    links = {path for path in paths if os.path.islink(os.path.join(place.root, path))}
    ordered = sorted(paths | {os.path.dirname(link) or "." for link in links})
    statuses = _statuses(place, ordered)
    for path, status in zip(ordered, statuses, strict=True):
        is_inside = not os.path.isabs(path) and not path.startswith(".git/")
        if status is None and is_inside:
            # It may have been there a moment ago, which its folder would show.
            status = _nearest_folder(place, path)
        if status is None:
            continue
        if status.st_dev == since.device:
            is_too_recent = status.st_ctime_ns >= since.time
        else:
            is_too_recent = is_inside or status.st_ctime_ns >= since.time - _COARSEST_CLOCK_NS
        if is_too_recent:
            return None
    return Stamps("\0".join(ordered), _digest(statuses))


def _nearest_folder(place: Place, path: str) -> os.stat_result:
    """Return the `stat` of the nearest folder above a missing path that exists."""
    path = place.absolute(path)
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return os.stat(path)


def _statuses(place: Place, paths: list[str]) -> list[os.stat_result | None]:
    """Return the `stat` of each path, or None where that fails."""
    found: list[os.stat_result | None] = []
    root = os.open(place.root, os.O_RDONLY)
    for path in paths:
        try:
            found.append(os.stat(path, dir_fd=root))
        except OSError:
            found.append(None)
    os.close(root)
    return found


def _digest(statuses: list[os.stat_result | None]) -> str:
    """Hash the inode, size and times of each status."""
    stamps = [
        (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns) if status else None
        for status in statuses
    ]
    # Later versions of marshal's format depend on which objects are shared.
    return blake3(marshal.dumps(stamps, 2)).hexdigest()


def _path(place: Place) -> str:
    return os.path.join(place.state, "last-sync.json")


def _setting(place: Place) -> str:
    """Return a hash of what the answer depends on besides files, this install included."""
    variables = sorted(pair for pair in os.environ.items() if pair[0].startswith(_VARIABLES))
    return blake3(ascii([place, variables, os.stat(__file__).st_ctime_ns]).encode()).hexdigest()
