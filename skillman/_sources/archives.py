"""Reading a zip or a tar into a tree. Nothing is unpacked onto a disk."""

import gzip
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from io import BytesIO

from skillman._errors import SkillmanError
from skillman._skill import limits
from skillman._skill.header import skill_file
from skillman._skill.limits import Allowance, LimitError
from skillman._skill.names import is_inner_path
from skillman._skill.tree import EXECUTABLE, LINK, REGULAR, File, Tree, encode, with_folders

# A tar has a header or two, and some padding, for each entry.
MOST_BYTES = limits.SKILL_BYTES + 2048 * limits.SKILL_FILES

_LITTER = {".git", "__MACOSX"}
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
    """An archive's files, within a skill's limits. Its first bytes say which kind it is."""
    try:
        tree = dict((_zipped if data.startswith(b"PK") else _tarred)(data, Allowance()))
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
        raise SkillmanError(
            f"{shown} is not a zip or tar.gz archive, or is damaged.",
            "Check the address. If it is a git repository's, add .git to it.",
        ) from None
    return tree


def unwrapped(tree: Tree) -> Tree:
    """Without the one folder that a release is packed in, whose name changes with each."""
    tops = {path.partition("/")[0] for path in tree}
    if len(tops) != 1 or (top := tops.pop()) in tree or top == "skills" or top[0] == ".":
        return tree
    inner = {path.partition("/")[2]: file for path, file in tree.items()}
    # A skill with no name of its own goes by its folder's.
    return tree if skill_file(inner) else inner


def _zipped(data: bytes, allowance: Allowance) -> Iterator[tuple[str, File]]:
    # ZipFile reads its whole directory at once, so the entries' signatures are counted first.
    if data.count(b"PK\1\2") > 10 * limits.SKILL_FILES:
        raise LimitError(f"it is over the limit of {limits.SKILL_FILES:,} files and folders")
    with zipfile.ZipFile(BytesIO(data)) as archive:
        for entry in archive.infolist():
            name = entry.filename.replace("\\", "/")
            if not (path := _admitted(name, entry.file_size, allowance)) or name.endswith("/"):
                continue
            if entry.flag_bits & 1:
                raise _RefusedError("it needs a password")
            # The other methods cannot be stopped at the size that an entry claims.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise _RefusedError(f"{path} is compressed by another method than deflate")
            with archive.open(entry) as file:
                yield path, File(file.read(entry.file_size + 1), _mode(entry.external_attr >> 16))


def _tarred(data: bytes, allowance: Allowance) -> Iterator[tuple[str, File]]:
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=BytesIO(data)).read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise LimitError(f"it is over the limit of {limits.SKILL_BYTES // limits.MIB} MiB")
    files: dict[str, File] = {}
    with tarfile.open(fileobj=BytesIO(data), mode="r:") as archive:
        for entry in archive:
            twin = files.get(posixpath.normpath(entry.linkname)) if entry.islnk() else None
            if not (
                path := _admitted(entry.name, len(twin.data) if twin else entry.size, allowance)
            ):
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


def _admitted(name: str, size: int, allowance: Allowance) -> str | None:
    """An entry's path, counted against the limits. None for litter, and for the root."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    path = "/".join(parts)
    allowance.take(path, max(size, 0))
    if size < 0:
        raise ValueError(size)
    # macOS stores a file's attributes beside it, as ._NAME.
    if not parts or (".." not in parts and (_LITTER & {*parts} or parts[-1].startswith("._"))):
        return None
    if name.startswith("/") or not is_inner_path(path):
        raise _RefusedError(f"the path {name[:200]!r} is not safe to write")
    return path


def _mode(bits: int) -> int:
    return LINK if stat.S_ISLNK(bits) else EXECUTABLE if bits & stat.S_IXUSR else REGULAR


def leads_out(link: str, target: bytes) -> bool:
    reached = posixpath.normpath(posixpath.join(encode(posixpath.dirname(link)), target))
    return reached.split(b"/")[0] in (b"", b"..")
