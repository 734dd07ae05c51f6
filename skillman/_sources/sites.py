"""A site's `.well-known` index of skills: Agent Skills Discovery, versions 0.2.0 and 0.1.0."""

import json
import re
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urljoin

from skillman._credentials import without_credentials
from skillman._errors import NotFoundError, SkillmanError
from skillman._files.records import list_of, typed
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


class Listing(NamedTuple):
    """One skill of an index. Version 0.1.0 has no digest, and names the `files` under `url`."""

    key: str
    type: str
    url: str
    digest: str = ""
    files: tuple[str, ...] = ()


def read_index(web: "Web", url: str) -> list[Listing]:
    try:
        return parse_index(*web.get(url, limits.FILE_BYTES))
    except NotFoundError as error:
        try:
            return parse_index(*web.get(url.replace(INDEX, _OLDER_INDEX), limits.FILE_BYTES))
        except NotFoundError:
            raise NotFoundError(error.message, "The site lists no skills there.") from None


def parse_index(data: bytes, url: str) -> list[Listing]:
    """An entry of a type that is not known is passed over, as the specification asks."""
    shown = without_credentials(url)
    try:
        index = typed(json.loads(data), dict)
        if index.get("$schema", SCHEMA) != SCHEMA:
            message = f"{shown} is in a format that is not known: {str(index['$schema'])[:200]}."
            raise SkillmanError(message, "Upgrade skillman.")
        entries = list_of(index["skills"], dict)
        if len(entries) > limits.SOURCE_FOLDERS:
            message = f"{shown} is over the limit of {limits.SOURCE_FOLDERS:,} skills."
            raise LimitError(message, "Add the archives of those that you want.")
        if "$schema" not in index:
            return [_older_listing(entry, url) for entry in entries]
        return [
            _listing(entry, url) for entry in entries if entry["type"] in ("skill-md", "archive")
        ]
    except (ValueError, KeyError, TypeError, RecursionError, UnsafeNameError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        message = f"{shown} is not an index of skills: {reason}."
        raise SkillmanError(message, "Check the address, or tell the site's owner.") from None


def download(web: "Web", listing: Listing) -> Tree:
    if listing.files:
        allowance, tree = Allowance(), {}
        for path in listing.files:
            tree[path] = File(web.get(listing.url + quote(path), limits.FILE_BYTES)[0])
            allowance.take(path, len(tree[path].data))
        return tree
    is_archive, shown = listing.type == "archive", without_credentials(listing.url)
    data = web.get(listing.url, archives.MOST_BYTES if is_archive else limits.FILE_BYTES)[0]
    require_digest(data, listing.digest, shown)
    return archives.unpack(data, shown) if is_archive else {SKILL_FILE: File(data)}


def require_digest(data: bytes, expected: str, shown: str) -> None:
    if (found := sha256(data).hexdigest()) != expected:
        raise SkillmanError(
            f"{shown} does not match its digest: its SHA-256 is {found}, not {expected}.",
            "It was replaced or damaged, so none of it is used. Ask whoever publishes it.",
        )


def _listing(entry: dict[str, Any], base: str) -> Listing:
    key = key_of(typed(entry["name"], str))
    if not (digest := re.fullmatch(r"sha256:([0-9a-f]{64})", typed(entry["digest"], str).lower())):
        raise ValueError(f"the digest of '{key}' is not sha256:HEX")
    return Listing(key, entry["type"], urljoin(base, typed(entry["url"], str)), digest[1])


def _older_listing(entry: dict[str, Any], base: str) -> Listing:
    name, files = typed(entry["name"], str), tuple(list_of(entry["files"], str))
    folders = with_folders(files)
    if not files or not all(is_inner_path(file) and f"{file}/" not in folders for file in files):
        raise ValueError(f"the files of '{name[:80]}' are not those of a folder")
    return Listing(key_of(name), "files", urljoin(base, f"{quote(name)}/"), files=files)
