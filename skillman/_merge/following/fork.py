"""The merge of upstream into a fork.

Unless a person answers, it keeps every change of both sides, under the headings where it was
written. The fork gives way only in formatting and in the skill's own version or date.
"""

from collections.abc import Iterable
from typing import NamedTuple

from skillman._merge import saving
from skillman._merge.conflicts import render
from skillman._merge.following.blocks import last_title, markdown_paths
from skillman._merge.following.body import PLACED, follow_body
from skillman._merge.following.checks import (
    ask_about_misplaced,
    ask_about_revived,
    removed_and_moved,
)
from skillman._merge.following.frontmatter import follow_frontmatter
from skillman._merge.following.moves import carry_edits
from skillman._merge.markdown.numbering import Numbering
from skillman._merge.markdown.units import joined, units_of
from skillman._merge.trees import LABELS, Strategy, TreeMerge, merge_trees
from skillman._merge.values import (
    CONFLICT,
    REFORMATTED,
    VERSION,
    Concession,
    FileMerge,
    Move,
    Piece,
    Resolution,
    ask,
    plain,
    settled,
    text_of,
)
from skillman._skill.text.frontmatter import Document, split
from skillman._skill.tree import File, Tree, saved_like


class ForkMerge(NamedTuple):
    """A merge, with the places that the fork's edits moved to and those where it gave way."""

    merge: TreeMerge
    moves: list[Move]
    concessions: list[Concession]


def merge_into_fork(base: Tree, fork: Tree, upstream: Tree, strategy: Strategy) -> ForkMerge:
    """Merge upstream's changes since the base into a fork. `strategy` answers the questions."""
    if not strategy.line_only:
        carried = carry_edits(base=base, fork=fork, upstream=upstream)
        if carried.moves:
            # A carried edit counts as upstream's text, so a question around it could drop it.
            trial = _merge(base, carried.fork, carried.upstream, Strategy())
            in_question = {file.path for file in trial.merge.conflicts}
            if not any(move.path in in_question for move in carried.moves):
                result = _merge(base, carried.fork, carried.upstream, strategy)
                return result._replace(moves=carried.moves + result.moves)
    return _merge(base, fork, upstream, strategy)


def _merge(base: Tree, fork: Tree, upstream: Tree, strategy: Strategy) -> ForkMerge:
    """Merge a fork with upstream, and note where its edits moved or gave way."""
    follower = _Follower(base=base, fork=fork, upstream=upstream, line_only=strategy.line_only)
    merge = merge_trees(base, fork, upstream, strategy=strategy, follower=follower)
    _check_unmerged_files(merge, follower=follower, strategy=strategy)
    if not merge.conflicts:
        merge.tree.update(renumbered(merge.tree, follower.reshaped, fork=fork, upstream=upstream))
    concessions = [
        Concession(file.path, hunk.rule)
        for file in merge.files
        for hunk in file.hunks
        if hunk.rule in (REFORMATTED, VERSION)
    ]
    return ForkMerge(merge=merge, moves=follower.moves, concessions=concessions)


class _Follower:
    """The `Follower` of a fork's merge.

    It notes the paths that it has `checked`, and those `reshaped` by more than the symmetric rules.
    """

    def __init__(self, base: Tree, fork: Tree, upstream: Tree, line_only: bool) -> None:
        self._line_only = line_only
        self._removed_by_fork = removed_and_moved(base, remover=fork, mover=upstream)
        self._removed_by_upstream = removed_and_moved(base, remover=upstream, mover=fork)
        self.checked: set[str] = set()
        self.reshaped: set[str] = set()
        self.moves: list[Move] = []

    def frontmatter(self, pieces: list[Piece]) -> list[Piece]:
        return pieces if self._line_only else follow_frontmatter(pieces)

    def body(
        self, path: str, pieces: list[Piece], base: str, ours: str, theirs: str
    ) -> list[Piece]:
        """Apply the rules for forks to a merged Markdown body, and ask about what is in doubt."""
        self.checked.add(path)
        if not settled(pieces) and not self._line_only:
            self.reshaped.add(path)
            pieces = follow_body(pieces)
        pieces = ask_about_misplaced(pieces, base=base, ours=ours, theirs=theirs)
        pieces = self.ask_about_revived(path, pieces)
        for index, piece in enumerate(pieces):
            if isinstance(piece, Resolution) and piece.rule == PLACED:
                self.moves.append(Move(path, last_title(text_of(pieces[:index]))))
        return pieces

    def ask_about_revived(self, path: str, pieces: list[Piece]) -> list[Piece]:
        """Ask about the blocks of a body that one side removed and the other moved there."""
        pieces = ask_about_revived(pieces, side="theirs", removed=self._removed_by_fork)
        pieces = ask_about_revived(pieces, side="ours", removed=self._removed_by_upstream)
        if not settled(pieces):
            self.reshaped.add(path)
        return pieces


def _check_unmerged_files(merge: TreeMerge, follower: _Follower, strategy: Strategy) -> None:
    """Ask about removed text that comes back in a file which only one side changed."""
    unchecked = set(markdown_paths(merge.tree)) - follower.checked
    for index, report in enumerate(merge.files):
        path = report.path
        if path not in unchecked or report.action in ("ours", "theirs", CONFLICT):
            continue
        file = merge.tree[path]
        document = _document(file)
        pieces = follower.ask_about_revived(path, [plain(document.body)])
        if settled(pieces):
            continue
        answered = [ask(strategy.resolver(path), piece) for piece in pieces]
        text, hunks = render([plain(document.head), *answered], labels=LABELS, size=7)
        merge.tree[path] = file._replace(data=saved_like(file.data, text))
        action = "merged" if settled(answered) else CONFLICT
        merge.files[index] = FileMerge(path, action=action, detail=report.detail, hunks=hunks)


def renumbered(tree: Tree, paths: Iterable[str], fork: Tree, upstream: Tree) -> Tree:
    """Return a tree in which the lists of some files count up again, after items came or went."""
    result = dict(tree)
    for path in set(paths).intersection(markdown_paths(tree), fork, upstream):
        file = tree[path]
        document = _document(file)
        units = units_of(document.body)
        ours = units_of(_document(fork[path]).body)
        theirs = units_of(_document(upstream[path]).body)
        numbering = Numbering(units, [], ours, theirs)
        changes = {}
        for items in numbering.lists:
            changes.update(numbering.changes(items) or {})
        if changes:
            body = joined(changes.get(index, unit) for index, unit in enumerate(units))
            result[path] = file._replace(data=saved_like(file.data, document.head + body))
    return result


def _document(file: File) -> Document:
    return split(saving.read(file.data).text)
