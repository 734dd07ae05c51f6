"""What other installers record of a skill's origin: the `skills` package, and `gh skill`."""

import hashlib
import json
import os
import posixpath
import re
import unicodedata
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from skillman._files.records import CorruptError, reading, typed
from skillman._git.objects import scratch_objects
from skillman._library.snapshot import Snapshot
from skillman._skill.header import Header
from skillman._skill.names import UnsafeNameError, key_of
from skillman._skill.text.frontmatter import load_yaml, split
from skillman._skill.tree import Tree, decode, encode, is_text, with_lf
from skillman._sources.addresses import INDEX

PROJECT_LOCK = "skills-lock.json"

_GH_FIELD = re.compile(r"^[ \t]+github-(?:repo|ref|tree-sha|path|pinned|owner|sha):.*\n", re.M)
_EMPTY_METADATA = re.compile(r"^metadata:[ \t]*\r?\n(?![ \t])", re.M)
_TREE_ID_LENGTH = 40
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
    """Return where the `skills` package lists what it has installed for the user."""
    if state := os.environ.get("XDG_STATE_HOME"):
        return os.path.join(state, "skills", ".skill-lock.json")
    return os.path.expanduser("~/.agents/.skill-lock.json")


def read_receipts(files: Snapshot, path: str) -> dict[str, Receipt]:
    """Return the fetchable entries of one of the `skills` package's lock files, by key."""
    data = files.read_file(path) or b""
    if not data.strip():
        return {}
    hint = "Mend it, or move it away and name the source with --from."
    try:
        with reading(data, path, hint):
            return {
                key_of(name): _receipt(entry)
                for name, entry in typed(typed(json.loads(data), dict)["skills"], dict).items()
                if _source_type(typed(entry, dict)) != "node_modules"
            }
    except UnsafeNameError as error:
        raise CorruptError(f"{path} cannot be read: {error.message}", hint) from None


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
    if not _GH_FIELD.search(mine.frontmatter) or _GH_FIELD.search(theirs.frontmatter):
        return copy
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


def has_hash(tree: Tree, recorded: str, tree_id: str = "") -> bool:
    """Return whether files have a receipt's hash, with either kind of line ends.

    Git converts line ends on Windows, before or after the installer has hashed them. `tree_id`
    is the files' id in git, if that is known.
    """
    if tree_id and len(recorded) == _TREE_ID_LENGTH:
        return tree_id == recorded
    unix = {path: file._replace(data=with_lf(file.data)) for path, file in tree.items()}
    if len(recorded) == _TREE_ID_LENGTH:
        with TemporaryDirectory() as scratch:
            objects = scratch_objects(scratch)
            return any(objects.put(files).id == recorded for files in (tree, unix))
    windows = {
        path: file._replace(data=file.data.replace(b"\n", b"\r\n")) if is_text(file.data) else file
        for path, file in unix.items()
    }
    return any(folder_hash(files) == recorded for files in (tree, unix, windows))


def folder_hash(tree: Tree) -> str:
    """Return the hash that the `skills` package records for a folder as `computedHash`."""
    hasher = hashlib.sha256()
    for path in sorted(tree, key=_collation):
        if "node_modules" not in path.split("/"):
            hasher.update(encode(path) + tree[path].data)
    return hasher.hexdigest()


def _receipt(entry: dict[str, Any]) -> Receipt:
    """Return one entry of a `skills` lock file as a Receipt."""
    recorded = typed(entry.get("computedHash") or entry.get("skillFolderHash") or "", str)
    if _source_type(entry) == "well-known":
        return Receipt(_site_index(entry), hash=recorded.lower())
    path, address = entry.get("skillPath"), typed(entry.get("sourceUrl") or entry["source"], str)
    is_bare = not re.search(r":|^[./~]", address)
    return Receipt(
        address=address,
        lacks_host=is_bare and _source_type(entry) not in ("", "github", "local"),
        ref=typed(entry.get("ref") or "", str) or None,
        path=None if path is None else _folder(typed(path, str)),
        hash=recorded.lower(),
    )


def _source_type(entry: dict[str, Any]) -> str:
    return typed(entry.get("sourceType") or "", str).strip().lower()


def _site_index(entry: dict[str, Any]) -> str:
    """Return the index of the site that an entry is from. An old entry names only its host."""
    download = typed(entry.get("sourceUrl") or "", str)
    if "/.well-known/" in download:
        site = download
    else:
        site = typed(entry.get("sourceBaseUrl") or entry["source"], str)
    if "://" not in site:
        site = f"https://{site}"
    return site.partition("/.well-known/")[0].rstrip("/") + INDEX


def _folder(path: str) -> str:
    """Return the folder of a skill that is named by its folder or its SKILL.md."""
    path = path.replace("\\", "/")
    is_file = posixpath.basename(path).lower() == "skill.md"
    return (posixpath.dirname(path) if is_file else path).strip("/").removeprefix("./")


def _same_fields(first: str, second: str) -> bool:
    """Return whether two frontmatters say the same, however they are laid out."""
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
