"""Rendering a skill so that it needs no library around it, for `export` and `eject`."""

import re
from typing import Literal

from skillman._files import layout
from skillman._library.evaluate import Verdict, Verdicts
from skillman._library.support import mentioned_support, needed_support
from skillman._library.view import LibraryView
from skillman._skill.header import skill_file
from skillman._skill.risks import LOAD_COMMAND
from skillman._skill.text.frontmatter import field_blocks, split
from skillman._skill.tree import LINK, File, Tree, decode, encode, is_text

INSIDE = "_support"

# A path with `up` is meant from a file, also after a variable for its folder, as in `$HERE/../x`.
# Any other is meant from where the agent runs.
_PLACE = re.compile(
    r"(?:(?:(?P<own>\$\{?\w*SKILL\w*\}?/)|(?<=[^.]/)|(?<![\w./-]))(?P<up>(?:\.\./)+)"
    r"|(?<![\w./-])(?:~/|\./)?)"
    rf"(?P<area>{re.escape(layout.SERVED)}|{layout.LOCAL}|{re.escape(layout.SERVED_SUPPORT)})"
    r"/(?P<name>[\w.-]*\w)(?P<inner>/[\w%./-]*)?"
)

_Use = Literal["prose", "command", "hook", "code"]
# What Claude Code calls a skill's folder. It has another name for it in the skill's hooks.
_FOLDERS: dict[_Use, str] = {"command": "${CLAUDE_SKILL_DIR}/", "hook": "${CLAUDE_PLUGIN_ROOT}/"}


def standalone(library: LibraryView, skill: Verdict, home: str | None = None) -> Tree:
    """Return the copy that serves, with its support files inside it, and paths from its own files.

    It reaches a sibling as `../NAME`, as when the two lie side by side. What is run, not read,
    starts where the agent does. Its paths lead through `home`, the folder of skills that it will
    lie in, or else through Claude Code's variables.
    """
    own: Tree = {}
    if skill.serving:
        own = library.files.read_folder(skill.serving) or {}
    tree = dict(own)
    for name in mentioned_support([own]):
        part = Verdicts(library).get(layout.support_key(name))
        if part and part.serving:
            needed = needed_support(name, library.read_or_nothing(part.serving), [own])
            tree |= {f"{INSIDE}/{path}": file for path, file in needed.items()}
    main = skill_file(tree)
    return {
        path: _with_standalone_paths(library, skill.key, path, file, home, is_main=path == main)
        for path, file in tree.items()
    }


def tied_to_their_folder(library: LibraryView, skill: Verdict, tree: Tree) -> list[str]:
    """Return the files whose paths work only when run from their own folder.

    `tree` is the skill as `standalone` renders it with no home.
    """
    at_home = standalone(library, skill, "HOME")
    return [path for path in tree if not _is_markdown(path) and tree[path] != at_home[path]]


def _with_standalone_paths(
    library: LibraryView, key: str, path: str, file: File, home: str | None, *, is_main: bool
) -> File:
    """Return one file with its paths into the library rewritten, as `standalone` describes."""
    text = _text(file)

    def new_path(match: re.Match[str]) -> str:
        """Return what one path into the library becomes."""
        name, inner = match["name"], match["inner"] or ""
        if match["area"] == layout.SERVED_SUPPORT:
            from_skill = INSIDE + inner
        elif name == key:
            from_skill = inner.lstrip("/")
        elif match["up"] or name in library.originals:
            from_skill = f"../{name}{inner}"
        else:
            return match[0]
        start = match["own"] or "../" * path.count("/")
        use: _Use
        if match["up"]:
            use = "prose"
        elif is_main:
            use = _use_at(text, match.start())
        else:
            use = "prose" if _is_markdown(path) else "code"
        if home and use != "prose":
            return f"{home}/{key}/{from_skill}".replace(f"/{key}/../", "/", 1).rstrip("/")
        whole = _FOLDERS.get(use, start) + from_skill
        if inner:
            return whole
        return whole.rstrip("/") or "."

    return File(encode(_PLACE.sub(new_path, text)), file.mode) if text else file


def _use_at(text: str, offset: int) -> _Use:
    """Return what the text at an offset in a SKILL.md is: prose, a command or a hook.

    `allowed-tools` counts as a command, since it must name one as it is run.
    """
    document = split(text)
    if offset >= len(document.head):
        commands = re.finditer(LOAD_COMMAND, text)
        if any(command.start() <= offset < command.end() for command in commands):
            return "command"
        return "prose"
    field = field_blocks(text[len(document.opening) : offset])[-1]
    # In YAML's brackets, and outside quotes, a variable's braces would be syntax.
    if re.search(r"""[:-] +[\[{][^\]}"']*\Z""", field):
        return "prose"
    uses: dict[str, _Use] = {"hooks": "hook", "allowed-tools": "command"}
    return uses.get(field.partition(":")[0].strip(), "prose")


def _is_markdown(path: str) -> bool:
    return path.lower().endswith(".md")


def _text(file: File) -> str:
    return decode(file.data) if file.mode != LINK and is_text(file.data) else ""
