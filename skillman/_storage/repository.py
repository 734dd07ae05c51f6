"""The git repository around a library: its commits, index and refs.

pygit2 is imported where it is used. That takes as long as all of a `sync` with nothing to do.
"""

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from tempfile import mkdtemp
from typing import TYPE_CHECKING, NamedTuple

from skillman._errors import BusyError, SkillmanError
from skillman._rules.tree import FOLDER, REGULAR
from skillman._storage.disk import read_bytes
from skillman._storage.git_command import GitError, run_git
from skillman._storage.layout import STORE, Place
from skillman._storage.objects import Node, Objects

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


def scratch_objects(folder: str, place: Place) -> Objects:
    """A store for a dry run: it reads the library's objects, and writes only to `folder`."""
    import pygit2

    scratch = pygit2.init_repository(folder, bare=True)
    if place.git_dir:
        scratch.odb.add_disk_alternate(f"{Repository(place).common_dir}/objects")
    return Objects(lambda: scratch)


class Repository:
    """Paths are relative to the library, which may be a subfolder of the work tree."""

    def __init__(self, place: Place) -> None:
        if place.git_dir is None:
            raise SkillmanError(
                f"{place.root} is not in a git repository.", "Run `skillman init` there."
            )
        self._place = place
        self._prefix = place.prefix
        self._git_dir = place.git_dir
        self._lock_mark = os.fsencode(f"{place.state}\n")
        self.objects = Objects(lambda: self._git)

    @cached_property
    def _git(self) -> "pygit2.Repository":
        import pygit2

        try:
            return pygit2.Repository(self._place.work_tree)
        except pygit2.GitError as error:
            message = f"The git repository at {self._place.work_tree} cannot be opened: {error}."
            raise SkillmanError(message, "See what `git status` says there.") from None

    @property
    def common_dir(self) -> str:
        """The part of git's folder that worktrees share."""
        with suppress(FileNotFoundError):
            shared = os.fsdecode(read_bytes(f"{self._git_dir}/commondir").strip())
            return os.path.realpath(os.path.join(self._git_dir, shared))
        return self._git_dir

    def flag(self, name: str, default: bool) -> bool:
        return self._git.config.get_bool(name) if name in self._git.config else default

    def head(self) -> Commit | None:
        return None if self._git.head_is_unborn else self.commit_at("HEAD")

    def commit_at(self, revision: str) -> Commit | None:
        import pygit2

        try:
            return _commit(self._git.revparse_single(revision).peel(pygit2.Commit))
        except (KeyError, ValueError, pygit2.GitError):
            return None

    def history(self) -> Iterator[Commit]:
        """Newest first."""
        from pygit2.enums import SortMode

        if not self._git.head_is_unborn:
            order = SortMode.TOPOLOGICAL | SortMode.TIME
            yield from map(_commit, self._git.walk(self._git.head.target, order))

    def node_at(self, commit: Commit | None, path: str) -> Node | None:
        return self.objects.at(commit.tree if commit else None, self._prefix + path)

    def ref(self, name: str) -> str | None:
        found = self._git.references.get(name)
        return None if found is None else str(found.target)

    def set_ref(self, name: str, commit: str | None) -> None:
        if commit:
            self._git.references.create(name, commit, force=True)
        elif name in self._git.references:
            self._git.references.delete(name)

    def is_ignored(self, path: str) -> bool:
        return self._git.path_is_ignored(self._prefix + path)

    def tracked_in(self, folder: str) -> set[str]:
        """The names directly in a folder that git tracks, or tracks something under."""
        prefix = f"{self._prefix}{folder}/"
        paths = (entry.path for entry in self._git.index)
        return {path[len(prefix) :].split("/")[0] for path in paths if path.startswith(prefix)}

    def commit(self, changes: Mapping[str, Node | None], message: str) -> str | None:
        """Commit these paths alone, and leave whatever else is staged as it is."""
        changes = {self._prefix + path: self._as_added(path, n) for path, n in changes.items()}
        with self._index_lock() as index_path:
            head = self.head()
            tree = self.objects.graft(head.tree if head else None, changes)
            tree = tree or self.objects.put({}).id
            new_index = self._index_with(index_path, changes)
            commit = None
            if head is None or tree != head.tree:
                commit = self._advance_head(tree, head, message)
            os.replace(new_index, index_path)
        return commit

    def clear_our_locks(self) -> None:
        """Remove git's lock files that a killed command of this library left, and no others."""
        locks = [
            os.path.join(folder, name)
            for folder, _, names in os.walk(f"{self.common_dir}/refs/skillman")
            for name in names
            if name.endswith(".lock")
        ]
        with suppress(FileNotFoundError):
            if read_bytes(f"{self._git_dir}/index.lock") == self._lock_mark:
                branch = self._git.references["HEAD"].target
                locks += [f"{self.common_dir}/{branch}.lock", f"{self._git_dir}/HEAD.lock"]
                locks += [f"{self._git_dir}/index.lock"]
        for lock in [*locks, f"{self._place.state}/index.lock"]:
            with suppress(FileNotFoundError):
                os.unlink(lock)

    def _as_added(self, path: str, node: Node | None) -> Node | None:
        """Outside the store, git may keep a file with other line ends than the work tree's."""
        if node and node.mode == REGULAR and not path.startswith(f"{STORE}/"):
            data = self.objects.read_file(node).data
            if b"\r" in data and data == read_bytes(self._place.absolute(path)):
                return Node(REGULAR, str(self._git.create_blob_fromworkdir(self._prefix + path)))
        return node

    @contextmanager
    def _index_lock(self) -> Iterator[str]:
        """Git's own lock, made whole in one step with our mark, so that recovery knows it."""
        lock, mark = f"{self._git_dir}/index.lock", f"{self._place.state}/index.mark"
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

        path = f"{self._place.state}/index"
        with suppress(FileNotFoundError):
            os.unlink(path)
        with suppress(FileNotFoundError):
            # Git compares the index's time with its entries' to catch edits within one tick.
            shutil.copy2(current, path)
        try:
            index = pygit2.Index(path)
        except (pygit2.GitError, OSError) as error:
            hint = "Use --no-commit, or turn off git's split or sparse index."
            raise SkillmanError(f"Git's index cannot be read: {error}.", hint) from None
        for name, node in sorted(changes.items()):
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
        if not self.flag("commit.gpgsign", False):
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
            configured = [*self._git.config.get_multivar(f"user.{name}")][-1:] or [None]
            return os.environ.get(f"GIT_{role}_{name.upper()}") or configured[0] or default

        return pygit2.Signature(field("name", "skillman"), field("email", "skillman@localhost"))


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
