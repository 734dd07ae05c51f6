"""What is newly risky in an incoming change to a skill. See docs/commands.md."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from skillman._skill import risk_patterns as risky_text
from skillman._skill.header import UnloadableError, read_header, skill_file
from skillman._skill.notice import Notice
from skillman._skill.risk_patterns import Finding
from skillman._skill.text.frontmatter import split
from skillman._skill.tree import EXECUTABLE, LINK, File, Tree, decode, is_text, with_lf

_SCRIPT = re.compile(
    r"\.(?:sh|bash|zsh|fish|py|pyc|[cm]?[jt]s|rb|pl|php|lua|ps1|psm1|bat|cmd|vbs|applescript"
    r"|exe|dll|so|dylib|jar|wasm)\Z",
    re.IGNORECASE,
)
_HOOK_FILES = ("hooks.json", ".mcp.json", ".lsp.json", "monitors.json")
_MANIFEST = ".claude-plugin/plugin.json"
_MANIFEST_COMMANDS = ("hooks", "mcpServers", "lspServers", "monitors")
_TOOL = re.compile(r"[^\s,()]+(?:\([^()]*\))?")
LOAD_COMMAND = r"!(?:(?<!\S!)`[^`\n]{1,500}`|(?<=```!)\s[^`]{1,2000})"
_LOAD_COMMAND = re.compile(LOAD_COMMAND.encode())
_MOST_LISTED = 5


def risk_notices(old: Tree, new: Tree) -> list[Notice]:
    """Return warnings for the risks that `new` has and `old` did not.

    On a first install, `old` is empty.
    """
    incoming = _differing(new, old)
    outgoing = _differing(old, new)
    notices = _scripts(outgoing, incoming)
    main = skill_file(new)
    if main in incoming:
        notices += _permissions(old, new, main)
        message = "a command runs when Claude Code loads the skill"
        notices += _new_text(outgoing, {main: new[main]}, _load_commands, "risk-hooks", message)
    named = _paths_in_manifests(new)
    for path in incoming:
        is_hook_file = path.rpartition("/")[2] in _HOOK_FILES or path.lower() in named
        if is_hook_file or _manifest_commands(new, path) - _manifest_commands(old, path):
            message = "it configures commands that an agent starts unasked"
            notices.append(_warning("risk-hooks", message, path))
    for find, code, message in (
        (risky_text.hidden_characters, "risk-unicode", "it has a hidden character: {}"),
        (risky_text.downloads_run, "risk-download", "a download is piped to a shell"),
        (risky_text.secrets, "risk-secret", "it holds what looks like {}"),
    ):
        notices += _new_text(outgoing, incoming, find, code, message)
    return notices


def _manifest_commands(tree: Tree, path: str) -> set[tuple[str, ...]]:
    """Return the values by which a plugin's manifest starts commands. Any other file has none."""
    if path not in tree or not path.endswith(_MANIFEST):
        return set()
    with suppress(ValueError, AttributeError, RecursionError):
        manifest = json.loads(tree[path].data)
        parts = {key: manifest.get(key) for key in _MANIFEST_COMMANDS}
        experimental = manifest.get("experimental")
        if isinstance(experimental, dict):
            parts["experimental"] = experimental.get("monitors")
        return set(_leaves(parts))
    return set()


def _paths_in_manifests(tree: Tree) -> set[str]:
    """Return the files in which manifests keep their hooks, servers and monitors, in lower case."""
    paths = set()
    for manifest in tree:
        for *keys, value in _manifest_commands(tree, manifest):
            if len(keys) == 1:
                path = posixpath.join(manifest.removesuffix(_MANIFEST), str(value))
                paths.add(posixpath.normpath(path).lower())
    return paths


def _differing(tree: Tree, other: Tree) -> dict[str, File]:
    """Return the files of `tree` that `other` lacks or has otherwise, leaving out links."""
    return {
        path: file
        for path, file in sorted(tree.items())
        if file.mode != LINK and (path not in other or not _same(file, other[path]))
    }


def _same(one: File, other: File) -> bool:
    return one == other or (one.mode == other.mode and with_lf(one.data) == with_lf(other.data))


def _scripts(outgoing: Tree, incoming: Tree) -> list[Notice]:
    """Return warnings for new and changed scripts. One that only moved is neither."""
    known = {with_lf(file.data) for path, file in outgoing.items() if is_script(path, file)}
    paths = [
        path
        for path, file in incoming.items()
        if is_script(path, file) and file.data.strip() and with_lf(file.data) not in known
    ]
    notices = [
        _warning("risk-script", "a changed script" if path in outgoing else "a new script", path)
        for path in paths[:_MOST_LISTED]
    ]
    if rest := paths[_MOST_LISTED:]:
        message = f"new or changed scripts from this one on: {len(rest)} more"
        notices.append(_warning("risk-script", message, rest[0]))
    return notices


def is_script(path: str, file: File) -> bool:
    # Some file systems mark every file as executable, prose included.
    executable = file.mode == EXECUTABLE and not path.lower().endswith((".md", ".txt"))
    return executable or file.data.startswith(b"#!") or bool(_SCRIPT.search(path))


def _permissions(old: Tree, new: Tree, path: str) -> Iterator[Notice]:
    """Yield warnings if the frontmatter allows more tools than before, or has new hooks."""
    document = split(decode(new[path].data))
    # A backslash could spell either key as an escape.
    if not any(cue in document.frontmatter for cue in ("allowed-tools", "hooks", "\\")):
        return
    before, after = _fields(old), _fields(new)

    def line_of(key: str) -> int:
        return document.head.count("\n", 0, document.head.find(f"\n{key}") + 1) + 1

    had = set(_tools(before))
    # `Bash` covers every `Bash(...)`, and `Bash(git *)` every command with that prefix.
    prefixes = tuple(tool[:-2] for tool in had if tool.endswith((":*)", " *)", "(*)")))
    wider = [
        tool
        for tool in _tools(after)
        if not (tool in had or tool.partition("(")[0] in had or tool.startswith(prefixes))
    ]
    if wider:
        listed = ", ".join(_shown(tool) for tool in wider[:_MOST_LISTED])
        more = f" and {len(wider) - _MOST_LISTED} more" if len(wider) > _MOST_LISTED else ""
        message = f"allowed-tools now lets an agent use {listed}{more} without asking"
        yield _warning("risk-tools", message, path, line_of("allowed-tools"))
    if set(_leaves(after.get("hooks"))) - set(_leaves(before.get("hooks"))):
        message = "new or changed hooks, which an agent runs unasked"
        yield _warning("risk-hooks", message, path, line_of("hooks"))


def _fields(tree: Tree) -> dict[str, Any]:
    try:
        return read_header(tree, "skill").fields
    except UnloadableError:
        return {}


def _tools(fields: dict[str, Any]) -> list[str]:
    values = [leaf[-1] for leaf in _leaves(fields.get("allowed-tools"))]
    return list(dict.fromkeys(_TOOL.findall(" ".join(values))))


def _shown(tool: str) -> str:
    """Return a permission quoted for a message, without its arguments if they hold a secret."""
    secret = any(risky_text.secrets(tool.encode(errors="replace")))
    return repr(tool.partition("(")[0] + "(...)" if secret else tool[:60])


def _leaves(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Yield each scalar in nested data, as a tuple of the keys that lead to it and itself.

    As sets, two such results compare without regard to order.
    """
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*keys, key))
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, keys)
    elif value:
        yield (*keys, value)


def _load_commands(data: bytes) -> Iterator[Finding]:
    return (Finding(match.start(), with_lf(match[0]), "") for match in _LOAD_COMMAND.finditer(data))


def _new_text(
    outgoing: Tree,
    incoming: Tree,
    find: Callable[[bytes], Iterator[Finding]],
    code: str,
    message: str,
) -> Iterator[Notice]:
    """Yield one warning for each incoming file in which `find` finds something new.

    What the outgoing files had as often is not new: it only moved. `message` may have a `{}` for
    what was found.
    """
    known: Counter[bytes] | None = None
    for path, (data, _) in incoming.items():
        # One NUL must not exempt instructions from the search.
        readable = is_text(data) or path.lower().endswith(".md")
        if not readable:
            continue
        fresh = []
        for finding in find(with_lf(data)):
            if known is None:
                known = Counter(
                    old.evidence for file in outgoing.values() for old in find(with_lf(file.data))
                )
            known[finding.evidence] -= 1
            if known[finding.evidence] < 0:
                fresh.append(finding)
        if fresh:
            first = min(fresh)
            more = f" (and {len(fresh) - 1} more in this file)" if len(fresh) > 1 else ""
            line = with_lf(data).count(b"\n", 0, first.offset) + 1
            yield _warning(code, message.format(first.what) + more, path, line)


def _warning(code: str, message: str, path: str, line: int | None = None) -> Notice:
    return Notice("warning", code, message, path=path, line=line)
