"""Reading a zip or a tar into a tree. Nothing is unpacked onto a disk."""

import gzip
import posixpath
import stat
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import islice

from skillman._errors import NotFoundError, SkillmanError
from skillman._skill import limits
from skillman._skill.header import skill_file
from skillman._skill.limits import Allowance, LimitError
from skillman._skill.names import is_inner_path
from skillman._skill.tree import EXECUTABLE, LINK, REGULAR, File, Tree, decode, encode, with_folders

# A tar has a header or two, and some padding, for each entry.
MOST_BYTES = limits.SKILL_BYTES + 2048 * limits.SKILL_FILES

# What is left out does not count towards a skill's limits, but it takes time to pass over.
_MOST_ENTRIES = 10 * limits.SKILL_FILES
_LEFT_OUT = {".git", "__MACOSX", ".venv", "node_modules", "__pypackages__", "__pycache__"}
_UTF8_FLAG = 0x800
_ZIP_START, _GZIP_START = b"PK", b"\x1f\x8b"
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    NotImplementedError,
    OSError,
    EOFError,
    ValueError,
    OverflowError,
    RecursionError,
)


class _RefusedError(Exception):
    """What is wrong with an archive, as a clause."""


def unpack(data: bytes, shown: str) -> Tree:
    """Return an archive's files, within a skill's limits. Its first bytes say which kind it is."""
    try:
        entries = _zipped(data) if data.startswith(_ZIP_START) else _tarred(data)
        tree = _composed(dict(entries))
        folders = with_folders(tree)
        for path, file in tree.items():
            if f"{path}/" in folders:
                raise _RefusedError(f"{path} is both a file and a folder")
            if file.mode == LINK and leads_out(path, file.data):
                raise _RefusedError(f"{path} is a link that leads out of it")
    except LimitError as error:
        hint = "An archive has the limits of one skill. Unpack it yourself, and add the folder."
        raise LimitError(f"{shown} is refused: {error.message}.", hint) from None
    except _RefusedError as error:
        raise SkillmanError(f"{shown} is refused: {error}.", "Tell whoever made it.") from None
    except _DAMAGE:
        if _starts_like_an_archive(data):
            raise SkillmanError(f"{shown} is damaged.", "Download it or pack it again.") from None
        raise NotFoundError(
            f"{shown} is not a zip, tar or tar.gz archive.",
            "Check the address. If it is a git repository's, add .git to it.",
        ) from None
    return tree


def unwrapped(tree: Tree) -> Tree:
    """Return a tree without the one folder that a release is packed in, whose name changes."""
    tops = {path.partition("/")[0] for path in tree}
    if len(tops) != 1 or (top := tops.pop()) in tree or top == "skills" or top[0] == ".":
        return tree
    inner = {path.partition("/")[2]: file for path, file in tree.items()}
    # A skill with no name of its own goes by its folder's.
    return tree if skill_file(inner) else inner


def _starts_like_an_archive(data: bytes) -> bool:
    """Return whether some bytes have the signature of a zip, a gzip or a tar."""
    return data.startswith((_ZIP_START, _GZIP_START)) or data[257:262] == b"ustar"


def _zipped(data: bytes) -> Iterator[tuple[str, File]]:
    """Yield the files and links of a zip, with their paths."""
    # ZipFile reads its whole directory at once, so the entries' signatures are counted first.
    _limit_entries(data.count(b"PK\1\2"))
    with zipfile.ZipFile(BytesIO(data)) as archive:
        entries = [(_zip_name(entry), entry) for entry in archive.infolist()]
        paths = _Paths(name for name, _ in entries)
        for name, entry in entries:
            path = paths.admit(name, entry.file_size)
            if not path or name.endswith("/"):
                continue
            if entry.flag_bits & 1:
                raise _RefusedError("it needs a password")
            # The other methods cannot be stopped at the size that an entry claims.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise _RefusedError(f"{path} is compressed by another method than deflate")
            with archive.open(entry) as file:
                yield path, File(file.read(entry.file_size + 1), _mode(entry.external_attr >> 16))


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """Return the name of a zip's entry as its maker saw it, with forward slashes."""
    name = entry.filename
    # `zip` and macOS write UTF-8 without setting the flag, and ZipFile then reads code page 437.
    if not entry.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _tarred(data: bytes) -> Iterator[tuple[str, File]]:
    """Yield the files and links of a tar or a tar.gz, with their paths."""
    if data.startswith(_GZIP_START):
        data = gzip.GzipFile(fileobj=BytesIO(data)).read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise LimitError(f"it is over the limit of {limits.SKILL_BYTES // limits.MIB} MiB")
    files: dict[str, File] = {}
    with tarfile.open(fileobj=BytesIO(data), mode="r:") as archive:
        entries = list(islice(archive, _MOST_ENTRIES + 1))
        _limit_entries(len(entries))
        paths = _Paths(entry.name for entry in entries)
        for entry in entries:
            twin = files.get(posixpath.normpath(entry.linkname)) if entry.islnk() else None
            path = paths.admit(entry.name, len(twin.data) if twin else entry.size)
            if not path:
                continue
            if twin:
                files[path] = twin
            elif entry.islnk():
                raise _RefusedError(f"{path} is a link that leads out of it")
            elif entry.issym():
                files[path] = File(encode(entry.linkname), LINK)
            elif entry.isfile() and (content := archive.extractfile(entry)):
                files[path] = File(content.read(), _mode(entry.mode & 0o777))
    yield from files.items()


class _Paths:
    """Decides which of an archive's entries are read, and counts those against the limits."""

    def __init__(self, names: Iterable[str]) -> None:
        self._allowance = Allowance()
        paths = [_parts(name) for name in names]
        # A virtual environment may have any name, and may have been made in the skill's own folder.
        marked = {parts[:-1] for parts in paths if parts[-1:] == ("pyvenv.cfg",)}
        skills = {parts[:-1] for parts in paths if skill_file(parts[-1:])}
        self._environments = marked - skills - {()}

    def admit(self, name: str, size: int) -> str | None:
        """Return the path of an entry, or None for the root and for what is left out."""
        if size < 0:
            raise ValueError(size)
        parts = _parts(name)
        if not parts or (".." not in parts and self._is_left_out(parts)):
            return None
        path = "/".join(parts)
        self._allowance.take(path, size)
        if name.startswith("/") or not is_inner_path(path):
            raise _RefusedError(f"the path {name[:200]!r} is not safe to write")
        return path

    def _is_left_out(self, parts: tuple[str, ...]) -> bool:
        """Return whether a path was packed by accident: git's, macOS's or an installed package."""
        # macOS stores a file's attributes beside it, as ._NAME.
        if not _LEFT_OUT.isdisjoint(parts) or parts[-1].startswith("._"):
            return True
        depths = range(1, min(len(parts), limits.FOLDER_DEPTH) + 1)
        return any(parts[:depth] in self._environments for depth in depths)


def _parts(name: str) -> tuple[str, ...]:
    """Split an entry's name at its slashes."""
    return tuple(part for part in name.split("/") if part not in ("", "."))


def _limit_entries(count: int) -> None:
    """Raise LimitError if an archive has too many entries to look through."""
    if count > _MOST_ENTRIES:
        raise LimitError(f"it is over the limit of {limits.SKILL_FILES:,} files and folders")


def _composed(tree: Tree) -> Tree:
    """Return a tree with its names in Unicode's composed form, as git on macOS records them.

    macOS packs `é` as two characters, where a link in the text has one. If two names would then
    be the same, all stay as they are.
    """
    composed = {}
    for path, file in tree.items():
        if file.mode == LINK:
            file = File(encode(unicodedata.normalize("NFC", decode(file.data))), LINK)
        composed[unicodedata.normalize("NFC", path)] = file
    return composed if len(composed) == len(tree) else tree


def _mode(bits: int) -> int:
    """Return git's mode for a file with these Unix mode bits."""
    if stat.S_ISLNK(bits):
        return LINK
    return EXECUTABLE if bits & stat.S_IXUSR else REGULAR


def leads_out(link: str, target: bytes) -> bool:
    """Return whether the target of the link at a path lies outside the tree."""
    reached = posixpath.normpath(posixpath.join(encode(posixpath.dirname(link)), target))
    return reached.split(b"/")[0] in (b"", b"..")
