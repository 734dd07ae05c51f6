"""A person's own text that was there and is not any more, which no comparison with a base shows."""

import shlex
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from skillman._merge.lines import counterparts
from skillman._skill.hollowing import phrases_of
from skillman._skill.notice import Notice, a_few
from skillman._skill.text.cues import word_set
from skillman._skill.text.words import shingles, words
from skillman._skill.tree import File, Tree, changed_paths, text_of

_FEWEST_WORDS = 3
# Shares of a file. In a skill that is all one's own, dropping a line or two is ordinary editing.
_MUCH, _AN_ENDING = 1 / 3, 1 / 10
_MOST_NAMED, _MOST_CHARACTERS = 3, 50


def vanished_warnings(
    before: Tree, after: Tree, old_base: Tree, base: Tree, revision: str
) -> list[Notice]:
    """Return a warning for each file that has lost a person's own text, or was cut short.

    `before` is the skill at `revision`, and `after` the skill now. The bases are upstream's text
    then and now, and empty if there is none. Text that was reworded or moved is not lost.
    """
    shipped, still_shipped = _all_lines(old_base), _all_lines(base)
    present_phrases, present_lines = cache(lambda: phrases_of(after)), _all_lines(after)
    notices = []
    for path in sorted(before.keys() & changed_paths(before, after)):
        old, new = (text_of(tree.get(path, File(b""))) for tree in (before, after))
        is_cut = path in after and old.startswith(new.rstrip())
        gone = [
            line
            for line in _not_reworded(_lines(old), _lines(new))
            if line not in present_lines
            and (line not in shipped or (is_cut and line in still_shipped))
            and not _is_mostly_in(line, present_phrases())
        ]
        words_lost, size = len(words(" ".join(gone))), len(words(old))
        is_cut = is_cut and words_lost >= _AN_ENDING * size
        titles = [
            line.strip("# ") for line in gone if line.startswith("#") and path.endswith(".md")
        ]
        is_own = any(line not in shipped for line in gone)
        # In a fork any own text counts. Elsewhere it takes a heading, or much of the file.
        is_notable = old_base or titles or words_lost >= _MUCH * size
        if words_lost >= _FEWEST_WORDS and (is_cut or (is_own and is_notable)):
            if path not in after:
                what = "is gone, with your own text"
            elif is_cut:
                what = "was cut short, and has lost"
            else:
                what = "has lost your own text"
            message = (
                f"{path} {what} since {revision}: {_named(titles or gone)} ({words_lost} words)"
            )
            hint = f"`git diff {shlex.quote(revision)}` shows it."
            if revision == "HEAD":
                hint += " If it was meant, commit it."
            notices.append(Notice("warning", "lost", message, path=path, hint=hint))
    return notices


def _not_reworded(old: list[str], new: list[str]) -> Iterator[str]:
    """Yield each removed line of whose words the text in its place has less than half."""
    pairs = [(-1, -1), *counterparts(old, new).items(), (len(old), len(new))]
    for (start, new_start), (stop, new_stop) in pairwise(pairs):
        instead = word_set(" ".join(new[new_start + 1 : new_stop]))
        for line in old[start + 1 : stop]:
            is_retitled = line.startswith("#") and stop - start == new_stop - new_start
            own = word_set(line)
            if not is_retitled and len(own & instead) * 2 < len(own):
                yield line


def _is_mostly_in(line: str, phrases: set[tuple[str, ...]]) -> bool:
    own = shingles(words(line))
    return len(own & phrases) * 2 > len(own)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.removeprefix("\ufeff").split("\n") if line.strip()]


def _all_lines(tree: Tree) -> set[str]:
    return {line for file in tree.values() for line in _lines(text_of(file))}


def _named(texts: list[str]) -> str:
    """Return the beginnings of the first few texts, for a message."""
    short = [
        text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…" for text in texts
    ]
    return a_few(list(map(repr, short)), _MOST_NAMED)
