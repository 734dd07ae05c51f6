"""Following a skill that was merged away, in the texts that name it."""

import re
from collections.abc import Mapping

from skillman._learning.tidy.readers import is_prose
from skillman._skill.text.markdown import code_lines
from skillman._skill.tree import LINK, Tree, decode, encode, is_text

_SKILL_FOLDERS = r"(?:\bskills/|\bskill-library/local/|\.\./)"


def with_renames(tree: Tree, renames: Mapping[str, str]) -> tuple[Tree, list[str]]:
    """Update the names of merged skills in a skill's files.

    Return the new files, and each `path:line` that may still have an old name.
    """
    mended, doubtful = dict(tree), []
    for path, file in sorted(tree.items()):
        if file.mode != LINK and is_text(file.data):
            text, lines = follow_renames(decode(file.data), renames, prose=is_prose(path, file))
            mended[path] = file._replace(data=encode(text))
            doubtful += [f"{path}:{line}" for line in lines]
    return mended, doubtful


def follow_renames(text: str, renames: Mapping[str, str], *, prose: bool) -> tuple[str, list[int]]:
    """Update the names of merged skills in a text.

    Return the new text, and the numbers of the lines that may still have an old name.

    A path is always mended. A bare name is mended only where its line speaks of a skill, since
    `deploy-staging` may as well be a command.
    """
    if not any(old in text for old in renames):
        return text, []
    name = "|".join(map(re.escape, sorted(renames, key=len, reverse=True)))
    whole = rf"(?P<name>{name})(?![\w-]|\.\w)"
    in_path = re.compile(rf"\w+://\S+|(?P<lead>{_SKILL_FOLDERS}){whole}")
    alone = re.compile(rf"`(?![/$]?(?:{name})`)[^`]*`|(?P<lead>(?<![\w./-])[`/$]{{0,2}}){whole}`?")
    code = code_lines(text) if prose else set()

    def renamed(match: re.Match[str]) -> str:
        return match[0].replace(
            f"{match['lead']}{match['name']}", f"{match['lead']}{renames.get(match['name'])}", 1
        )

    def renamed_if_marked(match: re.Match[str]) -> str:
        return renamed(match) if _is_marked(match) else match[0]

    lines, doubtful = text.split("\n"), []
    for number, line in enumerate(lines):
        line = in_path.sub(lambda match: renamed(match) if match["name"] else match[0], line)
        if prose and number not in code and re.search(r"(?i)\bskills?\b(?!/)", line):
            line = alone.sub(renamed_if_marked, line)
        if any(map(_is_marked, alone.finditer(line))):
            doubtful.append(number + 1)
        lines[number] = line
    return "\n".join(lines), doubtful


def _is_marked(match: re.Match[str]) -> bool:
    """Return whether a match is written as a name, and not just as a word of a sentence."""
    if not match["name"]:
        return False
    called_a_skill = match.string.startswith(" skill", match.end())
    return bool(match["lead"]) or "-" in match["name"] or called_a_skill
