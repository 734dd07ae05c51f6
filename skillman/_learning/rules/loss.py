"""The loss check: whether a rewrite has every statement of its input, word for word.

Comparing words only decides whether a rewrite that fails is shown to a person. See docs/tidying.md.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from textwrap import dedent, shorten
from typing import Literal, NamedTuple

from skillman._learning.rules.wording import exchanged, levelled_meaning, opposite
from skillman._skill.hollowing import new_elisions
from skillman._skill.text.meaning import Meaning, governs, plain
from skillman._skill.text.statements import Statement, statements
from skillman._skill.tree import LINK, File, Tree, decode, is_text, with_lf

_SOME = 0.5
_LONGEST_LABEL = 5
_MOST_CANDIDATES = 20

Kind = Literal["statement", "heading", "order", "file", "elision", "addition"]
_WORDING: dict[Kind, str] = {
    "statement": "would be lost",
    "heading": "would no longer stand under its heading",
    "order": "would come before the step that it follows",
    "file": "would be lost",
    "elision": "stands in for text that was left out",
    "addition": "is not in the original",
}


class Loss(NamedTuple):
    """One reason not to apply a rewrite. `str()` of it is a line for a report, or for the model.

    `near` is a statement of the other side that may say the same, which only a person can tell.
    """

    kind: Kind
    text: str
    path: str = ""
    line: int | None = None
    near: str = ""

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}: " if self.path and self.line else ""
        unless = ""
        if self.near and self.kind != "heading":
            unless = f", unless {_quoted(self.near)} says the same"
        return f"{place}{_quoted(self.text)} {_WORDING[self.kind]}{unless}"


def only_reworded(losses: Iterable[Loss]) -> bool:
    """Whether a rewrite is worth proposing, though it cannot be shown to lose nothing."""
    return all(loss.near for loss in losses)


def text_losses(before: str, after: str) -> list[Loss]:
    """What `after` lacks of `before`. Either may be a fragment, and `after` may say more."""
    losses = [Loss("elision", phrase, "", line) for line, phrase in new_elisions(before, after)]
    if _in_order(_lines(before), _lines(after)):
        return losses
    # A fragment does not show the heading that it stands under.
    old, new = (
        _Side([("", found._replace(scope="", headings=())) for found in statements(dedent(text))])
        for text in (before, after)
    )
    return losses + list(_lost(old, new))


def file_losses(inputs: Sequence[Tree], output: Tree) -> list[Loss]:
    """Why `output` cannot replace all of `inputs`: what it loses, and what it makes up.

    Statements may move between Markdown files. Every other file must be there byte for byte.
    Frontmatter is the caller's to compare.
    """
    files = [(path, file) for tree in inputs for path, file in sorted(tree.items())]
    losses = [
        Loss("file", path)
        for path, file in files
        if path not in output or not (is_prose(path, file) or _same(file, output[path]))
    ]
    known = {path for path, _ in files}
    losses += [Loss("addition", path) for path in output if path not in known]
    before, after = _texts(files), _texts(sorted(output.items()))
    everything = "\n".join(text for _, text in before)
    losses += [
        Loss("elision", phrase, path, line)
        for path, text in after
        for line, phrase in new_elisions(everything, text)
    ]
    old, new = (
        _Side([(path, found) for path, text in texts for found in statements(text)])
        for texts in (before, after)
    )
    return list(dict.fromkeys([*losses, *_lost(old, new), *_made_up(old, new)]))


def is_prose(path: str, file: File) -> bool:
    """Whether a file is Markdown, which alone may be reworded."""
    markdown = path.lower().endswith((".md", ".markdown", ".mdc"))
    return markdown and file.mode != LINK and is_text(file.data)


class _Entry:
    def __init__(self, position: int, path: str, statement: Statement) -> None:
        self.position = position
        self.path = path
        self.statement = statement
        self.is_code = statement.kind == "code"
        text = "\n".join(_lines(dedent(statement.text))) if self.is_code else plain(statement.text)
        self.key = (self.is_code, text, statement.scope)
        self.headings = [plain(title) for title in statement.headings]

    @property
    def line_keys(self) -> list[tuple[bool, str, str]]:
        """The keys that the lines of a paragraph would have as statements of their own."""
        lines = [] if self.is_code else self.statement.text.split("\n")
        return [(False, plain(line), self.statement.scope) for line in lines]

    @cached_property
    def meaning(self) -> Meaning:
        return levelled_meaning(self.statement.text)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(self.key[1].split("\n") if self.is_code else self.meaning.content)

    @property
    def is_label(self) -> bool:
        """A heading that only names a topic, so that regrouping may add or drop it."""
        if self.statement.kind != "heading" or governs(self.statement.text):
            return False
        said = self.meaning
        return len(said.content) <= _LONGEST_LABEL and not (said.literals or said.numbers)

    def loss(self, kind: Kind, near: Iterable["_Entry"] = ()) -> Loss:
        text = next((other.statement.text for other in near), "")
        return Loss(kind, self.statement.text, self.path, self.statement.line, text)


class _Side:
    """The statements before or after a rewrite, found by their text or by their words."""

    def __init__(self, found: list[tuple[str, Statement]]) -> None:
        self.entries = [_Entry(position, *pair) for position, pair in enumerate(found)]
        self.exact: dict[tuple[bool, str, str], list[_Entry]] = defaultdict(list)
        for entry in self.entries:
            self.exact[entry.key].append(entry)

    @cached_property
    def _holders(self) -> dict[str, list[_Entry]]:
        holders = defaultdict(list)
        for entry in self.entries:
            for term in entry.terms:
                holders[term].append(entry)
        return holders

    def like(self, entry: _Entry) -> list[_Entry]:
        shared = Counter(
            other
            for term in sorted(entry.terms)
            for other in self._holders.get(term, ())
            if other.is_code == entry.is_code and other.statement.scope == entry.statement.scope
        )
        return [other for other, _ in shared.most_common(_MOST_CANDIDATES)]


def _lost(old: _Side, new: _Side) -> Iterator[Loss]:
    """Find the statements that are not there word for word, and under their own headings."""
    places: dict[tuple[str, int], list[int]] = {}
    # A heading may go when another of the input takes its place, but a new one may reword it.
    new_labels = [entry for entry in new.entries if entry.is_label and entry.key not in old.exact]
    for entry in old.entries:
        heirs = new.exact.get(entry.key) or _heirs_by_line(entry, new)
        if not heirs:
            if not entry.is_label:
                yield entry.loss("statement", _rewordings(entry, new))
            elif new_labels:
                yield entry.loss("statement", new_labels)
            continue
        if not any(set(entry.headings) <= set(heir.headings) for heir in heirs):
            yield entry.loss("heading", heirs)
        positions = [heir.position for heir in heirs]
        if max(positions) < min(places.get((entry.path, entry.statement.follows or 0), [0])):
            yield entry.loss("order")
        places.setdefault((entry.path, entry.statement.line), []).extend(positions)


def _heirs_by_line(entry: _Entry, side: _Side) -> list[_Entry]:
    """Find a paragraph of bare lines whose lines have each become the item of a list."""
    if entry.is_code or "\n" not in entry.statement.text:
        return []
    heirs = [side.exact.get(key, []) for key in entry.line_keys]
    return heirs[0] if all(heirs) else []


def _rewordings(entry: _Entry, side: _Side) -> Iterator[_Entry]:
    """Find the statements that may say the same as this one, for a person to compare.

    They have half of its words, and nothing that is known to say otherwise.
    """
    for other in side.like(entry):
        if entry.is_code:
            shorter, longer = sorted((entry.key[1], other.key[1]), key=len)
            if _in_order(shorter.split("\n"), longer.split("\n")):
                yield other
            continue
        said, kept = entry.meaning, other.meaning
        texts = entry.statement.text, other.statement.text
        wanted = {word for word in entry.terms if not word.isdigit()}
        if (
            len(wanted & other.terms) >= _SOME * len(wanted)
            and (other.statement.kind == "heading") == (entry.statement.kind == "heading")
            and said.literals <= kept.literals
            and _in_order(said.numbers, kept.numbers)
            and bool(said.negations) == bool(kept.negations)
            and not (exchanged(*texts) or opposite(*texts))
        ):
            yield other


def _made_up(old: _Side, new: _Side) -> Iterator[Loss]:
    """Find the statements that were not there word for word. A heading may name a topic."""
    lines = {key for entry in old.entries for key in entry.line_keys}
    for entry in new.entries:
        if entry.key in old.exact or entry.key in lines or entry.is_label:
            continue
        joined = (source for source in old.like(entry) if entry in _rewordings(source, new))
        yield entry.loss("addition", chain(_rewordings(entry, old), joined))


def _in_order(wanted: Iterable[str], among: Iterable[str]) -> bool:
    remaining = iter(among)
    return all(item in remaining for item in wanted)


def _quoted(text: str) -> str:
    return repr(shorten(text, 200) or text[:200])


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _texts(files: Iterable[tuple[str, File]]) -> list[tuple[str, str]]:
    return [(path, decode(with_lf(file.data))) for path, file in files if is_prose(path, file)]


def _same(one: File, other: File) -> bool:
    return one.mode == other.mode and with_lf(one.data) == with_lf(other.data)
