"""Which files in a skill's folder are private. Every reader of such a folder asks here.

A file is private when upstream does not ship it, git does not track it, and a rule names it. It is
never read. See docs/formats.md.
"""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from skillman._files import layout
from skillman._files.layout import Place
from skillman._git.command import ask_git
from skillman._git.config import GitConfig
from skillman._git.ignoring import IGNORE_FILE, IgnoreRules, WorkTreeRules, read_ignore_file
from skillman._skill.tree import Tree, decode, with_folders

PrivacyTest = Callable[[str], bool]
"""Says whether a path in a skill is private. A folder's path ends in a slash."""

_CACHES = re.compile(r"(?:^|/)(?:\.DS_Store|Thumbs\.db|__pycache__|[^/]*\.pyc)(?:/|$)")
_EDITOR_FILES = re.compile(
    r".*(?:~|\.sw[op]|\.bak|\.kate-swp|___jb_(?:tmp|old)___)|\..*\.sw[a-p]|#.*#|\.[#_].*|~\$.*"
)
_INSTALLED_PACKAGES = ("node_modules", ".venv", "venv", "__pypackages__")
_SECRET_FOLDERS = (".aws", ".gnupg", ".ssh")
_SECRET_FILES = re.compile(
    r"""
      \.env | \.env[.-].* | .*\.env | \.envrc | \.dev\.vars
    | id_(?:rsa|dsa|ecdsa|ed25519)(?:_[^.]*)? | .*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore)
    | [._]netrc | \.npmrc | \.pypirc | \.git-credentials | \.pgpass | \.htpasswd
    | \.?(?:credentials|secrets?)(?:\.(?:json|toml|ya?ml|ini))?
    | (?:client[_-]secret|service[_-]account).*\.json
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SAMPLE = re.compile(r"(?:^|[._-])(?:example|sample|template|tmpl|dist)(?:$|[._-])", re.IGNORECASE)


def is_cache(path: str) -> bool:
    """Return whether the system makes a file again. It is no part of a skill, even if tracked."""
    return bool(_CACHES.search(path))


def is_transient(path: str) -> bool:
    """Return whether a path is a cache, an empty folder or an editor's file.

    These are of use only beside the copy that they are in.
    """
    if path.endswith("/") or is_cache(path):
        return True
    return bool(_EDITOR_FILES.fullmatch(posixpath.basename(path)))


def is_litter(path: str) -> bool:
    """Return whether a path is an editor's file or a tree of installed packages, or lies in one."""
    *folders, name = path.split("/")
    if any(part in _INSTALLED_PACKAGES for part in (*folders, name)):
        return True
    return bool(_EDITOR_FILES.fullmatch(name))


def is_secret(path: str) -> bool:
    """Return whether a path has one of the usual names of secrets. A folder's ends in a slash."""
    *folders, name = path.split("/")
    if any(folder.lower() in _SECRET_FOLDERS for folder in folders):
        return True
    return bool(_SECRET_FILES.fullmatch(name)) and not _SAMPLE.search(name)


class Privacy:
    """The rules that make files private in a library, or in a folder that is a source.

    `shipped_files` returns the paths that upstream ships in a folder. In a library, `places_of`
    returns the other folders where a skill lies, since the ignore rules there count too.
    """

    def __init__(
        self, place: Place, shipped_files: Callable[[str], Collection[str]] = lambda folder: ()
    ) -> None:
        self.place = place
        self.git_config = GitConfig(place)
        self.places_of: Callable[[str], list[str]] = lambda key: []
        self._shipped_files = shipped_files
        self._ignore: Sequence[str] = ()
        self._tracked: dict[str, set[str]] = {}
        self._rules: dict[str, WorkTreeRules] = {}

    @property
    def rules(self) -> WorkTreeRules:
        """The ignore rules of the library's own repository."""
        return self.rules_at(self.place.root)[0]

    def ignore(self, patterns: Sequence[str]) -> None:
        """Take the library's `ignore`. Raises ValueError for a broken pattern."""
        self._ignore = patterns
        if patterns:
            from pathspec import GitIgnoreSpec

            self._spec = GitIgnoreSpec.from_lines(patterns)

    def is_left_out(self, path: str) -> bool:
        """Return whether a file is not installed although upstream has it."""
        return is_cache(path) or ".git" in path.split("/") or self.in_ignore(path)

    def in_ignore(self, path: str) -> bool:
        """Return whether the library's `ignore` names a path in a skill."""
        return bool(self._ignore) and path.lower() != "skill.md" and self._spec.match_file(path)

    def of(self, folder: str, shipped: Collection[str] | None = None) -> "FolderPrivacy":
        """Return the rules for one folder. By default the records say what upstream ships."""
        if shipped is None:
            shipped = self._shipped_files(folder)
        return FolderPrivacy(self, folder, shipped)

    def is_ignored_skill(self, folder: str) -> bool:
        """Return whether this repository ignores a whole skill, and tracks nothing of it."""
        real = self.place.absolute(folder)
        if not real.startswith(self.rules.top + os.sep):
            return False
        rules, path = self.rules_at(real)
        return rules.hides_skill(path) and not self.is_tracked(real, "")

    def is_tracked(self, real_folder: str, path: str) -> bool:
        """Return whether git tracks a file in a folder, or anything under a path with a slash."""
        store = self.place.absolute(layout.STORE)
        # One listing serves for the folder's neighbours too.
        if os.path.lexists(f"{real_folder}/.git"):
            area = real_folder
        elif real_folder.startswith(store + os.sep):
            area = store
        else:
            area = os.path.dirname(real_folder)
        inner = real_folder[len(area) :].replace(os.sep, "/")
        return f"{inner}/{path}".lstrip("/") in self.tracked_in(area)

    def tracked_in(self, folder: str) -> set[str]:
        """Return the files and folders that git tracks under a folder. Folders end in a slash."""
        if folder not in self._tracked:
            place, listing = layout.place_at(folder), b""
            if place.work_tree:
                listing = ask_git(place.work_tree, "ls-files", "-z", "--", place.prefix or ".")
            paths = decode(listing).split("\0")[:-1]
            prefix = place.prefix
            self._tracked[folder] = with_folders([path.removeprefix(prefix) for path in paths])
        return self._tracked[folder]

    def files_consulted(self) -> set[str]:
        """Return git's files, outside the skills, on which the answers so far depend."""
        files = self.git_config.files()
        # What git tracks in the library's own folder is part of its status.
        if self._tracked.keys() - {self.place.absolute(layout.STORE)}:
            files.add(f"{self.place.git_dir}/index")
        for rules in self._rules.values():
            files |= rules.files_read
        return files

    def rules_at(self, folder: str) -> tuple[WorkTreeRules, str]:
        """Return the rules of the repository that a real folder is in, and its path there."""
        top = self.place.work_tree or self.place.root
        if f"{folder}{os.sep}".startswith(top + os.sep):
            if top not in self._rules:
                self._rules[top] = WorkTreeRules(self.place, self.git_config)
            rules = self._rules[top]
        else:
            parent = os.path.dirname(folder)
            if parent not in self._rules:
                place = layout.place_at(parent)
                self._rules[parent] = WorkTreeRules(place, GitConfig(place))
            rules = self._rules[parent]
        return rules, f"{folder[len(rules.top) :]}/".replace(os.sep, "/").lstrip("/")


class FolderPrivacy:
    """The private files of one copy of a skill.

    Paths are from the skill's folder, and a folder's ends in a slash.
    """

    def __init__(self, privacy: Privacy, folder: str, shipped: Collection[str]) -> None:
        self._privacy = privacy
        self._real = privacy.place.absolute(folder)
        self._shipped = shipped

    def is_private(self, path: str) -> bool:
        """Return whether a path is the user's own, and no part of the skill.

        What upstream ships never is, and caches always are. Any other path is private if git does
        not track it and some rule names it.
        """
        if path in self._shipped or path.lower() == "skill.md" or path in self._shipped_folders:
            return False
        if is_cache(path) or ".git" in path.split("/"):
            return True
        if self._is_record or self._privacy.is_tracked(self._real, path):
            return False
        return (
            is_litter(path)
            or is_secret(path)
            or self._is_virtual_environment(path)
            or self._privacy.in_ignore(path)
            or self.is_ignored_by_git(path)
        )

    def is_ignored_by_git(self, path: str) -> bool:
        """Return whether git's rules name a path, at any place that the skill has."""
        return any(rules.ignores(folder + path) for rules, folder in self._places)

    def without_private_files(self, tree: Tree) -> Tree:
        return {path: file for path, file in tree.items() if not self.is_private(path)}

    @cached_property
    def _shipped_folders(self) -> set[str]:
        return with_folders(self._shipped)

    @cached_property
    def _is_record(self) -> bool:
        """Whether this folder is one of skillman's own records, which hold no private files."""
        state = self._privacy.place.state + os.sep
        is_waiting_merge = self._real.startswith(f"{state}conflicts{os.sep}")
        return self._real.startswith(state) and not is_waiting_merge

    @cached_property
    def _places(self) -> list[tuple[IgnoreRules, str]]:
        """The ignore rules and the skill's path where it lies, is committed, and is served."""
        privacy = self._privacy
        key = layout.key_at(privacy.place.planned(self._real))
        folders = [self._real, *map(privacy.place.absolute, privacy.places_of(key))]
        places = []
        for real in dict.fromkeys(folders):
            work_tree, folder = privacy.rules_at(real)
            rules = work_tree.with_folder(folder, self._read_ignore_file) if folder else work_tree
            # Where git tracks a part of an ignored folder, the rest of it is private.
            is_in_library = real.startswith(privacy.place.absolute(layout.STORE) + os.sep)
            if not (is_in_library and privacy.is_tracked(real, "")):
                rules = rules.without_rules_that_hide(folder)
            places.append((rules, folder))
        return places

    def _read_ignore_file(self, folder: str) -> bytes:
        return read_ignore_file(f"{self._real}/{folder}{IGNORE_FILE}")

    def _is_virtual_environment(self, path: str) -> bool:
        return path.endswith("/") and os.path.exists(f"{self._real}/{path}pyvenv.cfg")
