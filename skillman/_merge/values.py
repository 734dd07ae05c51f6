"""What a merge is made of, and what it returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

Side = Literal["ours", "theirs"]

T = TypeVar("T")

CONFLICT = "conflict"

# The two rules by which a change of the fork gives way to upstream's.
REFORMATTED = "reformatted"
VERSION = "version"


@dataclass(frozen=True)
class Conflict:
    """Three versions of one place: whole lines, with LF line ends.

    The other fields help whoever answers: the heading above it, the subjects of the commits that
    made `theirs`, and the `gap` that the two sides need between them.
    """

    base: str
    ours: str
    theirs: str
    section: str = field(default="", compare=False, kw_only=True)
    commits: tuple[str, ...] = field(default=(), compare=False, kw_only=True)
    gap: str = field(default="", compare=False, kw_only=True)

    @property
    def both(self) -> str:
        return self.gap.join(text for text in (self.ours, self.theirs) if text)


@dataclass(frozen=True)
class Resolution:
    """Settled text, and who settled it. Text that a line merge settles has no rule."""

    text: str
    rule: str


Answer = Resolution | None

Resolver = Callable[[Conflict], Answer]
"""Asked, in order, about each conflict that no rule settled. None leaves it a conflict."""

Piece = Resolution | Conflict


@dataclass(frozen=True)
class Hunk:
    """A place that a line merge does not settle. `line` is in the result, and counts from 1."""

    line: int
    rule: str


@dataclass(frozen=True)
class TextMerge:
    """`data` has markers, with the base shown, at each hunk whose rule is "conflict"."""

    data: bytes
    hunks: tuple[Hunk, ...]

    @property
    def clean(self) -> bool:
        return all(hunk.rule != CONFLICT for hunk in self.hunks)


def prefer(side: Side) -> Resolver:
    """A resolver that gives every conflict to one side."""
    return lambda conflict: Resolution(getattr(conflict, side), side)


def pick(base: T, ours: T, theirs: T) -> T | None:
    """The three-way merge of a value that has no parts. None where both sides changed it."""
    if ours in (base, theirs):
        return theirs
    return ours if theirs == base else None


def plain(text: str) -> Resolution:
    return Resolution(text, "")


def ask(resolver: Resolver | None, piece: Piece) -> Piece:
    """Return a conflict as the resolver settles it, in whole lines. Any other piece stays."""
    answer = resolver(piece) if resolver and isinstance(piece, Conflict) else None
    if answer is None:
        return piece
    text = answer.text.replace("\r\n", "\n")
    if text and not text.endswith("\n"):
        text += "\n"
    return Resolution(text, answer.rule)


def text_of(pieces: Iterable[Piece], side: Side | Literal["base"] = "ours") -> str:
    """The text as it reads with every conflict given to one side."""
    return "".join(
        piece.text if isinstance(piece, Resolution) else getattr(piece, side) for piece in pieces
    )


def settled(pieces: Iterable[Piece]) -> bool:
    return all(isinstance(piece, Resolution) for piece in pieces)


@dataclass(frozen=True)
class FileMerge:
    """One line of a merge's report.

    `action` is `added`, `updated`, `deleted` or `renamed` for upstream's change, `kept` for the
    fork's, `same`, `merged`, `ours` or `theirs` for a decided conflict, or `conflict`.
    """

    path: str
    action: str
    detail: str = ""
    hunks: tuple[Hunk, ...] = ()


class Concession(NamedTuple):
    """A file in which a change of the fork gave way to upstream's, and by which rule."""

    path: str
    rule: str


class Move(NamedTuple):
    """Where an edit of the fork now is."""

    path: str
    section: str
