"""Archives, from a mapping of paths to text, bytes or files."""

import tarfile
import zipfile
from io import BytesIO

from skillman._skill.tree import LINK, File


def zipped(tree):
    with zipfile.ZipFile(out := BytesIO(), "w") as archive:
        for path, file in _files(tree):
            entry = zipfile.ZipInfo(path)
            entry.external_attr = file.mode << 16
            archive.writestr(entry, file.data, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def tarred(tree):
    with tarfile.open(fileobj=(out := BytesIO()), mode="w:gz") as archive:
        for path, file in _files(tree):
            entry = tarfile.TarInfo(path)
            if file.mode == LINK:
                entry.type, entry.linkname = tarfile.SYMTYPE, file.data.decode()
            else:
                entry.size, entry.mode = len(file.data), file.mode & 0o777
            archive.addfile(entry, BytesIO(file.data))
    return out.getvalue()


def _files(tree):
    for path, it in tree.items():
        yield path, it if isinstance(it, File) else File(it.encode() if isinstance(it, str) else it)
