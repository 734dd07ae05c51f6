"""Which references must change, so that what resolved in the source resolves in a library.

Agents resolve `..` in two ways: a shell goes through a link, and a file tool cancels it first. A
rewritten copy lies as deep as `.agents/skills/NAME`, so that both ways reach the project's root.

A path in Markdown or in a shell script is a reference, unless the script compares it. In any other
file, a path that is not meant from the file itself may be compared or written out, so it is left as
it is and reported.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from skillman._skill.header import skill_file
from skillman._skill.rewrite import Rewrite, Rewrites, replaced_texts
from skillman._skill.text.frontmatter import field_line, split
from skillman._skill.tree import LINK, Tree, decode, encode, is_text, with_folders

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
_FILE_NAME = re.compile(r"\.\w+$")
_SHELL = re.compile(r"(?i)\.(?:sh|bash|zsh)$")
_SHELL_SHEBANG = re.compile(rb"#!.*\b(?:ba|z|da|k)?sh\b")
# What stands before a string that a shell compares: a test's operator, a glob or grep's options.
_COMPARISON = re.compile(r"""(?:\s(?:==?|!=|=~)\s+|\*|\bgrep(?:\s+-[a-eg-zA-Z]+)*\s+)["']?$""")
_LONGEST_LEAD = 40
_PROSE = re.compile(r"(?i)\.(?:md|mdx|mdc|markdown|txt|rst)$")
_FORKS = "skill-library/local"
# A path that starts with one of these is as likely to mean the user's project as the source.
_PROJECT_FOLDERS = frozenset(
    "app apps bin build config dist doc docs lib packages public spec src test tests".split()  # noqa: SIM905
)


class Sibling(NamedTuple):
    """Another skill of the source. Its files are unknown when it is not installed."""

    key: str
    files: Collection[str] | None


class SourceMap(NamedTuple):
    """What is known of a source, by paths from its root.

    `support_at` gives the place where agents find a path that is in no skill.
    """

    sibling_at: Callable[[str], Sibling | None]
    support_at: Callable[[str], str | None] = lambda path: None
    top_folders: Collection[str] = ()
    has_file: Callable[[str], bool] = lambda path: False


class Relocation(NamedTuple):
    """Where a skill was, and where its copy is. Support files have no `key`.

    `home` leads from where an agent runs to the library's root. A skill that is `renamed` gets its
    key as its name.
    """

    key: str
    source_path: str
    old_places: list[str]
    new_place: str
    source: SourceMap
    home: str = ""
    renamed: bool = False


class LeftPath(NamedTuple):
    """A path that led to a file in the source, and was not rewritten. `line` counts from 1."""

    file: str
    line: int
    text: str


class _Replacement(NamedTuple):
    """The start of a reference, and what it becomes."""

    old: str
    new: str


def plan_paths(tree: Tree, move: Relocation) -> tuple[Rewrites, list[LeftPath]]:
    """Return the rewrites that a move needs, and the paths whose use is unknown."""
    planner = _Planner(tree, move)
    planned = {}
    for path, file in sorted(tree.items()):
        if file.mode != LINK and is_text(file.data):
            if rewrites := planner.rewrites_in(path, file.data):
                planned[path] = rewrites
    if move.renamed and (main := skill_file(tree)):
        planned[main] = sorted([*planned.get(main, []), *_renaming(tree[main].data, move.key)])
    return planned, planner.left


def plan_rewrites(tree: Tree, move: Relocation) -> Rewrites:
    """Return the rewrites that a move needs."""
    return plan_paths(tree, move)[0]


def works_in_place(tree: Tree, rewrites: Rewrites, move: Relocation) -> bool:
    """Return whether the pristine copy will do, behind a link that lies beside its siblings'."""
    # A copy from another library has paths that need the depth of a rewritten one.
    if any(f"../{SKILLS}/".encode() in file.data for file in tree.values()):
        return False
    for path, old, new in replaced_texts(tree, rewrites):
        if new == move.new_place:
            works = old.removeprefix("./") in move.old_places
        else:
            works = SUPPORT not in new and _beside(f"{move.key}/{path}", old) == _name(new)
        if not works:
            return False
    return True


def has_path(files: Collection[str], path: str) -> bool:
    """Return whether a file or a folder is at a path. The empty path is the skill's own folder."""
    path = posixpath.normpath(path)
    return path == "." or path in files or any(file.startswith(f"{path}/") for file in files)


class _Planner:
    """Finds the references in one tree. `left` collects those that it does not dare to rewrite."""

    def __init__(self, tree: Tree, move: Relocation) -> None:
        self.left: list[LeftPath] = []
        self._move = move
        self._entries = with_folders(tree)
        self._places = _own_places(move)
        # A line with none of these has no reference, and is not searched.
        self._hints = {"../", "CLAUDE_PLUGIN_ROOT"}
        self._hints |= {f"/{_name(place)}" for place in self._places if "/" in place}
        self._hints |= {f"{place}/" for place in self._places if "/" not in place}
        self._hints |= {f"{folder}/" for folder in move.source.top_folders}
        # An absolute path may hold spaces, so the known places are tried as they are spelled.
        odd = [re.escape(place) for place in move.old_places if not re.fullmatch(_PATH, place)]
        self._pattern = f"(?:{'|'.join(odd)})(?:{_PATH})?|{_PATH}" if odd else _PATH

    def rewrites_in(self, path: str, data: bytes) -> list[Rewrite]:
        """Return the rewrites for one text file."""
        hints = {".", "/"} if self._is_prose_at_root(path) else self._hints
        hints = {hint for hint in hints if encode(hint) in data}
        if not hints:
            return []
        is_program = not (_PROSE.search(path) or _SHELL.search(path) or _SHELL_SHEBANG.match(data))
        lines = decode(data).split("\n")
        numbers = {number for hint in hints for number, line in enumerate(lines) if hint in line}
        rewrites: list[Rewrite] = []
        for number in sorted(numbers):
            rewrites += self._rewrites_on_line(path, number, lines[number], is_program)
        return rewrites

    def _is_prose_at_root(self, path: str) -> bool:
        """Return whether a file may name other skills with no `..`, as prose at the root does."""
        return not self._move.source_path and path.lower().endswith(".md")

    def _rewrites_on_line(
        self, path: str, number: int, line: str, is_program: bool
    ) -> Iterator[Rewrite]:
        """Yield a rewrite for each path on one line that the move would break.

        `path` is the file that has the line, and `number` counts from 0.
        """
        rewritten_up_to = 0
        for match in re.finditer(self._pattern, line):
            reference, column, meant_from = match[0].rstrip("."), match.start(), path
            is_plain_word = "/" not in reference and not reference.startswith("$")
            if is_plain_word and not self._is_prose_at_root(path):
                continue
            if not reference.startswith(_PLUGIN_ROOTS) and (lead := _OWN_FOLDER.match(reference)):
                reference, column = reference[lead.end() :], column + lead.end()
                meant_from = "SKILL.md" if "SKILL" in lead[0] else path
            spaced = _QUOTED.match(line, column) if line.startswith(" ", match.end()) else None
            change = self._anchored(reference, spaced[0] if spaced else None, meant_from)
            if change is None and not reference.startswith(("../", "./../")):
                is_link = line.endswith("](", 0, column)
                is_compared = not _PROSE.search(path) and _COMPARISON.search(
                    line[max(0, column - _LONGEST_LEAD) : column]
                )
                may_be_data = is_program or bool(is_compared)
                change = self._unanchored(reference, path, number, may_be_data, is_link)
            if change and change.old != change.new and column >= rewritten_up_to:
                rewritten_up_to = column + len(change.old)
                yield Rewrite(number, column, len(change.old), change.new)

    def _anchored(self, reference: str, spaced: str | None, path: str) -> _Replacement | None:
        """Replace a reference that is meant from its file, or from the plugin's root.

        `spaced` is a longer reading of it, up to a closing quote.
        """
        is_upward = reference.startswith(("../", "./../"))
        find = self._from_file if is_upward else self._from_plugin_root
        if spaced and (change := find(spaced, path)):
            return change
        # What comes after a variable is not known until it runs.
        known = re.sub(r"(?<=/)[^/]*\$.*", "", reference)
        if change := find(known, path):
            return change
        if "%" in known:
            from urllib.parse import quote, unquote

            if change := find(unquote(known), path):
                encoded = "/".join(known.split("/")[: change.old.count("/") + 1])
                return _Replacement(encoded, quote(change.new))
        return None

    def _unanchored(
        self, reference: str, path: str, number: int, may_be_data: bool, is_link: bool
    ) -> _Replacement | None:
        """Replace a reference to the skill's old folder, or one from the source's root."""
        change = self._to_own_folder(reference, path)
        if change and may_be_data and not reference.startswith("$"):
            # A path into the library's own upstream folder goes on working.
            if change.old.removeprefix("./") not in self._move.old_places:
                self.left.append(LeftPath(path, number + 1, reference))
            return None
        if change or not _FILE_NAME.search(reference):
            return change
        if self._is_prose_at_root(path) and (change := self._from_file(reference, path)):
            return change
        target = reference.removeprefix("./")
        top = target.partition("/")[0]
        if top == target or top not in self._move.source.top_folders or top.startswith("."):
            return None
        # Support files lie at the source's root, but are not run from there.
        if self._has(_beside(path, target)) or (self._move.key and self._has(target)):
            return None
        if may_be_data or top in _PROJECT_FOLDERS:
            if self._move.source.has_file(target):
                self.left.append(LeftPath(path, number + 1, reference))
            return None
        return self._from_source_root(reference, path, is_link)

    def _to_own_folder(self, reference: str, path: str) -> _Replacement | None:
        """Replace a reference that reaches one of the skill's own files by its old place."""
        for place in self._places:
            if not f"{reference}/".startswith(f"{place}/"):
                continue
            inner = reference[len(place) + 1 :]
            is_plain_word = "/" not in place and not inner
            resolves_here = self._has(reference) or self._has(_beside(path, reference))
            if self._has(inner) and not is_plain_word and not resolves_here:
                return _Replacement(place, self._move.new_place)
        return None

    def _from_file(self, reference: str, path: str) -> _Replacement | None:
        """Replace a relative path that leads out of the skill, even if it comes back in."""
        move, beside = self._move, _beside(path, reference)
        leaves = beside.startswith("../") if move.source_path else not self._has(beside)
        if not leaves or beside.startswith(TO_ROOT + SKILLS) or not reference.strip("./"):
            return None
        found = self._find(reference, posixpath.join(move.source_path, beside))
        if found is None:
            return None
        head, place = found
        to_skill = "../" * path.count("/")
        if place is None:
            return _Replacement(head, f"{to_skill}../{move.key}")
        return _Replacement(head, to_skill + TO_ROOT + place)

    def _from_plugin_root(self, reference: str, path: str) -> _Replacement | None:
        """Replace a path that starts with $CLAUDE_PLUGIN_ROOT.

        The root is taken to be the nearest folder above the skill that has what the path names.
        """
        move, inner = self._move, reference.partition("/")[2]
        if not reference.startswith(_PLUGIN_ROOTS) or not inner.strip("./"):
            return None
        folder = move.source_path or path
        while folder:
            folder = posixpath.dirname(folder)
            if found := self._find(reference, posixpath.join(folder, inner)):
                head, place = found
                return _Replacement(head, move.new_place if place is None else move.home + place)
        return None

    def _from_source_root(self, reference: str, path: str, is_link: bool) -> _Replacement | None:
        """Replace a file's path from the source's root. Only a link is then meant from its file."""
        found = self._find(reference, reference)
        if found is None or found[1] is None:
            return None
        head, place = found[0], found[1]
        if is_link:
            return _Replacement(head, "../" * path.count("/") + TO_ROOT + place)
        return _Replacement(head, self._move.home + place)

    def _find(self, reference: str, target: str) -> tuple[str, str | None] | None:
        """Find what a reference leads to, given that `target` is its path in the source.

        Return the part of it to replace, and that part's place from the library's root. The place
        is None for the skill's own folder.
        """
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
            if sibling := move.source.sibling_at(folder):
                resolves = head and (sibling.files is None or has_path(sibling.files, inner))
                return (head, f"{SKILLS}/{sibling.key}") if resolves else None
            if not folder:
                break
            folder = posixpath.dirname(folder)
        place = move.source.support_at(target)
        return (whole, place) if place else None

    def _has(self, path: str) -> bool:
        path = posixpath.normpath(path)
        return path == "." or path in self._entries or f"{path}/" in self._entries


def _own_places(move: Relocation) -> list[str]:
    """Return every spelling of the skill's old folder, longest first."""
    parts = move.source_path.split("/") if move.source_path else []
    # A plugin's root may be any folder above the skill, or the skill itself.
    tails = ["/".join(parts[start:]) for start in range(len(parts) + 1)]
    places = {*move.old_places, *(tail for tail in tails if tail.startswith("skills/"))}
    places |= {(root + tail).rstrip("/") for root in _PLUGIN_ROOTS for tail in tails}
    places |= {move.source_path} - {""}
    places |= {f"./{place}" for place in places if place[0] not in "/$"}
    if move.key:
        places.add(f"{_FORKS}/{move.key}")
    served = (".agents/skills/", ".claude/skills/")
    unserved = [place for place in places if not place.removeprefix("./").startswith(served)]
    return sorted(unserved, key=len, reverse=True)


def _renaming(data: bytes, key: str) -> Iterator[Rewrite]:
    """Yield the rewrite that gives a SKILL.md another name."""
    for number, line in enumerate(split(decode(data)).head.split("\n")):
        if re.match(r"""["']?name["']?\s*:""", line):
            yield Rewrite(number, 0, len(line.rstrip("\r")), field_line("name", key).rstrip())


def _beside(path: str, reference: str) -> str:
    """Return where a reference leads when it is meant from the file at `path`."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), reference))


def _name(path: str) -> str:
    return path.rpartition("/")[2]
