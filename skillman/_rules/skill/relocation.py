"""Which references must change, so that what resolved in the source resolves in a library.

Agents resolve `..` in two ways: a shell goes through a link, and a file tool cancels it first. A
rewritten copy lies as deep as `.agents/skills/NAME`, so that both ways reach the project's root.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

from skillman._rules.skill.header import skill_file
from skillman._rules.skill.rewrite import Rewrite, Rewrites, replaced_texts
from skillman._rules.text.frontmatter import field_line, split
from skillman._rules.tree import LINK, Tree, decode, encode, is_text, with_folders

SKILLS = ".agents/skills"
SUPPORT = ".agents/support"
TO_ROOT = "../../../"

# Something shaped like a path, taken whole so that a URL or a longer path never matches in part.
_PATH = r"(?:\$\{\w+\}|[\w$~%+./-]|:(?=//))+"
_PLUGIN_ROOTS = ("${CLAUDE_PLUGIN_ROOT}/", "$CLAUDE_PLUGIN_ROOT/")
# As in `$HERE/../x` and `$(dirname "$0")/../x`.
_OWN_FOLDER = re.compile(r"(?:\$\{?\w+\}?)?/(?=\.\./)")
# Between quotes or angle brackets, a path may have spaces.
_QUOTED = re.compile(r"""(?<=[<"'`])[^<>"'`#]{1,300}(?=[>"'`#])""")
_FORKS = "skill-library/local"


class Sibling(NamedTuple):
    """Another skill of the source. Its files are unknown when it is not installed."""

    key: str
    files: Collection[str] | None


class Relocation(NamedTuple):
    """Where a skill was, and where its copy is.

    `support_at` gives the place of a path of the source that is in no skill. `home` leads from
    where an agent runs to the root. A skill that is `renamed` gets its key as its name.
    """

    key: str
    source_path: str
    old_places: list[str]
    new_place: str
    sibling_at: Callable[[str], Sibling | None]
    support_at: Callable[[str], str | None] = lambda path: None
    home: str = ""
    renamed: bool = False


def plan_rewrites(tree: Tree, move: Relocation) -> Rewrites:
    planner = _Planner(tree, move)
    planned = {
        path: rewrites
        for path, (data, mode) in sorted(tree.items())
        if mode != LINK and is_text(data) and (rewrites := planner.of_file(path, data))
    }
    if move.renamed and (main := skill_file(tree)):
        planned[main] = sorted([*planned.get(main, []), *_renaming(tree[main].data, move.key)])
    return planned


def may_reach_out(tree: Tree, move: Relocation) -> bool:
    """A quick look. If not, `works_in_place` holds, and no path leads to another skill or file."""
    signs = b"../", b"CLAUDE_PLUGIN_ROOT", encode(_FORKS)
    has_sign = (sign in file.data for file in tree.values() for sign in signs)
    return move.renamed or not move.source_path or any(has_sign)


def works_in_place(tree: Tree, rewrites: Rewrites, move: Relocation) -> bool:
    """Whether the pristine copy will do, behind a link in a folder with its siblings' links.

    A path from the source's root is no reason: it works in no install of any kind.
    """

    def works(path: str, old: str, new: str) -> bool:
        if new == move.new_place:
            return not old.removeprefix("./").startswith(("$", _FORKS))
        return SUPPORT not in new and _beside(f"{move.key}/{path}", old) == posixpath.basename(new)

    was_rewritten = any(f"../{SKILLS}/".encode() in file.data for file in tree.values())
    return not was_rewritten and all(works(*it) for it in replaced_texts(tree, rewrites))


def has_path(files: Collection[str], path: str) -> bool:
    """Whether a file or a folder is at this path. The empty path is the skill's own folder."""
    path = posixpath.normpath(path)
    return path == "." or path in files or any(file.startswith(f"{path}/") for file in files)


class _Planner:
    def __init__(self, tree: Tree, move: Relocation) -> None:
        self._move = move
        self._entries = with_folders(tree)
        self._places = _own_places(move)
        self._hints = {"../", *(place.rpartition("/")[2] for place in self._places)}
        # An absolute path may hold spaces, so the known places are tried as they are spelled.
        odd = [re.escape(place) for place in move.old_places if not re.fullmatch(_PATH, place)]
        self._pattern = f"(?:{'|'.join(odd)})(?:{_PATH})?|{_PATH}" if odd else _PATH

    def of_file(self, path: str, data: bytes) -> list[Rewrite]:
        hints = {".", "/"} if self._reaches_down(path) else self._hints
        if not (hints := {hint for hint in hints if encode(hint) in data}):
            return []
        lines = decode(data).split("\n")
        hinted = {number for hint in hints for number, line in enumerate(lines) if hint in line}
        return [
            it for number in sorted(hinted) for it in self._of_line(path, number, lines[number])
        ]

    def _reaches_down(self, path: str) -> bool:
        """Prose at a source's root names other skills with no `..`. Code may mean anything."""
        return not self._move.source_path and path.lower().endswith(".md")

    def _of_line(self, path: str, number: int, line: str) -> Iterator[Rewrite]:
        done = 0
        for match in re.finditer(self._pattern, line):
            reference, column, start = match[0].rstrip("."), match.start(), path
            if not reference.startswith(_PLUGIN_ROOTS) and (lead := _OWN_FOLDER.match(reference)):
                reference, column = reference[lead.end() :], column + lead.end()
                start = "SKILL.md" if "SKILL" in lead[0] else path
            # What comes after a variable is not known until it runs.
            known = re.sub(r"(?<=/)[^/]*\$.*", "", reference)
            is_upward = reference.startswith(("../", "./../"))
            find = self._relative if is_upward else self._from_plugin_root
            spaced = _QUOTED.match(line, column) if line.startswith(" ", match.end()) else None
            change = (spaced and find(spaced[0], start)) or find(known, start)
            change = change or _percent_encoded(known, partial(find, path=start))
            if not is_upward:
                change = change or self._own(reference, path)
                if not change and self._reaches_down(path) and re.search(r"\.\w+$", reference):
                    change = self._relative(reference, path)
            if change and change[0] != change[1] and column >= done:
                done = column + len(change[0])
                yield Rewrite(number, column, len(change[0]), change[1])

    def _own(self, reference: str, path: str) -> tuple[str, str] | None:
        for place in self._places:
            if not f"{reference}/".startswith(f"{place}/"):
                continue
            inner = reference[len(place) + 1 :]
            is_plain_word = "/" not in place and not inner
            resolves_here = self._has(reference) or self._has(_beside(path, reference))
            if self._has(inner) and not is_plain_word and not resolves_here:
                return place, self._move.new_place
        return None

    def _relative(self, reference: str, path: str) -> tuple[str, str] | None:
        """One that leaves the skill: for a sibling, for a support file, or to come back in."""
        move, up, beside = self._move, "../" * path.count("/"), _beside(path, reference)
        leaves = beside.startswith("../") if move.source_path else not self._has(beside)
        if not leaves or beside.startswith(TO_ROOT + SKILLS) or not reference.strip("./"):
            return None
        if not (found := self._find(reference, posixpath.join(move.source_path, beside))):
            return None
        head, place = found
        return head, f"{up}../{move.key}" if place is None else up + TO_ROOT + place

    def _from_plugin_root(self, reference: str, path: str) -> tuple[str, str] | None:
        """A plugin's root is the nearest folder above the skill that has what is named."""
        move, inner = self._move, reference.partition("/")[2]
        if not reference.startswith(_PLUGIN_ROOTS) or not inner.strip("./"):
            return None
        folder = move.source_path or path
        while folder:
            folder = posixpath.dirname(folder)
            if found := self._find(reference, posixpath.join(folder, inner)):
                head, place = found
                return head, move.new_place if place is None else move.home + place
        return None

    def _find(self, reference: str, target: str) -> tuple[str, str | None] | None:
        """The part of a reference to replace, and its place from the root; None for its own."""
        move, whole = self._move, reference.rstrip("/")
        folder = target = posixpath.normpath(target)
        if target.startswith(("../", "/")) or target in (".", ".."):
            return None
        # A skill at the source's root has no other claim on a path than its own SKILL.md.
        while folder or target == "SKILL.md":
            inner = target[len(folder) :].lstrip("/")
            head = whole.removesuffix(inner).rstrip("/") if whole.endswith(inner) else ""
            if folder and folder == move.source_path:
                return (head, None) if head and self._has(inner) else None
            if sibling := move.sibling_at(folder):
                resolves = head and (sibling.files is None or has_path(sibling.files, inner))
                return (head, f"{SKILLS}/{sibling.key}") if resolves else None
            if not folder:
                break
            folder = posixpath.dirname(folder)
        return (whole, place) if (place := move.support_at(target)) else None

    def _has(self, path: str) -> bool:
        path = posixpath.normpath(path)
        return path == "." or path in self._entries or f"{path}/" in self._entries


def _percent_encoded(
    link: str, find: Callable[[str], tuple[str, str] | None]
) -> tuple[str, str] | None:
    if "%" not in link:
        return None
    from urllib.parse import quote, unquote

    if not (found := find(unquote(link))):
        return None
    return "/".join(link.split("/")[: found[0].count("/") + 1]), quote(found[1])


def _own_places(move: Relocation) -> list[str]:
    """Every spelling of the skill's old folder, longest first."""
    parts = move.source_path.split("/") if move.source_path else []
    # A plugin's root may be any folder above the skill, or the skill itself.
    tails = ["/".join(parts[start:]) for start in range(len(parts) + 1)]
    places = {*move.old_places, *(tail for tail in tails if tail.startswith("skills/"))}
    places |= {(root + tail).rstrip("/") for root in _PLUGIN_ROOTS for tail in tails}
    places |= {move.source_path} - {""}
    places |= {f"./{place}" for place in places if place[0] not in "/$"}
    places |= {f"{_FORKS}/{move.key}"} if move.key else set()
    served = (".agents/skills/", ".claude/skills/")
    unserved = [place for place in places if not place.removeprefix("./").startswith(served)]
    return sorted(unserved, key=len, reverse=True)


def _renaming(data: bytes, key: str) -> Iterator[Rewrite]:
    for number, line in enumerate(split(decode(data)).head.split("\n")):
        if re.match(r"""["']?name["']?\s*:""", line):
            yield Rewrite(number, 0, len(line.rstrip("\r")), field_line("name", key).rstrip())


def _beside(path: str, reference: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), reference))
