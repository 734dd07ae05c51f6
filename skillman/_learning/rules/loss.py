"""The loss check: whether a rewrite still says all that its input said. See docs/tidying.md."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from textwrap import dedent, shorten
from typing import Literal, NamedTuple

from skillman._learning.rules.wording import exchanged, levelled_meaning, opposite
from skillman._rules.gate.hollowing import new_elisions
from skillman._rules.text.meaning import Meaning, governs, plain
from skillman._rules.text.statements import Statement, statements
from skillman._rules.tree import LINK, File, Tree, decode, is_text, with_lf

MOST = 0.7
"""The share of its content words that a statement must find in the one that stands for it."""

_MOST_OF_BOTH = 0.6
_SOME = 0.5
_SHORTEST_CLAUSE = 3
_LONGEST_LABEL = 5
_MOST_CANDIDATES = 20

Kind = Literal["statement", "order", "file", "elision", "addition"]
_WORDING: dict[Kind, str] = {
    "statement": "would be lost",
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
        unless = f", unless {_quoted(self.near)} says the same" if self.near else ""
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
        _Side([("", found._replace(scope="")) for found in statements(dedent(text))])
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
    places: dict[tuple[str, int], list[int]] = {}
    for entry in old.entries:
        heirs = _heirs(entry, old, new) or _heirs_by_line(entry, old, new)
        if not heirs:
            if not entry.is_label:
                yield entry.loss("statement", _rewordings(entry, new))
            continue
        positions = [heir.position for heir in heirs]
        if max(positions) < min(places.get((entry.path, entry.statement.follows or 0), [0])):
            yield entry.loss("order")
        places.setdefault((entry.path, entry.statement.line), []).extend(positions)


def _heirs(entry: _Entry, old: _Side, new: _Side) -> list[_Entry]:
    if entry.key in new.exact:
        return new.exact[entry.key]
    return [heir for heir in new.like(entry) if _stands_for(heir, entry, old)]


def _heirs_by_line(entry: _Entry, old: _Side, new: _Side) -> list[_Entry]:
    """Bare lines are one paragraph to Markdown, and may have become the items of a list."""
    if entry.is_code or "\n" not in entry.statement.text:
        return []
    heirs = [
        _heirs(_Entry(0, entry.path, entry.statement._replace(text=line)), old, new)
        for line in entry.statement.text.split("\n")
    ]
    return heirs[0] if all(heirs) else []


def _stands_for(heir: _Entry, entry: _Entry, old: _Side) -> bool:
    if entry.is_code:
        return _in_order(entry.key[1].split("\n"), heir.key[1].split("\n"))
    said, kept = entry.meaning, heir.meaning
    shared = len(entry.terms & heir.terms)
    # A dropped step is not restated by every other sentence that happens to have its words.
    unrelated = heir.key in old.exact and (
        heir.statement.kind != entry.statement.kind
        or shared < _MOST_OF_BOTH * len(entry.terms | heir.terms)
    )
    joined = [
        source for source in _sources(heir, old, entry) if not entry.terms >= set(source.content)
    ]
    added_turns = kept.turns - said.turns
    return (
        shared >= MOST * len(entry.terms)
        and not unrelated
        and said.names <= heir.terms
        and said.literals <= kept.literals
        and _in_order(said.numbers, kept.numbers)
        and said.turns <= kept.turns
        and not any(word in entry.terms or not word for _, word in added_turns)
        and added_turns <= {turn for source in joined for turn in source.turns}
        and 0 <= kept.negations - said.negations <= sum(source.negations for source in joined)
        and not _swaps_or_cuts(said, kept)
        and not exchanged(entry.statement.text, heir.statement.text)
    )


def _rewordings(entry: _Entry, side: _Side) -> Iterator[_Entry]:
    """Statements with some of its words, and with nothing that is known to say otherwise."""
    for other in [] if entry.is_code else side.like(entry):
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


def _swaps_or_cuts(said: Meaning, kept: Meaning) -> bool:
    """Whether a clause is gone, or one word is in another's place: "production" for "staging"."""
    matcher = SequenceMatcher(None, said.content, kept.content, autojunk=False)
    for _, start, end, first, last in matcher.get_opcodes():
        gone = set(said.content[start:end]).difference(kept.content)
        come = set(kept.content[first:last]).difference(said.content)
        if (gone and come) or len(gone) >= _SHORTEST_CLAUSE:
            return True
    return False


def _sources(heir: _Entry, old: _Side, besides: _Entry | None = None) -> list[Meaning]:
    """The old statements that a new one was made from, by joining or by splitting."""
    return [
        source.meaning
        for source in old.like(heir)
        if source is not besides
        and len(source.terms & heir.terms) >= MOST * min(len(source.terms), len(heir.terms))
    ]


def _made_up(old: _Side, new: _Side) -> Iterator[Loss]:
    for entry in new.entries:
        if entry.key in old.exact:
            continue
        if not entry.is_code and _is_turned_round(entry, old):
            backed = False
        elif entry.is_label:
            backed = True
        elif entry.is_code:
            backed = entry.terms <= {line for source in old.like(entry) for line in source.terms}
        else:
            said, sources = entry.meaning, _sources(entry, old)
            known = {word for source in sources for word in source.content}
            backed = (
                bool(sources)
                and len(entry.terms & known) >= MOST * len(entry.terms)
                and said.names <= known
                and said.literals <= {item for source in sources for item in source.literals}
                and set(said.numbers) <= {item for source in sources for item in source.numbers}
                and said.turns <= {turn for source in sources for turn in source.turns}
                and _turns_kept(sources[0], entry)
            )
        if not backed:
            yield entry.loss("addition", _rewordings(entry, old))


def _is_turned_round(entry: _Entry, old: _Side) -> bool:
    """Whether the old statements that have its very words all have two of them changed over."""
    same = [source.statement.text for source in old.like(entry) if source.terms == entry.terms]
    return bool(same) and all(exchanged(text, entry.statement.text) for text in same)


def _turns_kept(source: Meaning, entry: _Entry) -> bool:
    """Whether a sentence is not its closest source with a "not" taken out, or put in."""
    said = entry.meaning
    if set(source.content) == entry.terms and source.negations != said.negations:
        return False
    return all(turn in said.turns for turn in source.turns if turn[1] in entry.terms)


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
