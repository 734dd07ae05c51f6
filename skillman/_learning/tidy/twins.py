"""Making one skill of several. Code joins them word for word, and single steps remove repeats."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from skillman._errors import SkillmanError
from skillman._learning.rules.steps import Document
from skillman._learning.tidy.adviser import Adviser
from skillman._learning.tidy.mentions import with_renames
from skillman._learning.tidy.readers import is_prose
from skillman._learning.tidy.stepping import judged_steps
from skillman._skill.header import SKILL_FILE, Header, read_header
from skillman._skill.notes import appended
from skillman._skill.spec import DESCRIPTION_CHARACTERS
from skillman._skill.text.frontmatter import split, with_fields
from skillman._skill.text.sentences import sentences
from skillman._skill.tree import File, Tree, decode, saved_like, with_lf

_DESCRIPTION = "the description"
_CONTEXT = """\
The skills {names} are to become one. Their descriptions and their files have been joined, one \
after another, in that order. The steps are to make one procedure of that: drop what is said \
twice, and move what only a later skill has to its place in the first."""
_PREMISE = """\
The skills become one. Apply this if they do one and the same job, and agree on how. Reject it if \
they do different jobs, or disagree."""


class Merged(NamedTuple):
    """`doubts` make the merge wait for a person. `faults` say why steps were rejected.

    `held` has each step that waits, as its description and the files that it would leave.
    """

    key: str
    tree: Tree
    doubts: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    held: tuple[tuple[list[str], Tree], ...] = ()


class Group:
    """Twins by key. The first keeps its name, and if it `is_fork` also its every line."""

    def __init__(self, trees: Mapping[str, Tree], *, is_fork: bool) -> None:
        self._key, self._is_fork = next(iter(trees)), is_fork
        self._headers = {key: read_header(tree, key) for key, tree in trees.items()}
        self._versions: dict[str, list[File]] = {}
        for key, tree in trees.items():
            for path, file in tree.items():
                name = SKILL_FILE if path == self._headers[key].file else path
                self._versions.setdefault(name, []).append(file)

    def merged(self, adviser: Adviser) -> Merged:
        """Return the one skill. Raises SkillmanError, with the reason, when they stay apart."""
        self._require_mergeable()
        passages = {_DESCRIPTION: self._description_sentences()}
        for path, files in self._versions.items():
            if is_prose(path, files[0]):
                texts = _distinct_texts(files, has_frontmatter=path == SKILL_FILE)
                if len(texts) > 1 or path == SKILL_FILE:
                    passages[path] = texts
        document = Document({path: _joined(texts) for path, texts in passages.items()})
        if all(len(texts) == 1 for path, texts in passages.items() if path != _DESCRIPTION):
            return Merged(self._key, self._tree(document.texts))
        context = _CONTEXT.format(names=", ".join(self._headers))
        fixed: list[int] = []
        if self._is_fork:
            context += " The first skill's own text may only be added to."
            top = 1
            for path, text in document.texts.items():
                if path != _DESCRIPTION:
                    fixed += range(top, top + passages[path][0].count("\n"))
                top += text.count("\n")
        purpose = f"merge {', '.join(sorted(self._headers))}"
        steps, faults, premise = judged_steps(
            adviser, purpose, document, context, premise=_PREMISE, fixed=set(fixed)
        )
        if premise.verdict == "reject":
            raise SkillmanError(f"The model keeps them apart: {premise.reason}")
        doubts = [premise.reason] if premise.verdict == "hold" else []
        applied, held = [], []
        for step, verdict, reason in steps:
            paths = set(map(document.path_of, (step.first, *step.others)))
            if step.action == "settle":
                doubts.append("; ".join(document.describe(step)))
            if verdict == "apply" and len(paths) == 1:
                applied.append(step)
            else:
                held.append((step, reason))
        later = tuple(
            (
                [*document.describe(step), f"held: {reason}"],
                self._tree({**document.texts, **document.after([*applied, step])}),
            )
            for step, reason in held
        )
        tree = self._tree({**document.texts, **document.after(applied)})
        return Merged(self._key, tree, tuple(doubts), tuple(faults), later)

    def _require_mergeable(self) -> None:
        """Refuse twins that differ in what cannot be joined."""
        folders = {path[: cut.start()] for path in self._versions for cut in re.finditer("/", path)}
        for path, files in self._versions.items():
            differs = len({(file.mode, with_lf(file.data)) for file in files}) > 1
            if path in folders or (differs and not all(is_prose(path, file) for file in files)):
                hint = "Rename one, or make them the same."
                raise SkillmanError(f"Each has its own {path}.", hint)
        if self._fullest() is None or (self._is_fork and self._fullest() != self._key):
            message = "Their frontmatter differs in more than name and description."
            raise SkillmanError(message, "Make those fields the same.")

    def _description_sentences(self) -> list[str]:
        """Return each distinct sentence of the descriptions, as a line."""
        lines = [
            " ".join(sentence.split()) + "\n"
            for header in self._headers.values()
            for sentence in sentences(header.description, for_merging=False)
            if sentence.strip()
        ]
        return list(dict.fromkeys(lines))

    def _tree(self, texts: Mapping[str, str]) -> Tree:
        """Return the merged skill, with these texts for its description and its joined files."""
        description = " ".join(texts[_DESCRIPTION].split())
        if len(description) > DESCRIPTION_CHARACTERS:
            raise SkillmanError("Their descriptions are too long to join.", "Shorten one.")
        source = self._fullest() or self._key
        main = self._versions[SKILL_FILE][list(self._headers).index(source)]
        values = {} if source == self._key else {"name": self._headers[self._key].name}
        if description != " ".join(self._headers[source].description.split()):
            values["description"] = description
        fields = with_fields(split(decode(with_lf(main.data))).frontmatter, values)
        tree = {path: files[0] for path, files in self._versions.items()}
        for path in texts.keys() - {_DESCRIPTION}:
            text = f"---\n{fields}---\n\n{texts[path]}" if path == SKILL_FILE else texts[path]
            tree[path] = tree[path]._replace(data=saved_like(tree[path].data, text))
        if self._is_fork:
            return tree
        return with_renames(tree, {key: self._key for key in self._headers if key != self._key})[0]

    def _fullest(self) -> str | None:
        """Return the first member whose frontmatter has every field of the others."""
        extras = {key: _extras(header) for key, header in self._headers.items()}
        for key, own in extras.items():
            if all(own.get(name) == other[name] for other in extras.values() for name in other):
                return key
        return None


def _distinct_texts(files: list[File], *, has_frontmatter: bool) -> list[str]:
    """Return the versions of a file that differ in more than the blank lines around them."""
    texts = [decode(with_lf(file.data)).removeprefix("\ufeff") for file in files]
    if has_frontmatter:
        texts = [split(text).body for text in texts]
    return list(dict.fromkeys(text.strip("\n") + "\n" for text in texts))


def _joined(texts: list[str]) -> str:
    """Return texts one after another."""
    whole = texts[0] if texts else "\n"
    for text in texts[1:]:
        whole = appended(whole, text)
    return whole


def _extras(header: Header) -> dict[str, Any]:
    """Return a skill's frontmatter fields other than its name and description."""
    return {
        key: value for key, value in header.fields.items() if key not in ("name", "description")
    }
