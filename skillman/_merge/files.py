"""Merge one text file: by line, then by each finer rule on what is left.

Most merges need no finer rule, so the rules are imported only when a line merge has stopped.
"""

from collections.abc import Callable
from typing import Protocol

from skillman._merge import saving, validity
from skillman._merge.conflicts import render
from skillman._merge.lines import merge_lines, one_conflict
from skillman._merge.values import (
    Piece,
    Resolution,
    Resolver,
    TextMerge,
    ask,
    pick,
    plain,
    settled,
    text_of,
)
from skillman._skill.text.frontmatter import Document, split

_MARKDOWN = ("md", "markdown", "mdx", "mdc")


class Follower(Protocol):
    """Knows that ours is a fork and theirs its upstream, and revises a Markdown file's pieces."""

    def frontmatter(self, pieces: list[Piece]) -> list[Piece]: ...

    def body(
        self, path: str, pieces: list[Piece], base: str, ours: str, theirs: str
    ) -> list[Piece]: ...


def is_markdown(path: str) -> bool:
    return _suffix(path) in _MARKDOWN


def merge_text(
    path: str,
    base: bytes,
    ours: bytes,
    theirs: bytes,
    *,
    line_only: bool = False,
    resolver: Resolver | None = None,
    labels: tuple[str, str, str] = ("ours", "base", "theirs"),
    marker_size: int = 7,
    follower: Follower | None = None,
) -> TextMerge:
    """Merge three versions of the file at `path`, whose name says what kind of text it is."""
    if (data := pick(base, ours, theirs)) is not None:
        return TextMerge(data, ())
    saved = [saving.read(data) for data in (base, ours, theirs)]
    texts = saved[0].text, saved[1].text, saved[2].text
    if (text := pick(*texts)) is not None:
        pieces: list[Piece] = [plain(text)]
    elif is_markdown(path):
        was, mine, other = map(split, texts)
        pieces = _merge_head(was, mine, other, line_only, resolver, follower)
        body = _merge_body(was.body, mine.body, other.body, line_only)
        if follower:
            body = follower.body(path, body, base=was.body, ours=mine.body, theirs=other.body)
        pieces += _resolve(body, resolver)
    elif read := validity.reader_for(_suffix(path)):
        pieces = _resolve_soundly(
            merge_lines(*texts),
            texts,
            lambda merged: validity.is_sound(read, merged, *texts[1:]),
            resolver,
        )
    else:
        pieces = _resolve(merge_lines(*texts), resolver)
    text, hunks = render(pieces, labels, marker_size)
    return TextMerge(saving.write(text, *saved), hunks)


def is_sound(path: str, merged: bytes, ours: bytes, theirs: bytes) -> bool:
    """Return whether a merged file still parses as both sides did, with no key twice."""
    texts = [saving.read(data).text for data in (merged, ours, theirs)]
    if is_markdown(path):
        heads = [split(text) for text in texts]
        if not heads[0].head:
            return not (heads[1].head and heads[2].head)
        return validity.is_sound_frontmatter(*(head.frontmatter for head in heads))
    read = validity.reader_for(_suffix(path))
    return not read or validity.is_sound(read, *texts)


def _suffix(path: str) -> str:
    return path.rpartition(".")[2].lower() if "." in path else ""


def _merge_head(
    base: Document,
    ours: Document,
    theirs: Document,
    line_only: bool,
    resolver: Resolver | None,
    follower: Follower | None,
) -> list[Piece]:
    """Merge the frontmatter and its `---` lines: by line, and by key if that does not do."""
    if (head := pick(base.head, ours.head, theirs.head)) is not None:
        return [plain(head)]
    if not ours.head or not theirs.head:
        return _resolve(one_conflict(base.head, ours.head, theirs.head), resolver)

    def sound(merged: str) -> bool:
        return validity.is_sound_frontmatter(merged, ours.frontmatter, theirs.frontmatter)

    texts = base.frontmatter, ours.frontmatter, theirs.frontmatter
    pieces = merge_lines(*texts)
    if not line_only and not (settled(pieces) and sound(text_of(pieces))):
        from skillman._merge.yaml.keys import merge_keys

        pieces = merge_keys(*texts) or pieces
        if settled(pieces):
            pieces = [Resolution(text_of(pieces), "frontmatter")]
    # Whichever side a person takes at each marker, no key may be left there twice.
    if not settled(pieces) and not (sound(text_of(pieces)) and sound(text_of(pieces, "theirs"))):
        pieces = one_conflict(*texts)
    if follower:
        pieces = follower.frontmatter(pieces)
    opening = pick(base.opening, ours.opening, theirs.opening) or ours.opening
    closing = pick(base.closing, ours.closing, theirs.closing) or ours.closing
    return [plain(opening), *_resolve_soundly(pieces, texts, sound, resolver), plain(closing)]


def _merge_body(base: str, ours: str, theirs: str, line_only: bool) -> list[Piece]:
    """Merge by line, and by the Markdown rules if that conflicts or a lead-in has changed."""
    pieces = merge_lines(base, ours, theirs)
    if not line_only and (not settled(pieces) or _changes_a_lead_in(base, ours, theirs)):
        from skillman._merge.markdown.body import merge_body

        return merge_body(base, ours, theirs)
    return pieces


def _changes_a_lead_in(base: str, ours: str, theirs: str) -> bool:
    """Return whether both sides edited, and a line that ends in a colon has come or gone."""
    if base in (ours, theirs):
        return False
    was, mine, other = (set(text.split("\n")) for text in (base, ours, theirs))
    changed = (was ^ mine) | (was ^ other)
    return any(line.rstrip("*_ ").endswith((":", "：")) for line in changed)


def _resolve(pieces: list[Piece], resolver: Resolver | None) -> list[Piece]:
    return [ask(resolver, piece) for piece in pieces]


def _resolve_soundly(
    pieces: list[Piece],
    texts: tuple[str, str, str],
    sound: Callable[[str], bool],
    resolver: Resolver | None,
) -> list[Piece]:
    """Put each conflict to the resolver, and check the result with `sound`.

    If the pieces add up to something unsound, all that differs becomes one conflict. If the answer
    to that is unsound too, the conflict is left open.
    """
    whole = one_conflict(*texts)
    attempts = [pieces] if pieces == whole else [pieces, whole]
    for attempt in attempts:
        answered = _resolve(attempt, resolver)
        if not settled(answered) or sound(text_of(answered)):
            return answered
    return whole
