"""The git repository around a library: its commits, index and refs."""

import os
import posixpath
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from skillman._errors import BusyError, SkillmanError
from skillman._files.layout import Place
from skillman._files.system import delete, read_bytes
from skillman._git.command import GitError, ask_git
from skillman._git.config import GitConfig, common_dir
from skillman._git.index import stage
from skillman._git.objects import Node, Objects
from skillman._skill.tree import decode, encode

if TYPE_CHECKING:
    import pygit2

_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_INDEX_WAIT_SECONDS = 5
_SCRATCH = ".skillman-init-"


class Commit(NamedTuple):
    id: str
    tree: str
    parents: list[str]
    message: str
    time: int


def unfinished_git_work(place: Place) -> str | None:
    """Return the git command that the repository is in the middle of, if any."""
    for marker, command in _UNFINISHED.items():
        if os.path.exists(f"{place.git_dir}/{marker}"):
            return command
    return None


def branch_of(place: Place) -> str:
    """Return the name of the branch that is checked out, or HEAD where none is."""
    head = b""
    with suppress(OSError):
        head = read_bytes(f"{place.git_dir}/HEAD").removeprefix(b"ref:").strip()
    if head == b"refs/heads/.invalid":  # A reftable has the real one.
        head = ask_git(place.root, "symbolic-ref", "--quiet", "HEAD", no_answer=1).strip()
    if head.startswith(b"refs/"):
        return decode(head.removeprefix(b"refs/heads/"))
    return "HEAD"


@contextmanager
def explaining_git_errors() -> Iterator[None]:
    """Turn an error of libgit2 in the block into a SkillmanError."""
    try:
        yield
    except Exception as error:
        import pygit2

        if not isinstance(error, pygit2.GitError):
            raise
        hint = "Check the disk's free space and `git fsck`, and try again. Nothing is lost."
        raise SkillmanError(f"Git could not do its part: {error}.", hint) from None


def create_repository(folder: str) -> None:
    """Run `git init` in one move, so that neither a kill nor a second process sees half of it."""
    from tempfile import mkdtemp

    import pygit2

    os.makedirs(folder, exist_ok=True)
    scratch = mkdtemp(prefix=_SCRATCH, dir=folder)
    try:
        pygit2.init_repository(scratch, initial_head="main")
        os.rename(f"{scratch}/.git", f"{folder}/.git")
    except (OSError, pygit2.GitError):
        if not os.path.isfile(f"{folder}/.git/HEAD"):
            with suppress(OSError):
                delete(scratch)
            raise
    # Ours, and any that a killed process left.
    for name in os.listdir(folder):
        if name.startswith(_SCRATCH):
            with suppress(OSError):
                delete(f"{folder}/{name}")


class Repository:
    """A library's repository. Paths are from the library, which may be a subfolder of it.

    With a reason `read_only`, it is only read, and objects go into a store of their own. The same
    holds for a repository that libgit2 cannot open.
    """

    def __init__(self, place: Place, read_only: str = "") -> None:
        if place.git_dir is None or place.work_tree is None:
            message = f"{place.root} is not in a git repository."
            raise SkillmanError(message, "Run `skillman init` there.")
        self.place = place
        self.config = GitConfig(place)
        self.objects = Objects(lambda: self._git, fallback=place.root, shelf=f"{place.state}/shelf")
        self._read_only = read_only
        self._prefix = place.prefix
        self._top = place.work_tree

    @cached_property
    def _opened(self) -> "pygit2.Repository | str":
        """The repository, or why libgit2 cannot open it although git can."""
        import pygit2
        from pygit2.enums import Option

        with suppress(pygit2.GitError):
            return pygit2.Repository(self._top)
        ask_git(self._top, "rev-parse")
        # Git trusts the folder's owner, perhaps by a setting that libgit2 does not read.
        validates = pygit2.option(Option.GET_OWNER_VALIDATION)
        pygit2.option(Option.SET_OWNER_VALIDATION, False)
        try:
            return pygit2.Repository(self._top)
        except pygit2.GitError as error:
            return str(error).removeprefix(f"{self._top}: ")
        finally:
            pygit2.option(Option.SET_OWNER_VALIDATION, validates)

    @cached_property
    def _git(self) -> "pygit2.Repository":
        """The repository that objects and refs are written to."""
        if self._read_only or isinstance(self._opened, str):
            return self._own_store(f"{self.place.state}/snapshots.git")
        return self._opened

    def _own_store(self, folder: str) -> "pygit2.Repository":
        """Open a bare repository that also reads this one's objects, where libgit2 can."""
        import pygit2

        store = pygit2.init_repository(folder, bare=True)
        if isinstance(self._opened, str):
            readable = f"{self.place.state}/snapshots.git/objects"
        else:
            readable = f"{common_dir(self.place)}/objects"
        if os.path.isdir(readable) and not readable.startswith(folder):
            store.odb.add_disk_alternate(readable)
        return store

    def rehearsal_objects(self, folder: str) -> Objects:
        """Return a store for a dry run. It reads these objects, and writes only to `folder`."""
        objects = Objects(
            lambda: self._own_store(folder), fallback=self.place.root, shelf=f"{folder}/shelf"
        )
        objects.other_shelf = f"{self.place.state}/shelf"
        return objects

    def require_committable(self) -> None:
        """Raise an error with the way out, unless skillman can commit now."""
        if command := unfinished_git_work(self.place):
            raise SkillmanError(
                f"The repository is in the middle of a {command}, so skillman cannot commit.",
                f"Run `git {command} --continue` or `git {command} --abort` first, "
                "or add --no-commit.",
            )
        if isinstance(self._opened, str):
            kind = "a reftable" if "refstorage" in self._opened else self._opened
            raise SkillmanError(
                f"libgit2 cannot write to this repository ({kind.replace('sha256', 'SHA-256')}), "
                "so skillman cannot commit.",
                "Add --no-commit, or set `commit = false` in skillman.toml, and commit with git.",
            )

    def head(self) -> Commit | None:
        return self.commit_at("HEAD")

    def commit_at(self, revision: str) -> Commit | None:
        """Return the commit that a revision names, if there is one."""
        import pygit2

        if isinstance(self._opened, str):
            return next(iter(self._log("-1", "--end-of-options", revision, "--")), None)
        try:
            return _commit(self._opened.revparse_single(revision).peel(pygit2.Commit))
        except (KeyError, ValueError, pygit2.GitError):
            return None

    def history(self) -> Iterator[Commit]:
        """Yield this branch's commits, newest first."""
        from pygit2.enums import SortMode

        if isinstance(self._opened, str):
            yield from self._log("HEAD", "--")
        elif not self._opened.head_is_unborn:
            order = SortMode.TOPOLOGICAL | SortMode.TIME
            yield from map(_commit, self._opened.walk(self._opened.head.target, order))

    def touching(self, paths: list[str], limit: int | None = None) -> list[Commit]:
        """Return this branch's commits that change any of these paths, newest first."""
        count = [] if limit is None else [f"--max-count={limit}"]
        commits = self._log("--full-history", "--date-order", *count, "HEAD", "--", *paths)
        return [commit for commit in commits if not self._merely_merges(commit, paths)]

    def _merely_merges(self, commit: Commit, paths: list[str]) -> bool:
        """Return whether a commit is a merge that has the paths as one of its parents has."""
        if len(commit.parents) < 2:
            return False
        return any(
            all(self.node_at(parent, path) == self.node_at(commit, path) for path in paths)
            for parent in map(self.commit_at, commit.parents)
        )

    def merge_base(self, one: Commit, other: Commit) -> Commit | None:
        """Return the newest commit that two commits both descend from."""
        id = ask_git(self._top, "merge-base", one.id, other.id, no_answer=1).decode().strip()
        return self.commit_at(id) if id else None

    def stashes(self) -> list[Commit]:
        """Return the commits that `git stash` has made and not dropped."""
        if not os.path.exists(self.stash_log):
            return []
        return self._log("--walk-reflogs", "refs/stash", "--")

    @property
    def stash_log(self) -> str:
        return f"{common_dir(self.place)}/logs/refs/stash"

    def _log(self, *arguments: str) -> list[Commit]:
        """Run `git log` with these arguments, and return its commits."""
        options = ["-z", "--no-show-signature", "--ignore-missing", "--format=%H%n%T%n%P%n%ct%n%B"]
        output = ask_git(self.place.root, "-c", "log.follow=false", "log", *options, *arguments)
        commits = []
        for entry in decode(output).split("\0")[:-1]:
            id, tree, parents, seconds, message = entry.split("\n", 4)
            commits.append(Commit(id, tree, parents.split(), message, int(seconds)))
        return commits

    def node_at(self, commit: Commit | None, path: str) -> Node | None:
        """Return what a commit has at a path."""
        return self.objects.at(commit.tree if commit else None, self._prefix + path)

    def ref(self, name: str) -> str | None:
        found = self._git.references.get(name)
        return None if found is None else str(found.target)

    def refs_under(self, prefix: str) -> dict[str, str]:
        """Return the tree of each ref whose name starts with a prefix."""
        import pygit2

        refs = (ref for ref in self._git.references.objects if ref.name.startswith(prefix))
        return {ref.name: str(ref.peel(pygit2.Tree).id) for ref in refs}

    def set_ref(self, name: str, commit: str | None) -> None:
        """Point a ref at a commit, or with None delete it."""
        if commit:
            self._git.references.create(name, commit, force=True)
        elif name in self._git.references:
            self._git.references.delete(name)

    def clear_stale_ref_locks(self) -> None:
        """Remove the locks that a killed command left on skillman's own refs."""
        for top in (common_dir(self.place), f"{self.place.state}/snapshots.git"):
            for folder, _, names in os.walk(f"{top}/refs/skillman"):
                for name in names:
                    if name.endswith(".lock"):
                        delete(os.path.join(folder, name))

    def staged(self, paths: Iterable[str]) -> dict[str, Node | None]:
        """Return the files under these paths that the index has otherwise than HEAD."""
        return {path: staged for path, (_, staged) in self._index_differences(paths).items()}

    def _index_differences(self, paths: Iterable[str]) -> dict[str, list[Node | None]]:
        """Return what HEAD has and what the index has, for each file where they differ."""
        head = self.head()
        options = ["--cached", "--relative", "--no-renames", "--ita-invisible-in-index", "-z"]
        tree = head.tree if head else _EMPTY_TREE
        output = ask_git(self.place.root, "diff-index", *options, tree, "--", *paths)
        fields = decode(output).split("\0")[:-1]
        found = {}
        for status, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = status.lstrip(":").split()
            found[path] = [_node(old_mode, old_id), _node(new_mode, new_id)]
        return found

    def as_added(self, path: str, node: Node) -> Node:
        """Store a file as `git add` would: through the user's line ends and filters."""
        data = self.objects.read_file(node).data
        id = ask_git(self.place.root, "hash-object", "-w", "--stdin", f"--path={path}", given=data)
        return Node(node.mode, id.decode().strip())

    def commit_hooks(self) -> list[str]:
        """Return the names of the hooks that `git commit` would run first."""
        folder = self.config.path("core.hookspath", f"{common_dir(self.place)}/hooks")
        names = ("pre-commit", "commit-msg")
        return [name for name in names if os.access(f"{folder}/{name}", os.X_OK)]

    def tree_with(self, head: Commit | None, changes: Mapping[str, Node | None]) -> str:
        """Store the tree of a commit with some paths replaced or removed."""
        changes = {self._prefix + path: node for path, node in changes.items()}
        return self.objects.graft(head.tree if head else None, changes) or self.objects.put({}).id

    def commit(
        self, changes: Mapping[str, Node | None], staged: Mapping[str, Node | None], message: str
    ) -> None:
        """Commit these paths alone, and leave whatever else is staged as it is.

        `staged` has the files that the index is to hold otherwise than the commit. After a kill,
        calling this again completes it.
        """
        self._wait_for_index()
        head = self.head()
        tree = self.tree_with(head, changes)
        if head is None or tree != head.tree:
            self._advance_head(tree, head, message)
        self._update_index(changes.keys(), staged)

    def _wait_for_index(self) -> None:
        """Wait until git's index is not locked. Raise BusyError after a few seconds."""
        lock = f"{self.place.git_dir}/index.lock"
        deadline = time.monotonic() + _INDEX_WAIT_SECONDS
        while os.path.exists(lock):
            if time.monotonic() > deadline:
                raise BusyError(
                    f"The repository is busy: {lock} exists.",
                    "Try again when git has finished. If no git is running, delete that file.",
                )
            time.sleep(0.05)

    def _advance_head(self, tree: str, head: Commit | None, message: str) -> None:
        """Commit a tree on top of `head`, signed if git's settings ask, and move HEAD to it."""
        arguments = ["commit-tree", tree]
        if head:
            arguments += ["-p", head.id]
        is_signed = self.config.flag("commit.gpgsign", False)
        if is_signed:
            arguments.append("--gpg-sign")
        identity = self._default_identity()
        try:
            output = ask_git(self._top, *identity, *arguments, given=encode(message))
        except GitError as error:
            if not is_signed:
                raise
            hint = "Mend the signing set-up that commit.gpgsign asks for, or use --no-commit."
            raise SkillmanError(f"The commit could not be signed. {error}", hint) from None
        reason = f"commit: {message.splitlines()[0]}"
        new, old = output.decode().strip(), head.id if head else ""
        ask_git(self._top, *identity, "update-ref", "-m", reason, "HEAD", new, old)

    def _default_identity(self) -> list[str]:
        """Return git's options for a name and an address, where the user has set none."""
        options = []
        if not self.config.get("user.name"):
            options += ["-c", "user.name=skillman"]
        if not self.config.get("user.email"):
            options += ["-c", f"user.email={os.environ.get('EMAIL') or 'skillman@localhost'}"]
        return options

    def _update_index(self, paths: Iterable[str], staged: Mapping[str, Node | None]) -> None:
        """Make the index match HEAD under these paths, except for the files in `staged`."""
        committed = set(paths)
        areas = {"/".join(path.split("/")[:2]) for path in committed}
        entries: dict[str, Node | None] = {}
        for file, (at_head, _) in self._index_differences(areas).items():
            holder = file
            while holder and holder not in committed:
                holder = posixpath.dirname(holder)
            if holder:
                entries[file] = at_head
        entries.update(staged)
        self._wait_for_index()
        stage(self.place, entries)
        # This renews the index's note of each folder's id, which makes `git status` much quicker.
        with suppress(GitError):
            ask_git(self._top, "write-tree", "--missing-ok")


def _node(mode: str, id: str) -> Node | None:
    """Read one side of a line of `git diff-index`, where the mode 0 stands for no file."""
    return Node(int(mode, 8), id) if int(mode, 8) else None


def _commit(commit: "pygit2.Commit") -> Commit:
    parents = [str(id) for id in commit.parent_ids]
    return Commit(str(commit.id), str(commit.tree_id), parents, commit.message, commit.commit_time)
