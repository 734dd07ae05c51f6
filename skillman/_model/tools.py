"""The read-only tools that let a model look into a library."""

from collections.abc import Callable, Mapping

from skillman._errors import SkillmanError, unknown
from skillman._model.asking import Tool
from skillman._model.conversation import head_within, shorten
from skillman._model.redaction import redact
from skillman._skill.header import SKILL_FILE, skill_file
from skillman._skill.tree import LINK, Tree, decode, is_text

_DESCRIPTION_TOKENS = 80


def inventory(descriptions: Mapping[str, str], tokens: int) -> str:
    """List skills, one on each line, within about `tokens`.

    Descriptions shrink, down to nothing, before any name is cut.
    """
    each = min(_DESCRIPTION_TOKENS, tokens // max(1, len(descriptions)) - 8)
    lines = [
        f"- {name}: {head_within(' '.join(redact(description).split()), each)}".removesuffix(": ")
        for name, description in sorted(descriptions.items())
    ]
    return shorten("\n".join(lines), tokens) or "(no skills)"


def skill_tools(
    descriptions: Mapping[str, str], files_of: Callable[[str], Tree], budget: int
) -> list[Tool]:
    """Return the tools with which a model lists and reads the named skills.

    They look paths up in a tree, so no path can lead out of a skill.
    """
    page_tokens = budget // 4

    def tree_of(skill: str) -> Tree:
        if skill not in descriptions:
            raise unknown("skill", skill, descriptions)
        return files_of(skill)

    def list_skills(containing: str = "") -> str:
        """List skills with their descriptions: all, or those that contain some text."""
        found = {
            name: description
            for name, description in descriptions.items()
            if containing.casefold() in f"{name} {description}".casefold()
        }
        return inventory(found, page_tokens)

    def list_files(skill: str) -> str:
        """List a skill's files with their sizes."""
        files = sorted(tree_of(skill).items())
        return "\n".join(f"{path} ({len(file.data)} bytes)" for path, file in files)

    def read_file(skill: str, path: str = SKILL_FILE, start: int = 0) -> str:
        """Read a file of a skill. A long file comes in pages; `start` counts characters."""
        tree = tree_of(skill)
        if path == SKILL_FILE:
            path = skill_file(tree) or path
        if path not in tree:
            raise unknown("file", path, tree, "Call list_files.")
        if tree[path].mode == LINK or not is_text(tree[path].data):
            raise SkillmanError(f"{path} is not a text file.")
        # Redacted before it is cut, so that no secret is split between two pages.
        rest = redact(decode(tree[path].data))[max(0, start) :]
        page = head_within(rest, page_tokens)
        more = f"\n[More follows: read again with start={max(0, start) + len(page)}.]"
        return page if page == rest else page + more

    return [list_skills, list_files, read_file]
