"""A cached, bare copy of a git source, shared by all of the user's libraries."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pygit2
from blake3 import blake3
from platformdirs import user_cache_dir

from skillman import _process
from skillman._errors import SkillmanError, unknown
from skillman._storage.git.command import GitError, Progress, run_git, without_credentials
from skillman._storage.git.objects import Objects
from skillman._storage.locking import locked

_REMOTE_HEAD = "refs/remote-head"
_DENIED = re.compile(r"(?i)prompts disabled|authentication|permission denied|host key|\b40[13]\b")

# Left alone, libgit2 keeps every page of a pack that it has read in memory.
if _process.is_ours:
    pygit2.settings.mwindow_size = 2 * 1024 * 1024
    pygit2.settings.mwindow_mapped_limit = 8 * 1024 * 1024


class Mirror:
    def __init__(self, location: str, secret_url: str | None, progress: Progress | None) -> None:
        self._progress = progress
        self._url = secret_url or location
        self._shown = without_credentials(location)
        name = blake3(os.fsencode(self._shown)).hexdigest(12)
        self._path = os.path.join(user_cache_dir("skillman"), "sources", f"{name}.git")
        with self._locked():
            # Initialising again is harmless, and completes one that was cut short.
            self._git = pygit2.init_repository(self._path, bare=True)
        self.objects = Objects(lambda: self._git)

    def fetch(self, ref: str | None) -> None:
        """Every branch and tag, with history, since any release may be asked for next."""
        wanted = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
        if ref is None:
            try:
                return self._fetch(*wanted, f"+HEAD:{_REMOTE_HEAD}")
            except SkillmanError as error:
                # A bundle, or a repository whose default branch was renamed, may have no HEAD.
                if "remote ref HEAD" not in error.message:
                    raise
                if _REMOTE_HEAD in self._git.references:
                    self._git.references.delete(_REMOTE_HEAD)
        if ref and ref.startswith("refs/") and not ref.startswith(("refs/heads/", "refs/tags/")):
            wanted.append(f"+{ref}:{ref}")
        self._fetch(*wanted)
        if ref and re.fullmatch(r"[0-9a-f]{40}", ref) and not self.has(ref):
            with suppress(SkillmanError):
                self._fetch(f"+{ref}:refs/pinned/{ref}")
        return None

    def has(self, commit: str) -> bool:
        return commit in self._git

    def resolve(self, ref: str | None) -> str:
        names = self.ref_names()
        for candidate in [ref] if ref else [_REMOTE_HEAD, "main", "master", *names[:1]]:
            with suppress(KeyError, ValueError, pygit2.GitError):
                name = _REMOTE_HEAD if candidate == "HEAD" else candidate
                return str(self._git.revparse_single(name).peel(pygit2.Commit).id)
        if ref is None:
            raise SkillmanError(f"{self._shown} has no commits.", "Check the address.")
        raise unknown(f"branch, tag or commit in {self._shown}", ref, names, "Check --ref.")

    def ref_names(self) -> list[str]:
        public = ("refs/heads/", "refs/tags/")
        return [name.split("/", 2)[2] for name in self._git.references if name.startswith(public)]

    def tree_of(self, commit: str) -> str:
        return str(self._git[commit].peel(pygit2.Tree).id)

    def size_of(self, blob: str) -> int:
        return self._git.odb.read_header(blob)[1]

    def history(self, tip: str) -> Iterator[str]:
        """The tip's ancestors, newest first, and then whatever only other refs reach."""
        order = pygit2.enums.SortMode.TOPOLOGICAL | pygit2.enums.SortMode.TIME
        yield from (str(commit.id) for commit in self._git.walk(tip, order))
        others = self._git.walk(None, order)
        for name in self.ref_names():
            with suppress(SkillmanError):
                others.push(self.resolve(name))
        others.hide(tip)
        yield from (str(commit.id) for commit in others)

    def _fetch(self, *refspecs: str) -> None:
        # FETCH_HEAD would store the URL, and a collection would drop commits that locks still pin.
        options = [
            "--prune",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--update-shallow",
        ]
        arguments = [
            "--progress" if self._progress else "--quiet",
            *options,
            "--",
            self._url,
            *refspecs,
        ]
        try:
            with self._locked():
                run_git(
                    self._path,
                    "-c",
                    "fetch.unpackLimit=1",
                    "fetch",
                    *arguments,
                    progress=self._progress,
                )
        except GitError as error:
            hint = "Check the address and the network. `merge-upstream --no-fetch` works offline."
            if _DENIED.search(error.message):
                hint = (
                    "It is private or does not exist, and no credentials were at hand. "
                    "Set up a git credential helper or an SSH key."
                )
            raise SkillmanError(f"{self._shown} cannot be fetched: {error}", hint) from None

    def _clear_stale_locks(self) -> None:
        """Only a holder of our lock runs git here, so any lock of git's is a dead one's."""
        for folder, folders, names in os.walk(self._path):
            folders[:] = [name for name in folders if name != "objects"]
            for name in names:
                if name.endswith(".lock"):
                    os.unlink(os.path.join(folder, name))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        os.makedirs(self._path, exist_ok=True)
        with locked(f"{self._path}.mutex"):
            self._clear_stale_locks()
            yield
