"""Where a library is, and where each thing lives in it. Paths inside a library are POSIX."""

import os
from typing import NamedTuple

from blake3 import blake3

from skillman._errors import NotFoundError, SkillmanError

CONFIG = "skillman.toml"
LOCK = "skillman.lock"
STORE = "skill-library"
ATTRIBUTES = f"{STORE}/.gitattributes"
UPSTREAM = f"{STORE}/upstream"
LOCAL = f"{STORE}/local"
BASE = f"{STORE}/.base"
STAND_IN = f"{STORE}/.stand-in"
REWRITTEN = f"{STORE}/.rewritten-"
SUPPORT = f"{STORE}/.support"
PLUGINS = f"{STORE}/.plugins"
SERVED = ".agents/skills"
SERVED_SUPPORT = ".agents/support"
PROVENANCE_SUFFIX = ".provenance.json"


def upstream_folder(source: str, key: str) -> str:
    return f"{UPSTREAM}/{source}/{key}"


def rewritten_folder(source: str, key: str) -> str:
    """The copy that serves for an upstream skill whose paths would not work in the pristine one."""
    return f"{REWRITTEN}{source}/{key}"


def support_folder(source: str) -> str:
    return f"{SUPPORT}/{source}"


def plugin_folder(plugin: str) -> str:
    return f"{PLUGINS}/{plugin}"


def local_folder(key: str) -> str:
    return f"{LOCAL}/{key}"


def provenance_file(key: str) -> str:
    return f"{LOCAL}/{key}{PROVENANCE_SUFFIX}"


def base_folder(key: str) -> str:
    return f"{BASE}/{key}"


def stand_in_folder(key: str) -> str:
    """The copy of the base that serves for a quarantined skill with no original."""
    return f"{STAND_IN}/{key}"


def base_ref(key: str) -> str:
    return f"refs/skillman/base/{key}"


class Place(NamedTuple):
    """A library's folder and the repository around it, as real absolute paths."""

    root: str
    work_tree: str | None
    git_dir: str | None

    @property
    def prefix(self) -> str:
        """The library's path in its repository: empty, or ending in a slash."""
        inner = os.path.relpath(self.root, self.work_tree or self.root)
        return "" if inner == "." else inner.replace(os.sep, "/") + "/"

    @property
    def state(self) -> str:
        """This clone's own records. In git's folder they are untracked, and no agent looks."""
        suffix = f"-{blake3(os.fsencode(self.prefix)).hexdigest(4)}" if self.prefix else ""
        return os.path.join(self.git_dir or os.path.join(self.root, ".git"), f"skillman{suffix}")

    @property
    def journal(self) -> str:
        """The operation under way. It exists only until that is finished or rolled back."""
        return os.path.join(self.state, "journal.json")

    @property
    def is_user(self) -> bool:
        """Whether this is the user's own library. No file can claim that."""
        return os.path.basename(self.root) == "library" and self.root == user_root()

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    def planned(self, real_path: str) -> str:
        """A path as a plan names it: relative inside the work tree, else absolute."""
        inner = real_path.removeprefix(self.root + os.sep).replace(os.sep, "/")
        outside = not real_path.startswith(self.root + os.sep) or ".git" in inner.split("/")
        return real_path if outside else inner


def user_root() -> str:
    from platformdirs import user_data_dir

    return os.path.realpath(os.path.join(user_data_dir("skillman"), "library"))


def place_at(folder: str) -> Place:
    """The place of a library in exactly this folder, whether or not one is there yet."""
    root = os.path.realpath(folder)
    # The user's library is a repository of its own, even when their home folder is one.
    for top in [root] if Place(root, None, None).is_user else _upwards(root):
        marker = os.path.join(top, ".git")
        if os.path.isfile(os.path.join(marker, "HEAD")):
            return Place(root, top, os.path.realpath(marker))
        if os.path.isfile(marker):
            with open(marker, "rb") as pointer:
                target = os.fsdecode(pointer.read().removeprefix(b"gitdir:").strip())
            return Place(root, top, os.path.realpath(os.path.join(top, target)))
    return Place(root, None, None)


def find_place(start: str, *, or_new: bool = False, or_undone: bool = False) -> Place:
    """The nearest library at or above a folder. With `or_new`, else where a new one would go.

    With `or_undone`, also where one was until its first operation was undone.
    """
    here = place_at(start)
    if os.path.isfile(here.root):
        raise SkillmanError(f"{start} is a file.", "Give the library's folder.")
    for folder in [here.root] if here.is_user else _upwards(here.root):
        if os.path.lexists(os.path.join(folder, CONFIG)):
            return place_at(folder)
        if or_undone and os.path.isdir(f"{place_at(folder).state}/operations"):
            return place_at(folder)
        if folder == here.work_tree:
            break
    if or_new:
        return here
    # An `eject` that was cut short may have taken the config already.
    for place in map(place_at, [here.root] if here.is_user else _upwards(here.root)):
        if place.git_dir and place.git_dir == here.git_dir and os.path.exists(place.journal):
            return place
    flag = " -g" if here.is_user else ""
    raise NotFoundError(
        f"There is no {CONFIG} in {here.root} or above it.",
        f"Start a library with `skillman{flag} add SOURCE` or `skillman{flag} init`.",
    )


def _upwards(folder: str) -> list[str]:
    parent = os.path.dirname(folder)
    return [folder] if parent == folder else [folder, *_upwards(parent)]
