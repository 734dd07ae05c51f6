"""A library's local skills as a commit has them, to tell what has gone from them since."""

from contextlib import suppress
from functools import cached_property

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._git.command import ask_git
from skillman._library.evaluate import Verdict
from skillman._library.provenance import parse_provenance
from skillman._library.report import placed
from skillman._library.snapshot import CommitSnapshot
from skillman._library.view import LibraryView
from skillman._skill.notice import Notice
from skillman._skill.rewrite import apply_rewrites
from skillman._skill.tree import Tree, changed_paths, decode, with_folders


class Past:
    """With no `revision` it is the last commit, and one that cannot be read is no error."""

    def __init__(self, library: LibraryView, revision: str | None) -> None:
        self._library = library
        self._revision = revision
        if revision is not None and self._files is None:
            hint = "Check its name. A shallow clone must fetch it first."
            raise SkillmanError(f"'{revision}' is no commit of this repository.", hint)

    def losses(self, skill: Verdict) -> list[Notice]:
        """Warn of a person's own text that a skill had then, and has no more."""
        if not skill.local or not self._may_have_lost(skill.local) or self._files is None:
            return []
        try:
            before = self._files.read_folder(skill.local)
            if not before or not changed_paths(before, skill.tree):
                return []
            old_base = self._unedited_copy(skill.key) if skill.kind == "fork" else {}
        except SkillmanError:
            if self._revision is None:
                return []
            raise
        from skillman._library.render import unedited_copy
        from skillman._merge.vanishing import vanished_warnings

        base: Tree = {}
        if skill.kind == "fork":
            base = unedited_copy(self._library, skill.key, skill.provenance)
        notices = vanished_warnings(before, skill.tree, old_base, base, self._revision or "HEAD")
        return [placed(notice, skill.key, skill.local) for notice in notices]

    def _may_have_lost(self, folder: str) -> bool:
        """Return whether a folder may lack a line that it had. Git's answer spares reading it."""
        files = self._library.files
        committed = files.committed_id(folder)
        if self._revision is not None:
            return not (committed and self._files and self._files.committed_id(folder) == committed)
        if committed or files.status is None or files.status.head is None:
            return False
        return f"{folder}/" not in self._only_grown

    @cached_property
    def _only_grown(self) -> set[str]:
        """The folders in `local/` that git sees changed since HEAD, by added lines alone."""
        options = ["--numstat", "-z", "--relative", "--no-renames"]
        root = self._library.place.root
        output = ask_git(root, "diff-index", *options, "HEAD", "--", layout.LOCAL)
        changed, shrunk = [], []
        for line in decode(output).split("\0")[:-1]:
            _, deleted, path = line.split("\t", 2)
            changed.append(path)
            if deleted != "0":
                shrunk.append(path)
        return with_folders(changed) - with_folders(shrunk)

    @cached_property
    def _files(self) -> CommitSnapshot | None:
        """The library in the revision's commit, or None if that cannot be read."""
        from skillman._git.repository import Repository, explaining_git_errors

        place = self._library.place
        if place.git_dir and self._revision != "":
            with suppress(SkillmanError), explaining_git_errors():
                repository = Repository(place)
                if commit := repository.commit_at(self._revision or "HEAD"):
                    return CommitSnapshot(place, repository.objects, commit.tree)
        return None

    def _unedited_copy(self, key: str) -> Tree:
        """Return what a fork would have been in that commit with no edits."""
        assert self._files
        base = self._files.read_folder(layout.base_folder(key)) or {}
        record = self._files.read_file(layout.provenance_file(key))
        return apply_rewrites(base, parse_provenance(record, key).rewrites) if record else base
