"""What other installers record of a skill's origin: the `skills` package, and `gh skill`."""

import hashlib
import json
import os
import posixpath
import re
import unicodedata
from typing import Any, NamedTuple

from skillman._files.records import CorruptError, typed
from skillman._library.snapshot import Snapshot
from skillman._skill.header import Header
from skillman._skill.names import UnsafeNameError, key_of
from skillman._skill.text.frontmatter import load_yaml, split
from skillman._skill.tree import Tree, decode, encode

PROJECT_LOCK = "skills-lock.json"

_GH_FIELD = re.compile(r"^[ \t]+github-(?:repo|ref|tree-sha|path|pinned|owner|sha):.*\n", re.M)
_EMPTY_METADATA = re.compile(r"^metadata:[ \t]*\r?\n(?![ \t])", re.M)
_UNFETCHABLE = ("well-known", "node_modules")
# JavaScript's localeCompare puts these first, in this order.
_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"


class Receipt(NamedTuple):
    """Where a skill was installed from. `hash` is a git tree id, or a `folder_hash`.

    The `address` of one that `lacks_host` is a path on some server that was not recorded.
    """

    address: str
    ref: str | None = None
    path: str | None = None
    hash: str = ""
    lacks_host: bool = False


def user_lock_path() -> str:
    if state := os.environ.get("XDG_STATE_HOME"):
        return os.path.join(state, "skills", ".skill-lock.json")
    return os.path.expanduser("~/.agents/.skill-lock.json")


def read_receipts(files: Snapshot, path: str) -> dict[str, Receipt]:
    """Return the fetchable entries of one of the `skills` package's lock files, by key."""
    data = files.read_file(path)
    try:
        entries = json.loads(data)["skills"] if data else {}
        return {
            key_of(name): _receipt(entry)
            for name, entry in entries.items()
            if entry.get("sourceType") not in _UNFETCHABLE
        }
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        RecursionError,
        UnsafeNameError,
    ) as error:
        hint = "Mend it, or move it away and name the source with --from."
        raise CorruptError(f"{path} cannot be read: {error}.", hint) from None


def gh_receipt(header: Header) -> Receipt | None:
    """Return the origin that `gh skill` wrote into a skill's metadata, if it did."""
    metadata = header.fields.get("metadata")
    if not isinstance(metadata, dict) or "github-repo" not in metadata:
        return None
    repo, ref, pinned, path, tree = (
        str(metadata.get(f"github-{field}", ""))
        for field in ("repo", "ref", "pinned", "path", "tree-sha")
    )
    # Unless it is pinned, a tag is only the release that was newest then.
    is_chosen = re.fullmatch(r"refs/heads/.+|[0-9a-f]{40}", ref)
    followed = pinned or (ref.removeprefix("refs/heads/") if is_chosen else None)
    return Receipt(repo, followed, _folder(path), tree)


def without_gh_marks(copy: bytes, original: bytes) -> bytes:
    """Return a SKILL.md without the fields that `gh skill` added when it installed `original`.

    If no other field differs, the frontmatter gets the original's formatting back too.
    """
    mine, theirs = split(decode(copy)), split(decode(original))
    frontmatter = _EMPTY_METADATA.sub("", _GH_FIELD.sub("", mine.frontmatter))
    if _same_fields(frontmatter, theirs.frontmatter) and theirs.head:
        head = theirs.head
    else:
        head = mine.opening + frontmatter + mine.closing
    blank_lines = theirs.body[: len(theirs.body) - len(theirs.body.lstrip("\r\n"))]
    return encode(head + blank_lines + mine.body.lstrip("\r\n"))


def never_installed(path: str) -> bool:
    """Return whether `skills` leaves this file out, so that its absence is nobody's edit."""
    *folders, name = path.split("/")
    return name == "metadata.json" or "__pypackages__" in folders


def folder_hash(tree: Tree) -> str:
    """Return the hash that the `skills` package records for a folder as `computedHash`."""
    hasher = hashlib.sha256()
    for path in sorted(tree, key=_collation):
        if "node_modules" not in path.split("/"):
            hasher.update(encode(path) + tree[path].data)
    return hasher.hexdigest()


def _receipt(entry: dict[str, Any]) -> Receipt:
    """Return one entry of a `skills` lock file as a Receipt."""
    path, address = entry.get("skillPath"), typed(entry.get("sourceUrl") or entry["source"], str)
    is_bare = not re.search(r":|^[./~]", address)
    return Receipt(
        address=address,
        lacks_host=is_bare and entry.get("sourceType") not in (None, "github", "local"),
        ref=typed(entry.get("ref") or "", str) or None,
        path=None if path is None else _folder(typed(path, str)),
        hash=typed(entry.get("computedHash") or entry.get("skillFolderHash") or "", str),
    )


def _folder(path: str) -> str:
    is_file = posixpath.basename(path).lower() == "skill.md"
    return (posixpath.dirname(path) if is_file else path).strip("/").removeprefix("./")


def _same_fields(first: str, second: str) -> bool:
    try:
        return bool(load_yaml(first) == load_yaml(second))
    except ValueError:
        return False


def _collation(path: str) -> tuple[list[int], str]:
    """Return a key that sorts paths as JavaScript's `localeCompare` does."""
    letters = [
        letter
        for letter in unicodedata.normalize("NFD", path.lower())
        if not unicodedata.combining(letter)
    ]
    weights = [
        _PUNCTUATION.index(letter) if letter in _PUNCTUATION else 100 + ord(letter)
        for letter in letters
    ]
    return weights, path.swapcase()
