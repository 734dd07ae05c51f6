"""A library's local skills as a commit has them, to tell what has gone from them since."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from skillman._errors import SkillmanError
from skillman._operations.change.report import placed
from skillman._operations.skills.reading import rewritten_base
from skillman._rules.notice import Notice
from skillman._rules.skill.rewrite import apply_rewrites
from skillman._rules.tree import Tree, changed_paths
from skillman._storage import layout
from skillman._storage.git.objects import node_of
from skillman._storage.provenance import parse_provenance
from skillman._storage.serving import Standing
from skillman._storage.view import LibraryView

if TYPE_CHECKING:
    from skillman._storage.files.committed import Committed


class Past:
    """With no `revision` it is the last commit, and one that cannot be read is no error."""

    def __init__(self, library: LibraryView, revision: str | None) -> None:
        self._library, self._revision = library, revision
        if revision is not None and self._files is None:
            hint = "Check its name. A shallow clone must fetch it first."
            raise SkillmanError(f"'{revision}' is no commit of this repository.", hint)

    def losses(self, skill: Standing) -> list[Notice]:
        if not skill.local or not self._files:
            return []
        try:
            if self._files.node(skill.local) == node_of(skill.tree):
                return []
            before = self._files.read_folder(skill.local)
            if not before or not changed_paths(before, skill.tree):
                return []
            old_base = self._base(skill.key) if skill.kind == "fork" else {}
        except SkillmanError:
            if self._revision is None:
                return []
            raise
        from skillman._rules.gate.vanishing import vanished_warnings

        base = rewritten_base(self._library, skill) if skill.kind == "fork" else {}
        revision = self._revision or "HEAD"
        notices = vanished_warnings(before, skill.tree, old_base, base, revision)
        return [placed(notice, skill.key, skill.local) for notice in notices]

    @cached_property
    def _files(self) -> "Committed | None":
        from skillman._storage.files.committed import Committed
        from skillman._storage.git.repository import Repository, explaining_git_errors

        if self._library.place.git_dir and self._revision != "":
            with suppress(SkillmanError), explaining_git_errors():
                repository = Repository(self._library.place)
                if commit := repository.commit_at(self._revision or "HEAD"):
                    return Committed(self._library.files, repository.objects, commit.tree)
        return None

    def _base(self, key: str) -> Tree:
        assert self._files
        base = self._files.read_folder(layout.base_folder(key)) or {}
        record = self._files.read_file(layout.provenance_file(key))
        return apply_rewrites(base, parse_provenance(record, key).rewrites) if record else base
