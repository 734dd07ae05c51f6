"""An answer for a whole skill, and the checks of fact that it must pass.

The answer edits the draft, which is the merge with upstream's side at each question. Whether it
keeps the meaning of both sides is not a fact, and is left to a reviewer.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from skillman._errors import SkillmanError
from skillman._merge.edits import lines_in
from skillman._merge.files import is_sound
from skillman._skill.gate import marked_files
from skillman._skill.hollowing import new_elisions
from skillman._skill.names import is_inner_path
from skillman._skill.risks import risk_notices
from skillman._skill.text.words import words
from skillman._skill.tree import File, Tree, changed_paths, saved_like, text_of

Ruling = Literal["carried", "adopted", "moot", "person"]

# A shorter line, such as a fence or a common heading, may turn up again by chance.
_FEWEST_WORDS_OF_A_LINE = 4
_LONGEST_QUOTATION = 80


@dataclass(frozen=True)
class EditVerdict:
    """What became of the edit in one question. `quote` is text of the draft, for `adopted`."""

    id: str
    reason: str
    verdict: Ruling
    quote: str = ""


@dataclass(frozen=True)
class Replacement:
    """`old` occurs once in the draft's file, unless `all`. An empty `old` makes a new file."""

    path: str
    old: str
    new: str
    all: bool = False


@dataclass(frozen=True)
class SkillAnswer:
    """A verdict for each question, and the changes to the draft that carry the edits."""

    verdicts: list[EditVerdict]
    replacements: list[Replacement] = field(default_factory=list)
    delete: list[str] = field(default_factory=list)

    @property
    def needs_person(self) -> bool:
        return any(verdict.verdict == "person" for verdict in self.verdicts)


class Sides(NamedTuple):
    """The three sides of a merge, and its draft."""

    base: Tree
    fork: Tree
    upstream: Tree
    draft: Tree


class RefusedAnswerError(SkillmanError):
    """An answer that fails a check of fact. It has changed nothing."""

    def __init__(self, faults: list[str]) -> None:
        self.faults = faults
        message = f"The answer is refused: {'; '.join(faults)}."
        super().__init__(message, "Nothing was changed. Mend the answer, and send it again.")


def answered_draft(answer: SkillAnswer, sides: Sides) -> Tree:
    """Return the draft with an answer's changes. Raises RefusedAnswerError if a fact is wrong."""
    tree = dict(sides.draft)
    faults = list(_verdict_faults(answer, sides.draft))
    for replacement in answer.replacements:
        if fault := _replace(tree, replacement):
            faults.append(fault)
    for path in answer.delete:
        if tree.pop(path, None) is None:
            faults.append(f"the draft has no file {path!r} to delete")
    faults = faults or list(_result_faults(tree, sides))
    if faults:
        raise RefusedAnswerError(faults)
    return tree


def revived_lines(base: Tree, upstream: Tree, result: Tree) -> list[tuple[str, str]]:
    """Return each line that upstream removed and a merge has all the same, with its file."""
    changed = changed_paths(base, upstream)
    removed = _lines({path: base[path] for path in changed if path in base}) - _lines(upstream)
    return [
        (path, line.strip())
        for path, file in result.items()
        if removed and file != upstream.get(path)
        for line in lines_in(file)
        if without_number(line) in removed and len(words(line)) >= _FEWEST_WORDS_OF_A_LINE
    ]


def without_number(line: str) -> str:
    """Return a line as it is compared: with no indent, and no step number, which merges change."""
    return re.sub(r"^\d+[.)] +", "", line.strip())


def quoted(text: str) -> str:
    """Return the start of a text between quotes, for a message."""
    text = " ".join(text.split())
    if len(text) > _LONGEST_QUOTATION:
        text = f"{text[:_LONGEST_QUOTATION]}…"
    return f'"{text}"'


def _lines(tree: Tree) -> set[str]:
    return {without_number(line) for file in tree.values() for line in lines_in(file)}


def _verdict_faults(answer: SkillAnswer, draft: Tree) -> Iterator[str]:
    """Yield each verdict that the draft and the answer's changes do not bear out."""
    draft_text = " ".join("\n".join(map(text_of, draft.values())).split())
    for verdict in answer.verdicts:
        quote = " ".join(verdict.quote.split())
        if verdict.verdict == "adopted" and not quote:
            yield f"{verdict.id} is `adopted`, which needs a quote from the draft"
        elif verdict.verdict == "adopted" and quote not in draft_text:
            yield f"the quote for {verdict.id} is not in the draft: {quoted(quote)}"
        elif verdict.verdict == "carried" and not (answer.replacements or answer.delete):
            yield f"{verdict.id} is `carried`, but the answer changes nothing in the draft"


def _replace(tree: dict[str, File], replacement: Replacement) -> str | None:
    """Make one replacement. Return why not, if it cannot be made."""
    path = replacement.path
    old, new = (text.replace("\r\n", "\n") for text in (replacement.old, replacement.new))
    if "\0" in new or new != new.encode(errors="replace").decode():
        return f"the new text for {path!r} is not plain text"
    if not old:
        is_taken = any(
            f"{other}/".startswith(f"{path}/") or path.startswith(f"{other}/") for other in tree
        )
        if is_taken or not is_inner_path(path):
            return f"an empty `old` makes a new file, and {path!r} cannot be one"
        tree[path] = File(new.encode())
        return None
    if path not in tree:
        return f"the draft has no file {path!r}"
    text = "".join(lines_in(tree[path]))
    if old not in text:
        return f"{path} does not have {quoted(old)}, once the earlier replacements are made"
    if text.count(old) > 1 and not replacement.all:
        return f"{path} has {quoted(old)} {text.count(old)} times, so give more of it, or `all`"
    tree[path] = tree[path]._replace(data=saved_like(tree[path].data, text.replace(old, new)))
    return None


def _result_faults(result: Tree, sides: Sides) -> Iterator[str]:
    """Yield what is wrong with an answered draft, whatever its author meant."""
    base, fork, upstream, draft = sides
    already_back = set(revived_lines(base, upstream, draft))
    written_by_person = _lines(fork) - _lines(base)
    for path, line in revived_lines(base, upstream, result):
        if (path, line) not in already_back and without_number(line) not in written_by_person:
            yield f"{path} has a line back that upstream removed: {quoted(line)}"

    known = "".join(text_of(file) for side in (fork, upstream) for file in side.values())
    for path in changed_paths(draft, result):
        if path not in result:
            continue
        if path in draft and not is_sound(
            path, result[path].data, draft[path].data, draft[path].data
        ):
            yield f"{path} would not parse, or would have a key twice"
        for elision in new_elisions(known, text_of(result[path])):
            yield f"{path} has {elision.phrase!r}, which seems to stand in for text"
    for path in (
        marked_files(result).keys() - marked_files(draft).keys() - marked_files(fork).keys()
    ):
        yield f"{path} would have conflict markers"

    new_to_fork = {(risk.code, risk.path, risk.line) for risk in risk_notices(fork, result)}
    for risk in risk_notices(draft, result):
        if (risk.code, risk.path, risk.line) in new_to_fork:
            yield f"{risk.path} would have a risk that neither side had: {risk.message}"
