"""What a person types for a source, and where that leads."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, NamedTuple
from urllib.parse import unquote

from skillman._credentials import without_credentials
from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._library.config import Source
from skillman._skill.names import UnsafeNameError, is_inner_path, key_of

INDEX = "/.well-known/agent-skills/index.json"

_REPOSITORY = r"[A-Za-z0-9][A-Za-z0-9-]*/[\w.-]+"
_SHORTHAND = re.compile(rf"(?P<url>{_REPOSITORY})(?P<path>/[^@]*)?(?:@(?P<skill>[^/@]+))?")
_URL = re.compile(r"(?:https?|ssh|git|file)://(?!-)|(?:\w[\w.-]*@)?\w[\w.-]+:(?!:|//)", re.I)
_WEB = r"(?i:https?)://[^/]+"
_FORGE = r"(?i:(?:www\.)?(?:github\.com|gitlab\.com|codeberg\.org|bitbucket\.org))"
_ARCHIVE = r"(?i:\.(?:zip|skill|tar\.gz|tgz))"

# A folder's or a file's page: the repository, and then the ref and the path together.
_PAGES = [
    re.compile(pattern)
    for pattern in (
        rf"({_WEB}/.+?)/-/(?:tree|blob)/(.+)",  # GitLab
        rf"({_WEB}/~[^/]+/[^/]+)/tree/(.+?)(?:/item(/.+))?",  # SourceHut
        rf"({_WEB}/[^/]+/[^/]+)/(?:tree|blob)/(.+)",  # GitHub, also on a host of one's own
        r"(https://(?:[^/]*@)?bitbucket\.org/[^/]+/[^/]+)/src/(.+)",
        rf"({_WEB}/[^/]+/[^/]+)/src/(?:branch|tag|commit)/(.+)",  # Gitea and Forgejo
    )
]


class Address(NamedTuple):
    """A typed source. `secret_url` has the token that `source` must never hold.

    In a folder's web address only the remote knows where the ref ends and the path begins, so
    `tail` has both. `skills` are those that the address itself picks. `other_name` is after the
    owner, for when another source has `name`.
    """

    name: str
    source: Source
    secret_url: str | None = None
    tail: str = ""
    skills: tuple[str, ...] = ()
    other_name: str | None = None


def parse_address(typed: str, place: Place, start: str) -> Address:
    """`start` is the folder that a relative path is meant from."""
    typed = typed.strip()
    if local := _local(typed, place, start):
        return local
    if re.match(r"\w+://[^/]*#[^/]*@", typed):
        raise SkillmanError("The password in that URL has a # in it.", "Write it as %23.")
    typed, _, ref = typed.partition("#")
    address = _local(typed, place, start) or _remote(typed)
    # After a page's address it is a place on that page, not a ref.
    if not ref or address.tail:
        return address
    require_ref(ref)
    return address._replace(source=address.source._replace(ref=ref))


def source_named(text: str, sources: Mapping[str, Source], place: Place) -> str | None:
    found = sources_named(text, sources, place)
    if found[1:]:
        message = f"Several sources are at {text}: {', '.join(found)}."
        raise SkillmanError(message, "Give the name of one.")
    return next(iter(found), None)


def sources_named(text: str, sources: Mapping[str, Source], place: Place) -> list[str]:
    """Which of a library's sources are meant by a name, or by any form of an address."""
    if text.lower() in sources:
        return [text.lower()]
    try:
        address = parse_address(text, place, ".")
        wanted = _identity(address.source, place)
    except SkillmanError:
        return []
    same: dict[str, Source] = {}
    for name, source in sources.items():
        with suppress(SkillmanError):
            if _identity(source, place) == wanted:
                same[name] = source
    if address.source.path or "/" in address.tail:
        path = f"/{address.source.path or address.tail}"
        same = {
            n: source
            for n, source in same.items()
            if source.path and path.endswith(f"/{source.path}")
        } or {name: source for name, source in same.items() if not source.path}
    return [*same]


def is_same_source(one: Source, other: Source, place: Place) -> bool:
    """One folder of one repository, at whatever ref and by whatever form of its address."""
    with suppress(SkillmanError):
        return (_identity(one, place), one.path) == (_identity(other, place), other.path)
    return False


def location_of(source: Source, place: Place) -> str:
    """The URL or absolute path to read. Nothing that passes here can be an option to git."""
    require_ref(source.ref)
    if source.path and not is_inner_path(source.path):
        raise SkillmanError(f"The path '{source.path}' leaves its source.", "Name a folder in it.")
    url = source.url
    if url.isprintable() and _URL.match(url):
        return url
    local = place.absolute(os.path.expanduser(url)) if url.isprintable() else ""
    if re.fullmatch(_REPOSITORY, url) and not os.path.exists(local):
        return f"https://github.com/{url.removesuffix('.git')}.git"
    if not os.path.exists(local):
        raise SkillmanError(
            f"The source '{url}' is not there.",
            "Mend its `url` in skillman.toml.",
        )
    return local


def kind_at(location: str) -> Literal["git", "archive", "site"]:
    if os.path.isabs(location):
        return "archive" if _is_archive(location) and os.path.isfile(location) else "git"
    location = location.partition("?")[0]
    if re.fullmatch(rf"{_WEB}(/.*)?/\.well-known/.+\.json", location):
        return "site"
    # A repository may be called `name.skill`.
    is_repository = re.fullmatch(rf"(?i:https?)://{_FORGE}/[^/]+/[^/]+", location)
    is_download = re.match(f"{_WEB}/", location) and _is_archive(location) and not is_repository
    return "archive" if is_download else "git"


def require_ref(ref: str | None) -> None:
    if ref is not None and not re.fullmatch(r"(?![-+])[^\x00-\x20\x7f:?*\[\\]+", ref):
        raise SkillmanError(f"{ref!r} is not a git ref.", "Give a branch, a tag or a commit id.")


def _local(typed: str, place: Place, start: str) -> Address | None:
    if typed.startswith("file:///") and _is_archive(typed):
        path = unquote(typed.removeprefix("file://"))
        typed = path if os.path.isfile(path) else typed
    local = os.path.join(start, os.path.expanduser(typed)) if "\0" not in typed else ""
    if not typed or not os.path.exists(local):
        return None
    local = os.path.abspath(local)
    portable = not os.path.isabs(os.path.expanduser(typed)) and not place.is_user
    url = os.path.relpath(local, place.root).replace(os.sep, "/") if portable else local
    explicit = os.path.isabs(url) or url.startswith("../")
    name = _name_of(_stem(local) if kind_at(local) == "archive" else local)
    return Address(name, Source(url if explicit else f"./{url}"), other_name=_owner_of(local))


def _remote(typed: str) -> Address:
    if re.match(f"{_FORGE}/", typed):
        typed = f"https://{typed}"
    # A query says which download is meant. To git and to a forge's page it means nothing.
    url, mark, query = without_credentials(typed).partition("?")
    query = mark + query
    if short := _SHORTHAND.fullmatch(url):
        path = _folder_of(short["path"] or "")
        skills = (key_of(short["skill"]),) if short["skill"] else ()
        source = Source(short["url"], path=path)
        return Address(
            _name_of(path or source.url), source, None, "", skills, _owner_of(source.url)
        )
    if not _URL.match(url) or not url.isprintable():
        raise SkillmanError(
            f"'{url}' is not a source: there is no such folder or file.",
            "Give owner/repo, a git URL, a folder's web address, a site, an archive or a folder.",
        )
    if not url.endswith(".git"):
        for pattern in _PAGES:
            if page := pattern.fullmatch(url):
                return _page(page, typed)
    if index := _index_of(url):
        host = re.sub(r"^www\.|:\d+$", "", index.split("/")[2])
        bare, mark, typed_query = typed.partition("?")
        secret = f"{_index_of(bare)}{mark}{typed_query}" if typed != url + query else None
        return Address(key_of(host.replace(".", "-")), Source(index + query), secret)
    named = url
    if kind_at(url) == "archive":
        # A forge names the archive of a repository after the branch or the release.
        named = _stem(re.sub(r"(?:/-)?/archive/.*", "", url) if url.count("/") > 5 else url)
        url += query
    secret = typed if typed != url else None
    return Address(_name_of(named), Source(url), secret, other_name=_owner_of(named))


def _page(page: re.Match[str], typed: str) -> Address:
    url, tail = page[1], _folder_of(unquote("".join(filter(None, page.groups()[1:]))))
    secret = "/".join(typed.split("/")[: url.count("/") + 1])
    name = _name_of(tail if "/" in tail else url)
    return Address(name, Source(url), secret if secret != url else None, tail, (), _owner_of(url))


def _index_of(url: str) -> str | None:
    """The index that a site's own address stands for, or one into its `.well-known`."""
    if site := re.fullmatch(rf"({_WEB})/?", url):
        return site[1] + INDEX
    folder = rf"({_WEB}(?:/.*)?/\.well-known/(?:agent-)?skills)(?:/|/index\.json)?"
    return f"{found[1]}/index.json" if (found := re.fullmatch(folder, url)) else None


def _identity(source: Source, place: Place) -> str:
    """What all the addresses of one repository share, over HTTPS or SSH."""
    location = location_of(source, place).removeprefix("file://")
    if os.path.isabs(location):
        return os.path.realpath(location)
    bare = re.sub(r"^(?:\w+://)?(?:[^/@]*@)?(?:www\.)?", "", location).replace(":", "/", 1)
    return bare.rstrip("/").removesuffix(".git").lower()


def _is_archive(path: str) -> bool:
    return re.search(f"{_ARCHIVE}$", path) is not None


def _stem(archive: str) -> str:
    """Without its version, so that the name outlasts a release."""
    return re.sub(rf"(?<=[^/\\])(?:[-_]v?\d+(?:\.\d+)+)?{_ARCHIVE}$", "", archive)


def _folder_of(path: str) -> str:
    return re.sub(r"(?i)(^|/)skill\.md$", "", path.strip("/"))


def _parts(location: str) -> list[str]:
    return re.split(r"[/\\:]+", location.rstrip("/\\").removesuffix("/.git"))


def _name_of(location: str) -> str:
    return key_of(re.sub(r"\.(git|bundle)$", "", _parts(location)[-1]) or "source")


def _owner_of(location: str) -> str | None:
    try:
        return key_of(_parts(location)[-2].rpartition("@")[2])
    except (IndexError, UnsafeNameError):
        return None
