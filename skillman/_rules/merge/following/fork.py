"""The merge of upstream into a fork: the symmetric one, and then what knowing the sides allows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from skillman._rules.merge import saving
from skillman._rules.merge.following.blocks import last_title
from skillman._rules.merge.following.body import PLACED, Declinable, Finding, follow_body
from skillman._rules.merge.following.head import follow_head, may_be_remembered
from skillman._rules.merge.following.moves import follow_moves, prose
from skillman._rules.merge.following.overrides import carried, spots
from skillman._rules.merge.markdown.numbering import Numbering
from skillman._rules.merge.markdown.units import joined, units_of
from skillman._rules.merge.renames import renamed_files
from skillman._rules.merge.trees import Strategy, TreeMerge, merge_trees
from skillman._rules.merge.values import (
    DECLINED,
    DELETED_FILE,
    KEPT,
    Conflict,
    Move,
    Override,
    Piece,
    Resolution,
    text_of,
)
from skillman._rules.text.frontmatter import split
from skillman._rules.tree import Tree, saved_like


class ForkMerge(NamedTuple):
    """`earlier` are the overrides that it began with, and `declined` what it left out unasked.

    Each of `asked` becomes an override if the fork's side of it is kept.
    """

    merge: TreeMerge
    earlier: list[Override]
    declined: list[Override]
    asked: list[Override]
    moves: list[Move]


def merge_into_fork(
    base: Tree, fork: Tree, upstream: Tree, overrides: Sequence[Override], strategy: Strategy
) -> ForkMerge:
    renames = renamed_files(base, upstream)
    earlier = list(carried(standing := spots(overrides, base, fork), base, upstream, renames))
    if strategy.line_only or strategy.symmetric:
        return ForkMerge(merge_trees(base, fork, upstream, strategy), earlier, [], [], [])
    known = [it._replace(path=renames.get(it.path, it.path)) for it, _, _ in standing]

    def merged(base: Tree, fork: Tree, theirs: Tree, moves: list[Move], how: Strategy) -> ForkMerge:
        # An override goes with its passage, which is known by its text.
        elsewhere = [it._replace(path=to) for to in {move.path for move in moves} for it in known]
        follower = _Follower(known + elsewhere, may_decline=how.side != "theirs")
        merge = merge_trees(base, fork, theirs, how, follower)
        asked = [*follower.asked, *_rival_files(base, fork, theirs)]
        return ForkMerge(merge, earlier, follower.declined, asked, moves + follower.moves)

    moved = _, _, with_edits, moves = follow_moves(base, fork, upstream, renames)
    if moves and _endangers_an_edit(merged(*moved, Strategy()), upstream, with_edits):
        moved = base, fork, upstream, []
    return merged(*moved, strategy)


def _endangers_an_edit(trial: ForkMerge, upstream: Tree, with_edits: Tree) -> bool:
    """Whether an edit was moved into upstream's side of a question, where "ours" would drop it."""

    def lines(tree: Tree, path: str) -> set[str]:
        return {*saving.read(tree[path].data).text.split("\n")}

    return any(
        {*it.upstream.split("\n")} & (lines(with_edits, it.path) - lines(upstream, it.path))
        for it in trial.asked + trial.declined
        if upstream.get(it.path) != with_edits.get(it.path)
    )


def _rival_files(base: Tree, fork: Tree, upstream: Tree) -> Iterator[Override]:
    """Where both sides added a Markdown file, the passage in question is all of its text."""
    for path in sorted({*prose(fork)} & {*prose(upstream)} - base.keys()):
        mine, other = (saving.read(side[path].data).text for side in (fork, upstream))
        if mine != other:
            yield Override(path, mine, other)


def renumbered(tree: Tree, paths: Iterable[str], fork: Tree, upstream: Tree) -> Tree:
    """The tree with its lists counting up again, after answers have put items in or out."""
    result = dict(tree)
    for path in {*paths} & tree.keys() & fork.keys() & upstream.keys():
        merged, *sides = (split(saving.read(it[path].data).text) for it in (tree, fork, upstream))
        units = units_of(merged.body)
        numbering = Numbering(units, [], *(units_of(side.body) for side in sides))
        changes = {
            at: it for run in numbering.lists for at, it in (numbering.changes(run) or {}).items()
        }
        if changes:
            body = joined(changes.get(at, unit) for at, unit in enumerate(units))
            result[path] = tree[path]._replace(data=saved_like(tree[path].data, merged.head + body))
    return result


class _Follower:
    def __init__(self, overrides: list[Override], *, may_decline: bool) -> None:
        self._overrides = overrides
        self._may_decline = may_decline
        self.declined: list[Override] = []
        self.asked: list[Override] = []
        self.moves: list[Move] = []

    def head(self, path: str, pieces: list[Piece]) -> list[Piece]:
        return list(self._noted(path, follow_head(pieces, self._of(path))))

    def body(self, path: str, pieces: list[Piece]) -> list[Piece]:
        found = list(self._noted(path, follow_body(pieces, self._of(path))))
        for at, piece in enumerate(found):
            if isinstance(piece, Resolution) and piece.rule == PLACED:
                self.moves.append(Move(path, last_title(text_of(found[:at]))))
        return found

    def stays_deleted(self, path: str) -> bool:
        self.declined += [Override(path, "", "", DELETED_FILE)] * self._may_decline
        return self._may_decline

    def stays(self, path: str, base: bytes, ours: bytes) -> bool:
        """Only if the fork has already turned down all that upstream had there."""
        was, mine = saving.read(base).text, saving.read(ours).text
        if stays := self._may_decline and any(
            it.upstream.strip() == was.strip() for it in self._of(path)
        ):
            self.declined.append(Override(path, mine, ""))
        return stays

    def _of(self, path: str) -> list[Override]:
        return [override for override in self._overrides if override.path == path]

    def _noted(self, path: str, findings: Iterable[Finding]) -> Iterator[Piece]:
        for finding in findings:
            piece = finding.conflict if isinstance(finding, Declinable) else finding
            if isinstance(finding, Declinable) and self._may_decline:
                self.declined.append(self._override(path, finding.conflict, finding.rule))
                piece = Resolution(finding.conflict.ours, DECLINED)
            elif isinstance(piece, Conflict) and may_be_remembered(piece):
                self.asked.append(self._override(path, piece, KEPT))
            yield piece

    def _override(self, path: str, conflict: Conflict, rule: str) -> Override:
        return Override(path, conflict.ours, conflict.theirs, rule, conflict.base)
