"""Where a library is, and where each thing lives in it. Paths inside a library are POSIX."""

import os
from typing import NamedTuple

from blake3 import blake3

from skillman._errors import NotFoundError, SkillmanError
from skillman._skill.names import is_key, key_of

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
BASELINE_SUFFIX = ".baseline.jsonl"
REASONS_SUFFIX = ".reasons.jsonl"
OPTIONAL_RECORDS = (BASELINE_SUFFIX, REASONS_SUFFIX)
RECORDS = (PROVENANCE_SUFFIX, *OPTIONAL_RECORDS)

# A part is what a source's skills share. No skill's key has a plus sign, so these never clash.
SUPPORT_SUFFIX = "+support"
PLUGIN_SUFFIX = "+plugin"
_PART_FOLDERS = {SUPPORT_SUFFIX: SUPPORT, PLUGIN_SUFFIX: PLUGINS}


def support_key(source: str) -> str:
    return source + SUPPORT_SUFFIX


def plugin_key(plugin: str) -> str:
    return plugin + PLUGIN_SUFFIX


def is_part(key: str) -> bool:
    """Return whether a key names support files or a plugin, and not a skill."""
    return key.endswith((SUPPORT_SUFFIX, PLUGIN_SUFFIX))


def bare_name(key: str) -> str:
    """Return a key without the suffix that marks a part."""
    if is_part(key):
        return key.rpartition("+")[0]
    return key


def unit_key(name: str) -> str:
    """Return the key of the skill or part that a person has named. Raises UnsafeNameError."""
    bare = bare_name(name)
    return key_of(bare) + name.removeprefix(bare)


def is_unit_key(text: str) -> bool:
    return is_key(bare_name(text))


def key_at(path: str) -> str:
    """Return the key of the skill or part that a folder or a record belongs to."""
    area, _, name = path.replace(os.sep, "/").rpartition("/")
    for suffix, folder in _PART_FOLDERS.items():
        if area == folder:
            return name + suffix
    for suffix in RECORDS:
        name = name.removesuffix(suffix)
    # The folder of a waiting merge may have its branch after an at sign.
    return name.partition("@")[0]


def upstream_folder(source: str, key: str) -> str:
    """Return the folder of a skill's or a part's pristine copy."""
    for suffix, folder in _PART_FOLDERS.items():
        if key.endswith(suffix):
            return f"{folder}/{bare_name(key)}"
    return f"{UPSTREAM}/{source}/{key}"


def rewritten_folder(source: str, key: str) -> str:
    """Return the copy that serves for an upstream skill whose pristine paths would not work."""
    return f"{REWRITTEN}{source}/{key}"


def local_folder(key: str) -> str:
    return f"{LOCAL}/{key}"


def provenance_file(key: str) -> str:
    return f"{LOCAL}/{key}{PROVENANCE_SUFFIX}"


def baseline_file(key: str) -> str:
    return f"{LOCAL}/{key}{BASELINE_SUFFIX}"


def reasons_file(key: str) -> str:
    return f"{LOCAL}/{key}{REASONS_SUFFIX}"


def base_folder(key: str) -> str:
    return f"{BASE}/{key}"


def own_paths(key: str) -> list[str]:
    """Return the folders and records that make up a fork or a learned skill."""
    return [local_folder(key), base_folder(key), *(f"{LOCAL}/{key}{suffix}" for suffix in RECORDS)]


def stand_in_folder(key: str) -> str:
    """Return the copy of the base that serves for a quarantined skill with no original."""
    return f"{STAND_IN}/{key}"


class Place(NamedTuple):
    """A library's folder and the repository around it, as real absolute paths."""

    root: str
    work_tree: str | None
    git_dir: str | None

    @property
    def prefix(self) -> str:
        """The library's path in its repository: empty, or ending in a slash."""
        if self.work_tree in (None, self.root):
            return ""
        return os.path.relpath(self.root, self.work_tree).replace(os.sep, "/") + "/"

    @property
    def state(self) -> str:
        """This clone's own records. In git's folder they are untracked, and no agent looks."""
        git_dir = self.git_dir or os.path.join(self.root, ".git")
        return os.path.join(git_dir, f"skillman{self._tag}")

    @property
    def _tag(self) -> str:
        """What tells this library's names from those of the repository's other libraries."""
        if not self.prefix:
            return ""
        return f"-{blake3(os.fsencode(self.prefix)).hexdigest(4)}"

    @property
    def state_id(self) -> str:
        """A name for this library in this worktree, among the refs that all worktrees share."""
        return blake3(self.state.encode("utf-8", "surrogateescape")).hexdigest()[:12]

    def base_ref(self, key: str) -> str:
        """Return the name of the ref that points at a fork's base commit."""
        return f"refs/skillman/base{self._tag}/{key}"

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
        """Return a path as a plan names it: relative inside the work tree, else absolute."""
        inner = real_path.removeprefix(self.root + os.sep).replace(os.sep, "/")
        outside = not real_path.startswith(self.root + os.sep) or ".git" in inner.split("/")
        return real_path if outside else inner


def user_root() -> str:
    from platformdirs import user_data_dir

    return os.path.realpath(os.path.join(user_data_dir("skillman"), "library"))


def place_at(folder: str) -> Place:
    """Return the place of a library in exactly this folder, whether or not one is there yet."""
    root = os.path.realpath(folder)
    # The user's library is a repository of its own, even when their home folder is one.
    tops = [root] if Place(root, None, None).is_user else _upwards(root)
    for top in tops:
        marker = os.path.join(top, ".git")
        if os.path.isfile(os.path.join(marker, "HEAD")):
            return Place(root, top, os.path.realpath(marker))
        if os.path.isfile(marker):
            with open(marker, "rb") as pointer:
                target = os.fsdecode(pointer.read().removeprefix(b"gitdir:").strip())
            return Place(root, top, os.path.realpath(os.path.join(top, target)))
    return Place(root, None, None)


def find_place(start: str, *, or_new: bool = False, or_undone: bool = False) -> Place:
    """Return the nearest library at or above a folder.

    With `or_new`, where there is none, return where a new one would go. With `or_undone`, a library
    whose first operation was undone counts too.
    """
    here = place_at(start)
    if os.path.isfile(here.root):
        raise SkillmanError(f"{start} is a file.", "Give the library's folder.")
    folders = [here.root] if here.is_user else _upwards(here.root)
    for folder in folders:
        if os.path.lexists(os.path.join(folder, CONFIG)):
            return place_at(folder)
        if or_undone and os.path.isdir(f"{place_at(folder).state}/operations"):
            return place_at(folder)
        if folder == here.work_tree:
            break
    if or_new:
        return here
    # An `eject` that was cut short may have taken the config already.
    for place in map(place_at, folders):
        if place.git_dir and place.git_dir == here.git_dir and os.path.exists(place.journal):
            return place
    flag = " -g" if here.is_user else ""
    raise NotFoundError(
        f"There is no {CONFIG} in {here.root} or above it.",
        f"Start a library with `skillman{flag} add SOURCE` or `skillman{flag} init`.",
    )


def _upwards(folder: str) -> list[str]:
    """Return a folder and each folder above it, nearest first."""
    parent = os.path.dirname(folder)
    return [folder] if parent == folder else [folder, *_upwards(parent)]
