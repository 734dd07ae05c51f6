"""A skill that needs no library around it."""

import re
from typing import Literal
from urllib.parse import unquote

from skillman._operations.skills.rewriting import support_relocation
from skillman._operations.sources.support import Gatherer
from skillman._rules.risk.changes import LOAD_COMMAND
from skillman._rules.skill.header import skill_file
from skillman._rules.text.frontmatter import field_blocks, split
from skillman._rules.tree import LINK, File, Tree, decode, encode, is_text
from skillman._storage import layout
from skillman._storage.serving import Standing
from skillman._storage.sources.contents import FolderContents
from skillman._storage.view import LibraryView

INSIDE = "_support"

# A path with `up` is meant from a file, also after a variable for its folder, as in `$HERE/../x`.
# Any other is meant from where the agent runs.
_PLACE = re.compile(
    r"(?:(?:(?P<own>\$\{?\w*SKILL\w*\}?/)|(?<=[^.]/)|(?<![\w./-]))(?P<up>(?:\.\./)+)"
    r"|(?<![\w./-])(?:~/|\./)?)"
    rf"(?P<area>{re.escape(layout.SERVED)}|{layout.LOCAL}|{re.escape(layout.SERVED_SUPPORT)})"
    r"/(?P<name>[\w.-]*\w)(?P<inner>/[\w%./-]*)?"
)
_REST_OF_NAME = re.compile(r""" [^<>"'`#\n]{1,300}(?=[>"'`#])""")

_Use = Literal["prose", "command", "hook", "code"]
# What Claude Code calls a skill's folder. It has another name for it in the skill's hooks.
_FOLDERS: dict[_Use, str] = {"command": "${CLAUDE_SKILL_DIR}/", "hook": "${CLAUDE_PLUGIN_ROOT}/"}


def standalone(library: LibraryView, skill: Standing, home: str | None = None) -> Tree:
    """The copy that serves, with its support files inside it and every path from its own file.

    It reaches a sibling as `../NAME`, as when the two lie side by side. What is run, not read,
    starts where the agent does. Its paths lead through `home`, the folder of skills that it will
    lie in, or else through Claude Code's variables.
    """
    tree = dict(library.files.read_folder(skill.serving or "") or {}) if skill.serving else {}
    gatherers: dict[str, Gatherer] = {}
    for match in (it for file in tree.values() for it in _PLACE.finditer(_text(file))):
        folder = layout.support_folder(source := match["name"])
        if match["area"] == layout.SERVED_SUPPORT and library.files.kind(folder):
            contents = FolderContents(library.place.absolute(folder))
            gatherer = gatherers.setdefault(source, Gatherer(contents, library.files.privacy, ()))
            inner = match["inner"] or ""
            rest = _REST_OF_NAME.match(match.string, match.end())
            spellings = [inner + rest[0]] if rest else []
            spellings += [inner.rstrip("."), unquote(inner)]
            any(gatherer.take(it.strip("/")) for it in spellings)
    for source, gatherer in gatherers.items():
        support = gatherer.close(support_relocation(library, source))
        tree |= {f"{INSIDE}/{path}": file for path, file in support.items()}
    main = skill_file(tree)
    return {
        path: _respelled(library, skill.key, path, file, home, is_main=path == main)
        for path, file in tree.items()
    }


def tied_to_their_folder(library: LibraryView, skill: Standing, tree: Tree) -> list[str]:
    """The files of a standalone skill with no home whose paths work only from their own folder."""
    at_home = standalone(library, skill, "HOME")
    return [path for path in tree if not _is_markdown(path) and tree[path] != at_home[path]]


def _respelled(
    library: LibraryView, key: str, path: str, file: File, home: str | None, *, is_main: bool
) -> File:
    text = _text(file)

    def spelled(match: re.Match[str]) -> str:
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
        use: _Use = "prose" if _is_markdown(path) else "code"
        use = "prose" if match["up"] else _use_at(text, match.start()) if is_main else use
        if home and use != "prose":
            return f"{home}/{key}/{from_skill}".replace(f"/{key}/../", "/", 1).rstrip("/")
        whole = _FOLDERS.get(use, start) + from_skill
        return whole if inner else whole.rstrip("/") or "."

    return File(encode(_PLACE.sub(spelled, text)), file.mode) if text else file


def _use_at(text: str, offset: int) -> _Use:
    """What a place in a SKILL.md is for. `allowed-tools` must name a command as it is run."""
    document = split(text)
    if offset >= len(document.head):
        commands = re.finditer(LOAD_COMMAND, text)
        return "command" if any(it.start() <= offset < it.end() for it in commands) else "prose"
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
