"""Running a command in a real process that meets a fault at its n-th write."""

import errno
import multiprocessing
import os
import signal
import sys
import tempfile
from itertools import count

from skillman._git.repository import Repository
from tests.helpers import skillman

_WRITES = {"os.rename", "os.remove", "os.symlink", "os.link", "skillman.exchange", "libgit2"}
_NEED_ROOM = {"open", "os.symlink", "os.link", "libgit2"}

NO_SUCH_WRITE = 99

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    [__name__, "skillman._learning.tidy.curate", "tomlkit", "frontmatter", "markdown_it"]
)


def run_with_fault(fault, number, *arguments):
    """The exit status. `fault` is `kill`, or `full` for a disk that stays full from then on."""
    process = _processes.Process(target=_run, args=(fault, number, dict(os.environ), arguments))
    process.start()
    process.join()
    return process.exitcode


def _run(fault, number, variables, arguments):
    os.environ.clear()
    os.environ.update(variables)
    sys.dont_write_bytecode = True
    # A killed process cannot remove its scratch folders, so they go where pytest will.
    tempfile.tempdir = variables["HOME"]
    writes, has_struck = count(), False

    def audit(event, details):
        nonlocal has_struck
        if event in _WRITES or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
            has_struck |= next(writes) == number
            if has_struck and fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if has_struck and event in _NEED_ROOM:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for name in ("set_ref", "_update_index", "_advance_head"):
        setattr(Repository, name, _audited(getattr(Repository, name)))
    sys.addaudithook(audit)
    result = skillman(*arguments, status=None)
    if result.status == 2 and "No space left" not in result.err:
        print(result.err, file=sys.stderr, flush=True)
        os._exit(3)
    os._exit(result.status if has_struck else NO_SUCH_WRITE)


def _audited(method):
    """Python's audit events do not cover what libgit2 writes."""

    def wrapper(*arguments):
        sys.audit("libgit2")
        return method(*arguments)

    return wrapper
