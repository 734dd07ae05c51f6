"""The three-way merge of a skill, file by file."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, Protocol

from skillman._merge.files import Follower, merge_text
from skillman._merge.renames import renamed_files
from skillman._merge.values import Answer, Conflict, FileMerge, Resolver, Side, prefer
from skillman._skill.tree import LINK, File, Tree, is_text, with_lf

LABELS = ("fork", "base", "upstream")


class Arbiter(Protocol):
    """Asked about each conflict that no rule settled. None leaves it a conflict."""

    def settle_hunk(self, path: str, conflict: Conflict) -> Answer: ...

    def choose_file(self, path: str, reason: str) -> Side | None: ...


class Strategy(NamedTuple):
    """`side` decides whatever conflicts, or else `arbiter`, which gets paths under `skill`."""

    side: Side | None = None
    line_only: bool = False
    arbiter: Arbiter | None = None
    skill: str = ""

    def resolver(self, path: str) -> Resolver | None:
        if self.side:
            return prefer(self.side)
        return partial(self.arbiter.settle_hunk, f"{self.skill}/{path}") if self.arbiter else None

    def choose(self, path: str, reason: str) -> Side | None:
        if self.side or not self.arbiter:
            return self.side
        return self.arbiter.choose_file(f"{self.skill}/{path}", reason)


class Choice(NamedTuple):
    """A conflict that markers cannot show: the files that each side would have."""

    ours: Tree
    theirs: Tree


class TreeMerge(NamedTuple):
    """`tree` has markers in conflicted text, and nothing yet for an open choice."""

    tree: dict[str, File]
    files: list[FileMerge]
    choices: dict[str, Choice]
    renames: dict[str, str]

    @property
    def conflicts(self) -> list[FileMerge]:
        return [file for file in self.files if file.action == "conflict"]


class _Version(NamedTuple):
    path: str
    file: File


def merge_trees(
    base: Tree,
    ours: Tree,
    theirs: Tree,
    strategy: Strategy | None = None,
    follower: Follower | None = None,
) -> TreeMerge:
    """Merge two versions of a skill three ways, following renamed files.

    A `follower` adds the rules and checks that hold only between a fork and its upstream.
    """
    strategy = strategy or Strategy()
    our_renames, their_renames = renamed_files(base, ours), renamed_files(base, theirs)
    result = TreeMerge({}, [], {}, their_renames)
    # A rename onto a path that the other side also made is two changes, not one.
    followed = [
        {old: new for old, new in mine.items() if new not in other or others.get(old) == new}
        for mine, others, other in [
            (our_renames, their_renames, theirs),
            (their_renames, our_renames, ours),
        ]
    ]
    for old, mine, other in _line_up(base, ours, theirs, *followed):
        _merge_file(result, old, mine, other, strategy, follower)
    _separate_files_from_folders(result, ours, theirs, strategy)
    result.files.sort(key=lambda file: file.path)
    return result


def same_file(first: File | None, second: File | None) -> bool:
    if first is None or second is None:
        return first is second
    return first.mode == second.mode and with_lf(first.data) == with_lf(second.data)


def same_tree(first: Tree, second: Tree) -> bool:
    return first.keys() == second.keys() and all(same_file(first[p], second[p]) for p in first)


def _line_up(
    base: Tree, ours: Tree, theirs: Tree, our_renames: dict[str, str], their_renames: dict[str, str]
) -> Iterator[tuple[_Version | None, _Version | None, _Version | None]]:
    """Yield each file's base, our and their version, under whatever names they have."""

    def version(tree: Tree, path: str) -> _Version | None:
        return _Version(path, tree[path]) if path in tree else None

    for path in sorted({*base, *ours, *theirs} - {*our_renames.values(), *their_renames.values()}):
        yield (
            version(base, path),
            version(ours, our_renames.get(path, path)),
            version(theirs, their_renames.get(path, path)),
        )


def _merge_file(
    result: TreeMerge,
    base: _Version | None,
    ours: _Version | None,
    theirs: _Version | None,
    strategy: Strategy,
    follower: Follower | None,
) -> None:
    """Add one file's merge to the result. A version is None where that side lacks the file."""

    def same(first: _Version | None, second: _Version | None) -> bool:
        if first is None or second is None:
            return first is second
        return first.path == second.path and same_file(first.file, second.file)

    def take(version: _Version | None, action: str, detail: str = "") -> None:
        if version:
            result.tree[version.path] = version.file
        result.files.append(FileMerge(version.path if version else path, action, detail))

    path = next(version.path for version in (ours, theirs, base) if version)
    if base and ours and same(base, ours) and same(base, theirs):
        # Only line ends can differ here. They are the fork's if it chose its own.
        result.tree[path] = theirs.file if theirs and ours == base else ours.file
    elif same(ours, theirs):
        take(ours, "same")
    elif same(base, theirs):
        take(ours, "kept", "" if ours else "deleted in the fork")
    elif same(base, ours):
        if base and theirs and base.path != theirs.path:
            take(theirs, "renamed", f"from {base.path}")
        else:
            take(theirs, "added" if not base else "updated" if theirs else "deleted")
    elif base and ours and theirs:
        _merge_versions(result, base, ours, theirs, strategy, follower)
    else:
        choice = Choice(_as_tree(ours), _as_tree(theirs))
        _choose(result, path, _disagreement(base, ours, theirs), choice, strategy)


def _disagreement(base: _Version | None, ours: _Version | None, theirs: _Version | None) -> str:
    """Say what each side did to a file that both added, or that one of them deleted."""
    kept = ours or theirs
    if base is None or kept is None:
        return "both sides added it"
    change = "renamed" if same_file(base.file, kept.file) else "changed"
    if ours:
        return f"{change} in the fork, deleted upstream"
    return f"deleted in the fork, {change} upstream"


def _merge_versions(
    result: TreeMerge,
    base: _Version,
    ours: _Version,
    theirs: _Version,
    strategy: Strategy,
    follower: Follower | None,
) -> None:
    """Both sides changed the file: its path, its mode and its content each merge three ways."""
    path = theirs.path if ours.path == base.path else ours.path
    mode = theirs.file.mode if ours.file.mode == base.file.mode else ours.file.mode
    detail = f"renamed from {base.path}" if path != base.path else ""
    files = (base.file, ours.file, theirs.file)
    old, mine, other = (file.data for file in files)
    if len({base.path, ours.path, theirs.path}) == 3 and not strategy.side:
        choice = Choice(_as_tree(ours), _as_tree(theirs))
        _choose(result, path, f"upstream renamed {base.path} to {theirs.path}", choice, strategy)
        return
    if len({base.path, ours.path, theirs.path}) == 3 and strategy.side == "theirs":
        path = theirs.path
    if any(file.mode == LINK for file in files):
        reason = "one side made it a link"
    elif old in (mine, other) or mine == other:
        result.tree[path] = File(other if mine == old else mine, mode)
        result.files.append(FileMerge(path, "merged", detail))
        return
    elif all(is_text(file.data) for file in files):
        resolver = strategy.resolver(path)
        merged = merge_text(
            path,
            old,
            mine,
            other,
            line_only=strategy.line_only,
            resolver=resolver,
            labels=LABELS,
            follower=follower,
        )
        result.tree[path] = File(merged.data, mode)
        action = "merged" if merged.clean else "conflict"
        result.files.append(FileMerge(path, action, detail, merged.hunks))
        return
    else:
        reason = "both sides changed a binary file"
    _choose(result, path, reason, Choice({path: ours.file}, {path: theirs.file}), strategy)


def _separate_files_from_folders(
    result: TreeMerge, ours: Tree, theirs: Tree, strategy: Strategy
) -> None:
    """Make a conflict of each path that is a file on one side and a folder on the other."""
    folders = {path[:end] for path in result.tree for end, c in enumerate(path) if c == "/"}
    for clash in sorted(folders & result.tree.keys()):
        inside = {path for path in result.tree if f"{path}/".startswith(f"{clash}/")}
        taken = {path: result.tree.pop(path) for path in inside}
        result.files[:] = [file for file in result.files if file.path not in inside]
        choice = Choice(*({p: taken[p] for p in inside if p in side} for side in (ours, theirs)))
        _choose(result, clash, "a file on one side, a folder on the other", choice, strategy)


def _choose(result: TreeMerge, path: str, reason: str, choice: Choice, strategy: Strategy) -> None:
    if side := strategy.choose(path, reason):
        result.tree.update(getattr(choice, side))
    else:
        result.choices[path] = choice
    result.files.append(FileMerge(path, side or "conflict", reason))


def _as_tree(version: _Version | None) -> Tree:
    return {version.path: version.file} if version else {}
