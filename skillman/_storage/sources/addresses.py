"""What a person types for a source, and where that leads."""

import os
import re
from typing import NamedTuple
from urllib.parse import unquote

from skillman._errors import SkillmanError
from skillman._rules.skill.names import is_inner_path, key_of
from skillman._storage.config import Source
from skillman._storage.git.command import without_credentials
from skillman._storage.layout import Place

_SHORTHAND = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]*/[\w.-]+")
_URL = re.compile(r"(?:https?|ssh|git|file)://(?!-)|(?:\w[\w.-]*@)?\w[\w.-]+:(?!:|//)", re.I)
_GITHUB_TREE = re.compile(r"(https?://(?:www\.)?github\.com/[^/]+/[^/]+)/(?:tree|blob)/([^#]+)")


class Address(NamedTuple):
    """A typed source. `secret_url` has the token that `source` must never hold.

    In a GitHub tree URL only the remote knows where the ref ends and the path begins, so `tail`
    has both.
    """

    name: str
    source: Source
    secret_url: str | None = None
    tail: str = ""


def parse_address(typed: str, place: Place, start: str) -> Address:
    """`start` is the folder that a relative path is meant from."""
    typed = typed.strip()
    local = os.path.join(start, os.path.expanduser(typed))
    if typed and os.path.exists(local):
        local = os.path.abspath(local)
        portable = not os.path.isabs(os.path.expanduser(typed)) and not place.is_user
        url = os.path.relpath(local, place.root).replace(os.sep, "/") if portable else local
        explicit = os.path.isabs(url) or url.startswith("../")
        return Address(_name_of(local), Source(url if explicit else f"./{url}"))
    url = without_credentials(typed)
    if not _URL.match(url) and not _SHORTHAND.fullmatch(url):
        raise SkillmanError(
            f"'{url}' is not a source: there is no such folder or bundle.",
            "Give owner/repo, a git URL, a GitHub tree URL, a bundle or a folder.",
        )
    if tree := _GITHUB_TREE.match(url):
        tail = re.sub(r"(?i)/skill\.md$", "", unquote(tree[2]).strip("/"))
        secret = re.split(r"/(?:tree|blob)/", typed)[0] if typed != url else None
        name = _name_of(tail if "/" in tail else tree[1])
        return Address(name, Source(tree[1]), secret, tail)
    return Address(_name_of(url), Source(url), typed if typed != url else None)


def location_of(source: Source, place: Place) -> str:
    """The URL or absolute path to read. Nothing that passes here can be an option to git."""
    require_ref(source.ref)
    if source.path and not is_inner_path(source.path):
        raise SkillmanError(f"The path '{source.path}' leaves its source.", "Name a folder in it.")
    url = source.url
    if url.isprintable() and _URL.match(url):
        return url
    local = place.absolute(os.path.expanduser(url)) if url.isprintable() else ""
    if _SHORTHAND.fullmatch(url) and not os.path.exists(local):
        return f"https://github.com/{url.removesuffix('.git')}.git"
    if not os.path.exists(local):
        raise SkillmanError(
            f"The source '{without_credentials(url)}' is not there.",
            "Mend its `url` in skillman.toml.",
        )
    return local


def require_ref(ref: str | None) -> None:
    if ref is not None and not re.fullmatch(r"(?![-+])[^\x00-\x20\x7f:?*\[\\]+", ref):
        raise SkillmanError(f"{ref!r} is not a git ref.", "Give a branch, a tag or a commit id.")


def _name_of(location: str) -> str:
    last = re.split(r"[/\\:]", location.rstrip("/\\").removesuffix("/.git"))[-1]
    return key_of(re.sub(r"\.(git|bundle)$", "", last) or "source")
