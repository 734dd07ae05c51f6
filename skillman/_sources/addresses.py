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
ARCHIVE_PREFIX = "archive+"
"""Stands before the URL of an archive that has no extension to know it by."""

_REPOSITORY = r"[A-Za-z0-9][A-Za-z0-9-]*/[\w.-]+"
_SHORTHAND = re.compile(rf"(?P<url>{_REPOSITORY})(?P<path>/[^@]*)?(?:@(?P<skill>[^/@]+))?")
_URL = re.compile(
    r"(?:(?:archive\+)?https?|ssh|git|file)://(?!-)|(?:\w[\w.-]*@)?\w[\w.-]+:(?!:|//)", re.I
)
_WEB = r"(?i:https?)://[^/]+"
_FORGE = r"(?i:(?:www\.)?(?:github\.com|gitlab\.com|codeberg\.org|bitbucket\.org))"
_ARCHIVE = r"(?i:\.(?:zip|skill|tar|tar\.gz|tgz))"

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
# A SKILL.md as GitHub serves it raw: the repository, and then the ref and the path together.
_RAW_ON_GITHUB = re.compile(
    r"https://(?:raw\.githubusercontent\.com/([^/]+/[^/]+)|github\.com/([^/]+/[^/]+)/raw)"
    r"/(?:refs/(?:heads|tags)/)?([^?]+/(?i:skill\.md))"
)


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
    """Read what a person typed. `start` is the folder that a relative path is meant from."""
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


def readings(address: Address) -> list[Address]:
    """Return what an address may stand for, the likeliest first.

    Only the server knows whether `https://host/a/b` is a repository, an archive or a site.
    """
    url, ref = address.source.url, address.source.ref
    if not re.match(_WEB, url) or kind_at(url) != "git" or address.tail:
        return [address]
    if url.rstrip("/").endswith((".git", ".bundle")) or _is_on_a_forge(url):
        return [address]
    typed = address.secret_url or url
    archive = _remote(ARCHIVE_PREFIX + typed)
    if ref and ref.startswith("sha256="):
        return [archive._replace(source=archive.source._replace(ref=ref))]
    if ref:
        return [address]
    bare, mark, query = typed.partition("?")
    return [address, archive, _remote(bare.rstrip("/") + INDEX + mark + query)]


def secret_url_for(source: Source, text: str, place: Place) -> str | None:
    """Return the URL with credentials that a typed address gives for a source, if any."""
    with suppress(SkillmanError):
        for address in readings(parse_address(text, place, ".")):
            if _identity(address.source, place) == _identity(source, place):
                return address.secret_url
    return None


def source_named(text: str, sources: Mapping[str, Source], place: Place) -> str | None:
    """Return the one source that a name or an address means. Several are an error."""
    found = sources_named(text, sources, place)
    if found[1:]:
        message = f"Several sources are at {text}: {', '.join(found)}."
        raise SkillmanError(message, "Give the name of one.")
    return next(iter(found), None)


def sources_named(text: str, sources: Mapping[str, Source], place: Place) -> list[str]:
    """Return the sources that are meant by a name, or by any form of an address."""
    if text.lower() in sources:
        return [text.lower()]
    try:
        address = parse_address(text, place, ".")
        wanted = {_identity(reading.source, place) for reading in readings(address)}
    except SkillmanError:
        return []
    same: dict[str, Source] = {}
    for name, source in sources.items():
        with suppress(SkillmanError):
            if _identity(source, place) in wanted:
                same[name] = source
    if address.source.path or "/" in address.tail:
        path = f"/{address.source.path or address.tail}"
        in_folder = [
            name for name in same if same[name].path and path.endswith(f"/{same[name].path}")
        ]
        return in_folder or [name for name in same if not same[name].path]
    return list(same)


def is_same_source(one: Source, other: Source, place: Place) -> bool:
    """Return whether two sources are one folder of one repository, at whatever ref."""
    with suppress(SkillmanError):
        return (_identity(one, place), one.path) == (_identity(other, place), other.path)
    return False


def location_of(source: Source, place: Place) -> str:
    """Return the URL or absolute path to read. Git cannot take it for an option."""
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
    """Return how a URL or an absolute path is fetched. A lone SKILL.md counts as an archive."""
    if os.path.isabs(location):
        return "archive" if _is_archive_file(location) else "git"
    if location.startswith(ARCHIVE_PREFIX):
        return "archive"
    location = location.partition("?")[0]
    if re.fullmatch(rf"{_WEB}(/.*)?/\.well-known/.+\.json", location):
        return "site"
    # A repository may be called `name.skill`.
    if not re.match(f"{_WEB}/", location) or _is_on_a_forge(location):
        return "git"
    return "archive" if _is_archive(location) or is_skill_file(location) else "git"


def is_skill_file(location: str) -> bool:
    """Return whether a URL or a path names a SKILL.md."""
    return _parts(location.partition("?")[0])[-1].lower() == "skill.md"


def require_ref(ref: str | None) -> None:
    """Raise an error unless a ref is one that git could have."""
    if ref is not None and not re.fullmatch(r"(?![-+])[^\x00-\x20\x7f:?*\[\\]+", ref):
        raise SkillmanError(f"{ref!r} is not a git ref.", "Give a branch, a tag or a commit id.")


def _local(typed: str, place: Place, start: str) -> Address | None:
    """Return the address of a folder or a file on this machine, if there is one."""
    if typed.startswith("file:///"):
        path = unquote(typed.removeprefix("file://"))
        if _is_archive_file(path):
            typed = path
    local = os.path.join(start, os.path.expanduser(typed)) if "\0" not in typed else ""
    if not typed or not os.path.exists(local):
        return None
    local = os.path.abspath(local)
    if is_skill_file(local) and os.path.isfile(local):
        local = os.path.dirname(local)
    portable = not os.path.isabs(os.path.expanduser(typed)) and not place.is_user
    url = os.path.relpath(local, place.root).replace(os.sep, "/") if portable else local
    explicit = os.path.isabs(url) or url.startswith("../")
    name = _name_of(_stem(local) if kind_at(local) == "archive" else local)
    return Address(name, Source(url if explicit else f"./{url}"), other_name=_owner_of(local))


def _remote(typed: str) -> Address:
    """Return the address of a URL or of GitHub's `owner/repo`."""
    if re.match(f"{_FORGE}/", typed):
        typed = f"https://{typed}"
    # The repository has the skill's other files too.
    if raw := _RAW_ON_GITHUB.fullmatch(typed):
        typed = f"https://github.com/{raw[1] or raw[2]}/blob/{raw[3]}"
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
        if url.count("/") > 5:
            named = re.sub(r"(?:/-)?/(?:archive|tarball|zipball)/.*", "", url)
        named = _stem(_folder_of(named))
        url += query
    secret = typed if typed != url else None
    return Address(_name_of(named), Source(url), secret, other_name=_owner_of(named))


def _page(page: re.Match[str], typed: str) -> Address:
    """Return the address of a folder's or a file's page on a forge."""
    url, tail = page[1], _folder_of(unquote("".join(filter(None, page.groups()[1:]))))
    secret = "/".join(typed.split("/")[: url.count("/") + 1])
    name = _name_of(tail if "/" in tail else url)
    return Address(name, Source(url), secret if secret != url else None, tail, (), _owner_of(url))


def _index_of(url: str) -> str | None:
    """Return the index that a site's own address stands for, or one into its `.well-known`."""
    if site := re.fullmatch(rf"({_WEB})/?", url):
        return site[1] + INDEX
    folder = rf"({_WEB}(?:/.*)?/\.well-known/(?:agent-)?skills)(?:/|/index\.json)?"
    return f"{found[1]}/index.json" if (found := re.fullmatch(folder, url)) else None


def _identity(source: Source, place: Place) -> str:
    """Return what all the addresses of one repository share, over HTTPS or SSH."""
    location = location_of(source, place).removeprefix("file://").removeprefix(ARCHIVE_PREFIX)
    if os.path.isabs(location):
        return os.path.realpath(location)
    bare = re.sub(r"^(?:\w+://)?(?:[^/@]*@)?(?:www\.)?", "", location).replace(":", "/", 1)
    return bare.rstrip("/").removesuffix(".git").lower()


def _is_on_a_forge(url: str) -> bool:
    """Return whether a URL is that of a repository on one of the public forges."""
    return re.fullmatch(rf"(?i:https?)://{_FORGE}/[^/]+/[^/]+/?", url) is not None


def _is_archive_file(path: str) -> bool:
    """Return whether a path is a file that git cannot fetch from, and so may be an archive."""
    if not os.path.isfile(path) or path.endswith((".bundle", ".git")):
        return False
    with open(path, "rb") as file:
        return not re.match(rb"# v\d git bundle\n", file.read(20))


def _is_archive(path: str) -> bool:
    """Return whether a path or a URL has an archive's extension."""
    return re.search(f"{_ARCHIVE}$", path) is not None


def _stem(archive: str) -> str:
    """Return an archive's path without extension or version, so that it outlasts a release."""
    return re.sub(rf"(?<=[^/\\])(?:[-_]v?\d+(?:\.\d+)+)?{_ARCHIVE}$", "", archive)


def _folder_of(path: str) -> str:
    """Return a path without the SKILL.md at its end."""
    return re.sub(r"(?i)(^|/)skill\.md$", "", path.strip("/"))


def _parts(location: str) -> list[str]:
    """Split a URL or a path into its names."""
    return re.split(r"[/\\:]+", location.rstrip("/\\").removesuffix("/.git"))


def _name_of(location: str) -> str:
    """Return the name that a source gets from the end of its address."""
    return key_of(re.sub(r"\.(git|bundle)$", "", _parts(location)[-1]) or "source")


def _owner_of(location: str) -> str | None:
    """Return the name before the last in an address, if a source can be called so."""
    try:
        return key_of(_parts(location)[-2].rpartition("@")[2])
    except (IndexError, UnsafeNameError):
        return None
