"""Who reads which of the workspace's files, and so whether a rewrite changes what one is told."""

import posixpath
import re
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from skillman._learning.rules.loss import Loss, file_losses, only_reworded
from skillman._skill.risks import risk_notices
from skillman._skill.text.frontmatter import split
from skillman._skill.text.markdown import code_lines
from skillman._skill.text.words import CODE_SPAN
from skillman._skill.tree import File, Tree, encode

Role = Literal["instructions", "memory", "log"]
Texts = Mapping[str, str]

_IMPORT = re.compile(rf"{CODE_SPAN}|(?<![^\s\ufeff])@(?P<path>[\w~./-]*\w)")
_FOLLOW_IMPORTS = ("claude.md", "gemini.md")
_AGENTS_OWN = ("agents.md", *_FOLLOW_IMPORTS)


class Prose(NamedTuple):
    """One real file. `names` are the paths by which the settings reach it, links included."""

    text: str
    role: Role
    names: tuple[str, ...]


class SortedRewrite(NamedTuple):
    """A rewrite, sorted. What is `held` needs a person.

    With no `losses`, it keeps every statement, but not for every reader. Else it rewords them.
    """

    lossless: dict[str, str]
    held: dict[str, str]
    losses: list[Loss]


def imports(text: str) -> list[str]:
    """The `@path` imports of an instruction file. In code, they import nothing."""
    if "@" not in text:
        return []
    code = code_lines(text)
    prose = "\n".join(line for number, line in enumerate(text.split("\n")) if number not in code)
    return [match["path"] for match in _IMPORT.finditer(prose) if match["path"]]


def readers(files: Mapping[str, Prose]) -> list[set[str]]:
    """Each set of files that some agent reads together.

    Memory and each log also stand alone: a fact must not become an order, or change its day.
    """
    real = {name: path for path, file in files.items() for name in (path, *file.names)}
    found: list[set[str]] = []
    persona = set()
    for path, file in files.items():
        own = [name for name in file.names if posixpath.basename(name).lower() in _AGENTS_OWN]
        found += [
            _with_imports(path, files, real.get)
            if name.lower().endswith(_FOLLOW_IMPORTS)
            else {path}
            for name in own
        ]
        if file.role != "instructions":
            found.append({path})
        elif not own:
            persona.add(path)
    return [*found, persona]


def judge(files: Mapping[str, Prose], rewritten: Texts) -> SortedRewrite:
    """Sort a rewrite of some files into what may apply, what needs a person, and what is lost."""
    together = readers(files)
    texts = {path: file.text for path, file in files.items()}
    pending = {path: text for path, text in rewritten.items() if text != texts[path]}
    lossless: dict[str, str] = {}
    for attempt in [dict(pending), *({path: text} for path, text in pending.items()), pending]:
        attempt = {path: text for path, text in attempt.items() if path not in lossless}
        affected = [paths for paths in together if not paths.isdisjoint(attempt)]
        if not any(_losses(texts, attempt, paths) for paths in affected):
            lossless |= attempt
            texts |= attempt
    rest = {path: text for path, text in pending.items() if path not in lossless}
    logs = [{path} for path in rest if files[path].role == "log"]
    others = {path for path in files if files[path].role != "log"}
    losses = [loss for paths in [*logs, others] if rest for loss in _losses(texts, rest, paths)]
    return SortedRewrite(lossless, rest if only_reworded(losses) else {}, losses)


def _with_imports(
    path: str, files: Mapping[str, Prose], real: Callable[[str], str | None]
) -> set[str]:
    reached = [path]
    for importer in reached:
        for target in imports(files[importer].text):
            found = real(posixpath.normpath(posixpath.join(posixpath.dirname(importer), target)))
            if found and found not in reached:
                reached.append(found)
    return set(reached)


def _losses(texts: Texts, rewritten: Texts, paths: set[str]) -> list[Loss]:
    after = {path: rewritten.get(path, texts[path]) for path in paths}
    before = _tree({path: texts[path] for path in paths})
    losses = file_losses([before], _tree(after))
    losses += [Loss("addition", risk.message) for risk in risk_notices(before, _tree(after))]
    for path in sorted(paths.intersection(rewritten)):
        if split(texts[path]).frontmatter.split() != split(after[path]).frontmatter.split():
            losses.append(Loss("statement", f"the frontmatter of {path}"))
        had, has = set(imports(texts[path])), set(imports(after[path]))
        losses += [Loss("statement", f"the import @{gone} in {path}") for gone in sorted(had - has)]
        losses += [Loss("addition", f"the import @{new} in {path}") for new in sorted(has - had)]
    return losses


def _tree(texts: Texts) -> Tree:
    return {path: File(encode(text)) for path, text in texts.items()}
