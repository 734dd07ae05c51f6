"""A cached, bare copy of a git source, shared by all of the user's libraries.

It starts narrow, with the one commit that is wanted. History and the other refs come when something
needs them, and from then on it stays whole.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import pygit2
from blake3 import blake3

from skillman import _process
from skillman._credentials import without_credentials
from skillman._errors import DeniedError, FetchError, NotFoundError, SkillmanError, unknown
from skillman._files.system import locked
from skillman._git.command import GitError, Progress, run_git
from skillman._git.objects import Objects
from skillman._skill.tree import encode
from skillman._sources.addresses import ARCHIVE_PREFIX
from skillman._sources.cache import fetch_path
from skillman._sources.contents import CommitContents

_REMOTE_HEAD = "refs/remote-head"
_ASKED = "refs/asked/"
_EVERY_REF = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_COMMIT = re.compile(r"[0-9a-f]{40}")
# An abbreviated commit, a HEAD that leads nowhere, or a server that gives only whole refs.
_NEEDS_MORE = re.compile(r"remote ref|not our ref|unadvertised|shallow|invalid refspec")
_PADDING = re.compile(r" fatal: Could not read from remote.*|fatal: |unable to access '\S*': ")
_OTHER_HASH = re.compile(r"mismatched algorithms|this repository's object format")
_DENIED = re.compile(r"(?i)prompts disabled|authentication|permission denied|host key|\b40[13]\b")

# Left alone, libgit2 keeps every page of a pack that it has read in memory.
if _process.is_ours:
    # Git has checked each object's hash as it came in.
    pygit2.settings.enable_strict_hash_verification(False)
    pygit2.settings.mwindow_size = 2 * 1024 * 1024
    pygit2.settings.mwindow_mapped_limit = 8 * 1024 * 1024


class Mirror:
    """The copy of one source. `secret_url` is fetched in place of `location`, and never kept."""

    def __init__(self, location: str, secret_url: str | None, progress: Progress | None) -> None:
        self._progress = progress
        self._url = (secret_url or location).removeprefix(ARCHIVE_PREFIX)
        self._shown = without_credentials(location.removeprefix(ARCHIVE_PREFIX))
        self._path = fetch_path(location)
        self._narrow_mark = os.path.join(self._path, "narrow")
        self._fetched: list[str | None] = []
        with self._locked():
            # Initialising again is harmless, and completes one that was cut short.
            self._git = pygit2.init_repository(self._path, bare=True)
        self.objects = Objects(lambda: self._git)

    def fetch(self, ref: str | None) -> None:
        """Fetch a ref, or the default branch."""
        with self._locked():
            is_empty = next(iter(self._git.references), None) is None
            is_bundle = os.path.isfile(self._url)
            if is_bundle or not (is_empty or self._is_narrow()) or not self._fetch_narrow(ref):
                self._fetch_whole(ref)
        self._fetched.append(ref)

    def _fetch_narrow(self, ref: str | None) -> bool:
        """Fetch one commit of a ref, or those since. Return False if that cannot be done."""
        open(self._narrow_mark, "w").close()
        name = self._narrow_ref(ref)
        try:
            depth = [] if name in self._git.references else ["--depth=1"]
            self._fetch(f"+{ref or 'HEAD'}:{name}", extra=depth)
        except SkillmanError as error:
            if _NEEDS_MORE.search(error.message):
                return False
            raise
        return True

    def _fetch_history(self) -> None:
        """Fetch all history, but only in a command that has used the network already."""
        with self._locked():
            for ref in self._fetched if self._is_narrow() else ():
                self._fetch_whole(ref)

    def _fetch_whole(self, ref: str | None) -> None:
        """Fetch every branch and tag with its history, and `ref` if it is none of those."""
        wanted = [*_EVERY_REF]
        if ref is None:
            try:
                return self._widen(*wanted, f"+HEAD:{_REMOTE_HEAD}")
            except SkillmanError as error:
                # A bundle, or a repository whose default branch was renamed, may have no HEAD.
                if "remote ref HEAD" not in error.message:
                    raise
                if _REMOTE_HEAD in self._git.references:
                    self._git.references.delete(_REMOTE_HEAD)
        if ref and ref.startswith("refs/") and not ref.startswith(("refs/heads/", "refs/tags/")):
            wanted.append(f"+{ref}:{ref}")
        self._widen(*wanted)
        if ref and _COMMIT.fullmatch(ref) and not self.has(ref):
            with suppress(SkillmanError):
                self._fetch(f"+{ref}:refs/pinned/{ref}")
        return None

    def _widen(self, *refspecs: str) -> None:
        """Fetch refs with all their history, after which the copy is no longer narrow."""
        is_shallow = os.path.exists(os.path.join(self._path, "shallow"))
        # Unlike --unshallow, a depth also holds when the source is shallow itself.
        depth = [f"--depth={2**31 - 1}"] if is_shallow and self._is_narrow() else []
        self._fetch(*refspecs, extra=["--prune", *depth])
        with suppress(FileNotFoundError):
            os.unlink(self._narrow_mark)

    def _is_narrow(self) -> bool:
        return os.path.exists(self._narrow_mark)

    def _narrow_ref(self, ref: str | None) -> str:
        """Return the local ref that holds a narrow fetch of `ref`."""
        if ref is None or ref == "HEAD":
            return _REMOTE_HEAD
        return _ASKED + blake3(encode(ref)).hexdigest(12)

    def contents(self, commit: str) -> CommitContents:
        return CommitContents(self, commit)

    def has(self, commit: str) -> bool:
        return commit in self._git

    def resolve(self, ref: str | None) -> str:
        """Return the commit of a ref, or of the default branch."""
        names = self.ref_names()
        asked = [self._narrow_ref(ref)] if self._is_narrow() else []
        for candidate in [*asked, ref] if ref else [_REMOTE_HEAD, "main", "master", *names[:1]]:
            with suppress(KeyError, ValueError, pygit2.GitError):
                name = _REMOTE_HEAD if candidate == "HEAD" else candidate
                return str(self._git.revparse_single(name).peel(pygit2.Commit).id)
        if ref is None:
            raise NotFoundError(f"{self._shown} has no commits.", "Check the address.")
        raise unknown(f"branch, tag or commit in {self._shown}", ref, names, "Check --ref.")

    def ref_names(self) -> list[str]:
        """Return the branches and tags that have been fetched."""
        public = ("refs/heads/", "refs/tags/")
        return [name.split("/", 2)[2] for name in self._git.references if name.startswith(public)]

    def remote_names(self) -> list[str]:
        """Ask the source for its branches and tags, and fetch nothing."""
        with self._fetching():
            lines = run_git(self._path, "ls-remote", "--heads", "--tags", "--refs", "--", self._url)
        return [line.split("/", 2)[2] for line in lines.splitlines()]

    def log(self, old: str, new: str, *options: str, paths: Sequence[str] = ()) -> str:
        """Return `git log` of a range, or nothing if that history cannot be had."""
        span = f"{old}..{new}"
        with suppress(SkillmanError):
            # A commit with no parent in it shows that the range runs past what was fetched.
            if self._is_narrow() and (not self.has(old) or self._roots(span)):
                self._fetch_history()
                if self._is_narrow():
                    return ""
            return run_git(self._path, "log", *options, span, "--", *paths)
        return ""

    def _roots(self, span: str) -> str:
        """Return the commits of a range that have no parent here, one to a line."""
        return run_git(self._path, "rev-list", "--max-parents=0", span)

    def tree_of(self, commit: str) -> str:
        return str(self._git[commit].peel(pygit2.Tree).id)

    def date_of(self, commit: str) -> int:
        return self._git[commit].peel(pygit2.Commit).commit_time

    def first_parents(self, tip: str) -> set[str]:
        """Return the commits that a branch has itself been at, without those merged into it."""
        walker = self._git.walk(tip)
        walker.simplify_first_parent()
        return {str(commit.id) for commit in walker}

    def accepted(self, tip: str) -> set[str]:
        """Return the commits that a branch or any tag reaches."""
        return set(run_git(self._path, "rev-list", tip, "--tags").split())

    def size_of(self, blob: str) -> int:
        return self._git.odb.read_header(blob)[1]

    def history(self, tip: str) -> Iterator[str]:
        """Yield the tip's ancestors, newest first, and then what only other refs reach."""
        self._fetch_history()
        order = pygit2.enums.SortMode.TOPOLOGICAL | pygit2.enums.SortMode.TIME
        yield from (str(commit.id) for commit in self._git.walk(tip, order))
        others = self._git.walk(None, order)
        for name in self.ref_names():
            with suppress(SkillmanError):
                others.push(self.resolve(name))
        others.hide(tip)
        yield from (str(commit.id) for commit in others)

    def _fetch(self, *refspecs: str, extra: Sequence[str] = ()) -> None:
        """Run `git fetch`, and open the repository afresh."""
        # FETCH_HEAD would store the URL, and a collection would drop commits that locks still pin.
        options = ["--no-tags", "--no-write-fetch-head", "--no-auto-gc", *extra]
        options += ["--update-shallow", "--progress" if self._progress else "--quiet"]
        command = ["-c", "fetch.unpackLimit=1", "fetch", *options, "--", self._url, *refspecs]
        with self._fetching():
            run_git(self._path, *command, progress=self._progress, variables={"LC_ALL": "C"})
        # libgit2 reads where history is cut off only when it opens a repository.
        self._git = pygit2.Repository(self._path)
        self.objects = Objects(lambda: self._git)

    @contextmanager
    def _fetching(self) -> Iterator[None]:
        """Turn git's failure to reach the source into an error with its cause and a next step."""
        try:
            yield
        except GitError as error:
            from skillman._sources.web import network_hint

            message = f"{self._shown} cannot be fetched: {_PADDING.sub('', error.message)}"
            if _DENIED.search(error.message):
                hint = (
                    "It is private or does not exist, and no credentials were at hand. "
                    "Set up a git credential helper or an SSH key."
                )
                raise DeniedError(message, hint) from None
            if self._is_sha256(error):
                raise SkillmanError(
                    f"{self._shown} is a SHA-256 repository, which libgit2 cannot read.",
                    "Clone it yourself, and add the folder.",
                ) from None
            raise FetchError(message, network_hint(error.message)) from None

    def _is_sha256(self, error: GitError) -> bool:
        """Return whether a fetch failed because the source names its objects by SHA-256."""
        if not os.path.isfile(self._url):
            return bool(_OTHER_HASH.search(error.message))
        with open(self._url, "rb") as bundle:
            return b"\n@object-format=sha256\n" in bundle.read(100)

    def _clear_stale_locks(self) -> None:
        """Delete git's lock files. Only a holder of our lock runs git here, so they are stale."""
        for folder, folders, names in os.walk(self._path):
            folders[:] = [name for name in folders if name != "objects"]
            for name in names:
                if name.endswith(".lock"):
                    os.unlink(os.path.join(folder, name))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Keep other processes from writing to this copy."""
        os.makedirs(self._path, exist_ok=True)
        with locked(f"{self._path}.mutex"):
            self._clear_stale_locks()
            yield
