"""The git repository around a library: its commits, index and refs.

pygit2 is imported where it is used. That takes as long as all of a `sync` with nothing to do.
"""

import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from tempfile import mkdtemp
from typing import TYPE_CHECKING, NamedTuple

from skillman._errors import BusyError, SkillmanError
from skillman._rules.tree import FOLDER, decode
from skillman._storage.git.command import GitError, ask_git, run_git
from skillman._storage.git.config import GitConfig, common_dir
from skillman._storage.git.objects import Node, Objects, node_of
from skillman._storage.layout import Place
from skillman._storage.records import read_bytes

if TYPE_CHECKING:
    import pygit2

_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_INDEX_WAIT_SECONDS = 5
_SCRATCH = ".skillman-init-"


class Commit(NamedTuple):
    id: str
    tree: str
    parents: list[str]
    message: str
    time: int


def unfinished_git_work(place: Place) -> str | None:
    """The git command that the repository is in the middle of."""
    found = (c for f, c in _UNFINISHED.items() if os.path.exists(f"{place.git_dir}/{f}"))
    return next(found, None)


def branch_of(place: Place) -> str:
    """The name of the branch that is checked out, or HEAD where none is."""
    head = b""
    with suppress(OSError):
        head = read_bytes(f"{place.git_dir}/HEAD").removeprefix(b"ref:").strip()
    if head == b"refs/heads/.invalid":  # A reftable has the real one.
        head = ask_git(place.root, "symbolic-ref", "--quiet", "HEAD", no_answer=1).strip()
    return decode(head.removeprefix(b"refs/heads/")) if head.startswith(b"refs/") else "HEAD"


def head_files(place: Place) -> set[str]:
    """Those that change when HEAD comes to name another commit, however refs are stored."""
    common = common_dir(place)
    shared = f"refs/heads/{branch_of(place)}", "packed-refs", "reftable/tables.list"
    own = "HEAD", "reftable/tables.list"
    return {f"{common}/{name}" for name in shared} | {f"{place.git_dir}/{name}" for name in own}


@contextmanager
def explaining_git_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        import pygit2

        if not isinstance(error, pygit2.GitError):
            raise
        hint = "Check the disk's free space and `git fsck`, and try again. Nothing is lost."
        raise SkillmanError(f"Git could not do its part: {error}.", hint) from None


def create_repository(folder: str) -> None:
    """`git init`, in one move, so that neither a kill nor a second process sees half of it."""
    import pygit2

    os.makedirs(folder, exist_ok=True)
    scratch = mkdtemp(prefix=_SCRATCH, dir=folder)
    try:
        pygit2.init_repository(scratch, initial_head="main")
        os.rename(f"{scratch}/.git", f"{folder}/.git")
    except (OSError, pygit2.GitError):
        shutil.rmtree(scratch, ignore_errors=True)
        if not os.path.isfile(f"{folder}/.git/HEAD"):
            raise
    # Ours, and any that a killed process left.
    for name in os.listdir(folder):
        if name.startswith(_SCRATCH):
            shutil.rmtree(f"{folder}/{name}", ignore_errors=True)


def scratch_objects(folder: str, repository: "Repository | None") -> Objects:
    """A store for a dry run: it reads the library's objects, and writes only to `folder`."""
    import pygit2

    scratch = pygit2.init_repository(folder, bare=True)
    fetch = repository.objects.read_raw if repository else None
    return Objects(lambda: scratch, fetch, f"{folder}/shelf")


class Repository:
    """Paths are relative to the library, which may be a subfolder of the work tree."""

    def __init__(self, place: Place, closed_for: str = "") -> None:
        """With `closed_for`, it is only read, as one that libgit2 cannot open is."""
        if place.git_dir is None:
            raise SkillmanError(
                f"{place.root} is not in a git repository.", "Run `skillman init` there."
            )
        self.place = place
        self._closed_for = closed_for
        self._prefix = place.prefix
        self._git_dir = place.git_dir
        self._lock_mark = os.fsencode(f"{place.state}\n")
        self.config = GitConfig(place)
        self.objects = Objects(lambda: self._git, self._fetch, f"{place.state}/shelf")

    @cached_property
    def _opened(self) -> "pygit2.Repository | str":
        """The repository, or why libgit2 cannot open it although git can."""
        import pygit2

        if self._closed_for:
            return self._closed_for
        top = self.place.work_tree or ""
        with suppress(pygit2.GitError):
            return pygit2.Repository(top)
        try:
            run_git(None, "-C", top, "rev-parse")
        except GitError as error:
            message = f"The git repository at {top} cannot be opened: {error.message}"
            raise SkillmanError(message, "See what `git status` says there.") from None
        # Git trusts the folder's owner, perhaps by a setting that libgit2 does not read.
        validates = pygit2.option(pygit2.enums.Option.GET_OWNER_VALIDATION)
        pygit2.option(pygit2.enums.Option.SET_OWNER_VALIDATION, False)
        try:
            return pygit2.Repository(top)
        except pygit2.GitError as error:
            return str(error).removeprefix(f"{top}: ")
        finally:
            pygit2.option(pygit2.enums.Option.SET_OWNER_VALIDATION, validates)

    @cached_property
    def _git(self) -> "pygit2.Repository":
        """Where the repository is closed to libgit2, snapshots go into a store of their own."""
        import pygit2

        if isinstance(self._opened, str):
            return pygit2.init_repository(f"{self.place.state}/snapshots.git", bare=True)
        return self._opened

    def require_committable(self) -> None:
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
        import pygit2

        if isinstance(self._opened, str):
            return next(iter(self._log("-1", "--end-of-options", revision, "--")), None)
        try:
            return _commit(self._git.revparse_single(revision).peel(pygit2.Commit))
        except (KeyError, ValueError, pygit2.GitError):
            return None

    def history(self) -> Iterator[Commit]:
        """This branch's commits, newest first."""
        from pygit2.enums import SortMode

        if isinstance(self._opened, str):
            yield from self._log("HEAD", "--")
        elif not self._git.head_is_unborn:
            order = SortMode.TOPOLOGICAL | SortMode.TIME
            yield from map(_commit, self._git.walk(self._git.head.target, order))

    def touching(self, paths: list[str]) -> Iterator[Commit]:
        """Those that change any of these paths."""

        def state(commit: Commit | None) -> list[Node | None]:
            return [self.node_at(commit, path) for path in paths]

        if isinstance(self._opened, str):
            return iter(self._log("--full-history", "HEAD", "--", *paths))
        return (
            commit
            for commit in self.history()
            if state(commit) not in map(state, [*map(self.commit_at, commit.parents)] or [None])
        )

    def _log(self, *arguments: str) -> list[Commit]:
        form = "--format=%H%n%T%n%P%n%ct%n%B"
        options = ["-z", "--no-show-signature", "--ignore-missing", form]
        output = ask_git(self.place.root, "log", *options, *arguments)
        entries = (entry.split("\n", 4) for entry in decode(output).split("\0")[:-1])
        return [
            Commit(id, tree, parents.split(), message, int(time))
            for id, tree, parents, time, message in entries
        ]

    def _fetch(self, id: str) -> bytes:
        """An object that a partial clone has left at its remote, or that only git can read."""
        header, _, data = ask_git(
            self.place.root, "cat-file", "--batch", given=f"{id}\n".encode()
        ).partition(b"\n")
        if not header[-1:].isdigit():
            raise KeyError(id)
        return data[:-1]

    def node_at(self, commit: Commit | None, path: str) -> Node | None:
        return self.objects.at(commit.tree if commit else None, self._prefix + path)

    def ref(self, name: str) -> str | None:
        found = self._git.references.get(name)
        return None if found is None else str(found.target)

    def set_ref(self, name: str, commit: str | None) -> None:
        if commit:
            self.objects.flush()
            self._git.references.create(name, commit, force=True)
        elif name in self._git.references:
            self._git.references.delete(name)

    def staged(self, paths: Iterable[str]) -> dict[str, Node | None]:
        """The files under these paths that the index has otherwise than HEAD."""
        head = self.head()
        options = ["--cached", "--relative", "--no-renames", "--ita-invisible-in-index", "-z"]
        tree = head.tree if head else node_of({}).id  # Git knows the empty tree by heart.
        output = ask_git(self.place.root, "diff-index", *options, tree, "--", *paths)
        fields = decode(output).split("\0")[:-1]
        found: dict[str, Node | None] = {}
        for status, path in zip(fields[::2], fields[1::2], strict=True):
            _, mode, _, id, _ = status.split()
            found[path] = Node(int(mode, 8), id) if int(mode, 8) else None
        return found

    def as_added(self, path: str, node: Node) -> Node:
        """A file as `git add` would store it: through the user's line ends and filters."""
        data = self.objects.read_file(node).data
        id = ask_git(self.place.root, "hash-object", "-w", "--stdin", f"--path={path}", given=data)
        return Node(node.mode, id.decode().strip() or node.id)

    def commit_hooks(self) -> list[str]:
        """The hooks that `git commit` would run first."""
        folder = self.config.path("core.hookspath", f"{common_dir(self.place)}/hooks")
        return [it for it in ("pre-commit", "commit-msg") if os.access(f"{folder}/{it}", os.X_OK)]

    def tree_with(self, head: Commit | None, changes: Mapping[str, Node | None]) -> str:
        changes = {self._prefix + path: node for path, node in changes.items()}
        return self.objects.graft(head.tree if head else None, changes) or self.objects.put({}).id

    def commit(
        self, changes: Mapping[str, Node | None], staged: Mapping[str, Node | None], message: str
    ) -> None:
        """Commit these paths alone, and leave whatever else is staged as it is."""
        with self._index_lock() as index_path:
            head = self.head()
            tree = self.tree_with(head, changes)
            self.objects.flush()
            new_index = self._index_with(index_path, {**changes, **staged})
            if head is None or tree != head.tree:
                self._advance_head(tree, head, message)
            os.replace(new_index, index_path)

    def clear_our_locks(self) -> None:
        """Remove git's lock files that a killed command of this library left, and no others."""
        locks = [
            os.path.join(folder, name)
            for top in (common_dir(self.place), f"{self.place.state}/snapshots.git")
            for folder, _, names in os.walk(f"{top}/refs/skillman")
            for name in names
            if name.endswith(".lock")
        ]
        with suppress(FileNotFoundError):
            if read_bytes(f"{self._git_dir}/index.lock") == self._lock_mark:
                branch = self._git.references["HEAD"].target
                locks += [f"{common_dir(self.place)}/{branch}.lock", f"{self._git_dir}/HEAD.lock"]
                locks += [f"{self._git_dir}/index.lock"]
        for lock in [*locks, f"{self.place.state}/index.lock"]:
            with suppress(FileNotFoundError):
                os.unlink(lock)

    @contextmanager
    def _index_lock(self) -> Iterator[str]:
        """Git's own lock, made whole in one step with our mark, so that recovery knows it."""
        lock, mark = f"{self._git_dir}/index.lock", f"{self.place.state}/index.mark"
        with open(mark, "wb") as file:
            file.write(self._lock_mark)
        deadline = time.monotonic() + _INDEX_WAIT_SECONDS
        while not _create_exclusively(mark, lock):
            if time.monotonic() > deadline:
                raise BusyError(
                    f"The repository is busy: {lock} exists.",
                    "Try again when git has finished. If no git is running, delete that file.",
                )
            time.sleep(0.05)
        try:
            yield f"{self._git_dir}/index"
        finally:
            os.unlink(lock)

    def _index_with(self, current: str, changes: Mapping[str, Node | None]) -> str:
        import pygit2

        path = f"{self.place.state}/index"
        with suppress(FileNotFoundError):
            os.unlink(path)
        with suppress(FileNotFoundError):
            # Git compares the index's time with its entries' to catch edits within one tick.
            shutil.copy2(current, path)
        try:
            index = pygit2.Index(path)
        except (pygit2.GitError, OSError):
            # libgit2 reads neither a split nor a sparse index. Git makes a plain one of the copy.
            plain = ["-c", "index.sparse=false", "-c", "core.splitIndex=false", "update-index"]
            options = ["--no-split-index", "--force-write-index"]
            ask_git(self.place.root, *plain, *options, variables={"GIT_INDEX_FILE": path})
            index = pygit2.Index(path)
        for name, node in sorted((self._prefix + inner, it) for inner, it in changes.items()):
            index.remove_directory(name)
            if name in index:
                index.remove(name)
            files = {name: node} if node else {}
            if node and node.mode == FOLDER:
                files = self.objects.listing(node, f"{name}/")
            for file, (mode, id) in files.items():
                index.add(pygit2.IndexEntry(file, pygit2.Oid(hex=id), pygit2.enums.FileMode(mode)))
        index.write()
        return path

    def _advance_head(self, tree: str, head: Commit | None, message: str) -> str:
        author, committer = self._signature("AUTHOR"), self._signature("COMMITTER")
        parents = [head.id] if head else []
        if not self.config.flag("commit.gpgsign", False):
            return str(self._git.create_commit("HEAD", author, committer, message, tree, parents))
        people = {
            f"GIT_{role}_{field.upper()}": getattr(person, field)
            for role, person in (("AUTHOR", author), ("COMMITTER", committer))
            for field in ("name", "email")
        }
        arguments = ["commit-tree", "-S", "-m", message, *(f"-p{id}" for id in parents), tree]
        try:
            commit = run_git(self._git_dir, *arguments, variables=people).strip()
        except GitError as error:
            hint = "Mend the signing set-up that commit.gpgsign asks for, or use --no-commit."
            raise SkillmanError(f"The commit could not be signed: {error}", hint) from None
        run_git(
            self._git_dir, "update-ref", "HEAD", commit, head.id if head else "", variables=people
        )
        return commit

    def _signature(self, role: str) -> "pygit2.Signature":
        import pygit2

        def field(name: str, default: str) -> str:
            return (
                os.environ.get(f"GIT_{role}_{name.upper()}")
                or self.config.get(f"{role.lower()}.{name}")
                or self.config.get(f"user.{name}")
                or default
            )

        email = field("email", os.environ.get("EMAIL") or "skillman@localhost")
        return pygit2.Signature(field("name", "skillman"), email)


def _commit(commit: "pygit2.Commit") -> Commit:
    parents = [str(id) for id in commit.parent_ids]
    return Commit(str(commit.id), str(commit.tree_id), parents, commit.message, commit.commit_time)


def _create_exclusively(source: str, target: str) -> bool:
    try:
        try:
            os.link(source, target)
        except PermissionError:  # The file system has no hard links.
            with open(target, "xb") as file:
                file.write(read_bytes(source))
    except FileExistsError:
        return False
    return True
