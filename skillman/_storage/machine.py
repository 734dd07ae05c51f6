"""What this machine's disk can hold. None of it is ever a setting of the library."""

import errno
import os
import re
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from skillman._storage.git.config import GitConfig, common_dir
from skillman._storage.layout import Place
from skillman._storage.records import read_bytes
from skillman._storage.system import IS_WINDOWS

_PROBED_FALSE = re.compile(rb"(?i)(?:filemode|symlinks)\s*=\s*(?:false|no|off|0)")


class Machine:
    def __init__(self, place: Place, config: GitConfig) -> None:
        self._place = place
        self._config = config

    @cached_property
    def is_lossy(self) -> bool:
        """Whether a file may be read back with another mode than it was written with."""
        if IS_WINDOWS:
            return True
        # `git init` has tried the disk and noted what it found, which spares starting git.
        with suppress(OSError):
            if _PROBED_FALSE.search(read_bytes(f"{common_dir(self._place)}/config")):
                return not (self.keeps_modes and self._config.flag("core.symlinks", True))
        return False

    @cached_property
    def keeps_modes(self) -> bool:
        return not IS_WINDOWS and self._config.flag("core.filemode", True)

    @cached_property
    def why_no_links(self) -> str | None:
        """Git must make them too, or each pull would put a text file in a link's place."""
        if not self._config.flag("core.symlinks", True):
            return "core.symlinks is false"
        place = self._place
        folder = place.state if os.path.isdir(place.state) else place.git_dir or place.root
        return None if _can_link(folder) else "the system refuses them"

    @cached_property
    def ignores_case(self) -> bool:
        if self._place.git_dir is None:
            return sys.platform in ("darwin", "win32")
        return os.path.exists(f"{self._place.git_dir}/head")

    def cannot_hold(self, paths: Collection[str]) -> dict[str, str]:
        """Those of one folder's paths that cannot be written here, and why."""
        if not (IS_WINDOWS or self.ignores_case):
            return {}
        from skillman._rules.skill.file_names import twins, unfit_for_windows

        return twins(paths) | (unfit_for_windows(paths) if IS_WINDOWS else {})


def _can_link(folder: str) -> bool:
    """By trying. Where nothing at all can be written, as in a sandbox, that proves nothing."""
    probe = f"{folder}/probe-{os.urandom(4).hex()}"
    try:
        try:
            os.symlink("anywhere", probe, True)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
        if os.path.islink(probe):
            return True
        os.close(os.open(probe, os.O_CREAT | os.O_WRONLY))
    except OSError:
        return not IS_WINDOWS
    finally:
        with suppress(OSError):
            os.unlink(probe)
    return False
