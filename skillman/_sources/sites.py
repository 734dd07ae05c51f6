"""A site's `.well-known` index of skills: Agent Skills Discovery, versions 0.2.0 and 0.1.0."""

import json
import re
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urljoin

from skillman._credentials import without_credentials
from skillman._errors import DeniedError, NotFoundError, SkillmanError
from skillman._skill import limits
from skillman._skill.header import SKILL_FILE
from skillman._skill.limits import Allowance, LimitError
from skillman._skill.names import UnsafeNameError, is_inner_path, key_of
from skillman._skill.tree import File, Tree, with_folders
from skillman._sources import archives
from skillman._sources.addresses import INDEX

if TYPE_CHECKING:
    from skillman._sources.web import Web

SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"

_OLDER_INDEX = "/.well-known/skills/index.json"
_WEB_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|body)", re.IGNORECASE)
_TELL_THE_OWNER = "Check the address, or tell the site's owner."


class Listing(NamedTuple):
    """One skill of an index. Version 0.1.0 has no digest, and names the `files` under `url`."""

    key: str
    type: str
    url: str
    digest: str = ""
    files: tuple[str, ...] = ()


class Index(NamedTuple):
    """A site's skills. `refused` has the reason for each entry that cannot be used, by name."""

    listings: list[Listing]
    refused: dict[str, str]


def read_index(web: "Web", url: str) -> Index:
    """Download a site's index, or its older one where it has no other.

    For a file that they lack, buckets answer 403 and single-page apps send a page. Any other
    failure may pass, and is no reason to take an index that may be stale and has no digests.
    """
    failures: list[SkillmanError] = []
    for candidate in dict.fromkeys([url, url.replace(INDEX, _OLDER_INDEX)]):
        try:
            return parse_index(*web.get(candidate, limits.FILE_BYTES))
        except (NotFoundError, DeniedError) as error:
            failures.append(error)
    for failure in failures:
        if isinstance(failure, DeniedError):
            raise failure
    raise NotFoundError(failures[0].message, "The site lists no skills there.")


def parse_index(data: bytes, url: str) -> Index:
    """Read an index. An entry of an unknown type is passed over, as the specification asks."""
    entries, is_older = _entries(data, without_credentials(url))
    listings: dict[str, Listing] = {}
    refused: dict[str, str] = {}
    for number, entry in enumerate(entries, 1):
        key = f"entry {number}"
        try:
            key = key_of(_text(entry, "name"))
            if is_older:
                listings.setdefault(key, _older_listing(key, entry, url))
            elif _text(entry, "type") in ("skill-md", "archive"):
                listings.setdefault(key, _listing(key, entry, url))
        except (ValueError, UnsafeNameError) as error:
            refused[key] = f"in the site's index, {error}"
    refused = {key: reason for key, reason in refused.items() if key not in listings}
    return Index(list(listings.values()), refused)


def download(web: "Web", listing: Listing) -> Tree:
    """Return the files of one skill, checked against its digest if it has one."""
    shown = without_credentials(listing.url)
    if listing.files:
        allowance, tree = Allowance(), {}
        for path in listing.files:
            data = web.get(listing.url + quote(path), limits.FILE_BYTES).data
            if path.lower().endswith(".md"):
                refuse_web_page(data, shown + path)
            allowance.take(path, len(data))
            tree[path] = File(data)
        return tree
    is_archive = listing.type == "archive"
    data = web.get(listing.url, archives.MOST_BYTES if is_archive else limits.FILE_BYTES).data
    require_digest(data, listing.digest, shown)
    return archives.unpack(data, shown) if is_archive else {SKILL_FILE: File(data)}


def require_digest(data: bytes, expected: str, shown: str) -> None:
    """Raise an error unless some bytes have the expected SHA-256."""
    if (found := sha256(data).hexdigest()) != expected:
        raise SkillmanError(
            f"{shown} does not match its digest: its SHA-256 is {found}, not {expected}.",
            "It was replaced or damaged, so none of it is used. Ask whoever publishes it.",
        )


def refuse_web_page(data: bytes, shown: str) -> None:
    """Raise NotFoundError if a server sent a page, such as its login, in place of a file."""
    if _WEB_PAGE.match(data):
        message = f"{shown} gives a web page, not the file."
        raise NotFoundError(message, "Check the address, and whether it needs a login.")


def _entries(data: bytes, shown: str) -> tuple[list[Any], bool]:
    """Return the entries of an index, and whether it is of version 0.1.0."""
    problem = f"{shown} is not an index of skills"
    if data.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<"):
        raise NotFoundError(f"{problem}: it is a web page.", _TELL_THE_OWNER)
    try:
        index = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise SkillmanError(f"{problem}: {error}.", _TELL_THE_OWNER) from None
    if isinstance(index, dict) and index.get("$schema", SCHEMA) != SCHEMA:
        message = f"{shown} is in a format that is not known: {str(index['$schema'])[:200]}."
        raise SkillmanError(message, "Upgrade skillman.")
    if not isinstance(index, dict) or not isinstance(index.get("skills"), list):
        raise NotFoundError(f"{problem}: it has no list named `skills`.", _TELL_THE_OWNER)
    if len(index["skills"]) > limits.SOURCE_FOLDERS:
        message = f"{shown} is over the limit of {limits.SOURCE_FOLDERS:,} skills."
        raise LimitError(message, "Add the archives of those that you want.")
    return index["skills"], "$schema" not in index


def _text(entry: Any, field: str) -> str:
    """Return a field of an entry. Raise ValueError unless it is text."""
    value = entry.get(field) if isinstance(entry, dict) else None
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"its `{field}` is missing, or is not text")
    return value.strip()


def _listing(key: str, entry: dict[str, Any], base: str) -> Listing:
    """Read an entry of version 0.2.0. `base` is the URL of the index."""
    digest = re.fullmatch(r"sha256:([0-9a-f]{64})", _text(entry, "digest").lower())
    if digest is None:
        raise ValueError("its digest is not sha256:HEX")
    return Listing(key, _text(entry, "type"), urljoin(base, _text(entry, "url")), digest[1])


def _older_listing(key: str, entry: dict[str, Any], base: str) -> Listing:
    """Read an entry of version 0.1.0. `base` is the URL of the index."""
    files = entry.get("files")
    if not files or not isinstance(files, list) or not all(isinstance(f, str) for f in files):
        raise ValueError("it has no list of `files`, and the index has no `$schema`")
    files = [file.removeprefix("./") for file in files]
    folders = with_folders(files)
    for file in files:
        if not file.isprintable() or not is_inner_path(file) or f"{file}/" in folders:
            raise ValueError(f"its files are not those of a folder: {file[:200]!r}")
    url = urljoin(base, f"{quote(_text(entry, 'name'))}/")
    return Listing(key, "files", url, files=tuple(files))
