"""A change in the making: the draft that an operation writes to, and the report that it fills."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from skillman._errors import BusyError, SkillmanError
from skillman._operations.change.options import Options
from skillman._operations.change.report import Outcome, Report
from skillman._rules.notice import Level, Notice
from skillman._rules.tree import Tree, digest, saved_like
from skillman._storage import layout
from skillman._storage.config import raise_format, toml_document
from skillman._storage.files.draft import Draft
from skillman._storage.files.plan import Move
from skillman._storage.git.objects import Node
from skillman._storage.git.repository import Repository
from skillman._storage.pins import PinnedSource, dump_lock
from skillman._storage.serving import Survey
from skillman._storage.sources.opening import Sources
from skillman._storage.view import LibraryView

if TYPE_CHECKING:
    from tomlkit import TOMLDocument


class Change:
    def __init__(
        self,
        draft: Draft,
        options: Options,
        summary: str,
        sources: Sources,
        repository: Repository | None,
    ) -> None:
        """There is no `repository` only in the dry run of a library's first command."""
        self.draft = draft
        self.repository = repository
        self.place = draft.place
        self.library = LibraryView(draft)
        self.sources = sources
        self.report = Report(summary, options.dry_run)
        self.commits = self.library.config.commit if options.commit is None else options.commit
        self.committed_as: dict[str, Node | None] = {}
        """Paths that enter the commit otherwise than they are written."""
        self.generated: set[str] = set()
        self.former_copies: set[str] = set()
        self.links: dict[str, bool] = {}
        """The entries of served folders that the plan has, and whether their skill serves."""
        self.heirs: dict[str, str] = {}
        """The key that a former key, or a folder from outside the library, now goes by."""
        self.moves: list[Move] = []
        self.withheld: dict[str, dict[str, int]] = {}
        self.damaged: set[str] = set()
        """Upstream copies that differ from the lock, and could not be put back."""
        self.undoes: str | None = None
        self.refused = False
        self.reports_every_quarantine = False
        self._lock_changed = False

    @contextmanager
    def attempt(self, on_failure: Callable[[SkillmanError], object]) -> Iterator[None]:
        """One skill's step. If it fails, nothing that it planned or reported is left."""
        library, report = self.library, self.report
        lock, lock_changed, config = vars(library).get("lock"), self._lock_changed, library.config
        outcomes, notices, diff = len(report.skills), len(report.notices), report.diff
        try:
            with self.draft.savepoint():
                yield
        except BusyError:
            raise
        except SkillmanError as error:
            del report.skills[outcomes:], report.notices[notices:]
            report.diff, self._lock_changed = diff, lock_changed
            if library.config is not config:
                library.read_config()
            if vars(library).get("lock") is not lock:
                library.set_lock(lock)
            on_failure(error)

    def survey(self) -> Survey:
        """The skills as the change so far would leave them."""
        return Survey(self.library)

    def did(self, name: str, action: str, detail: str = "") -> None:
        self.report.skills.append(Outcome(name, action, detail))

    def tell(
        self, level: Level, code: str, message: str, skill: str | None = None, hint: str = ""
    ) -> None:
        self.report.notices.append(Notice(level, code, message, skill, hint=hint))

    def tell_error(self, code: str, error: SkillmanError, skill: str | None = None) -> None:
        """One skill's or source's failure, which must not hold up the others."""
        self.tell("error", code, error.message, skill, error.hint)

    def skip(self, skill: str, code: str, error: SkillmanError) -> None:
        self.did(skill, "skipped")
        self.tell_error(code, error, skill)

    def refuse(self, message: str, hint: str) -> None:
        """Write nothing, and report why."""
        self.refused = True
        self.report.skills.clear()
        self.tell("error", "refused", message, hint=hint)

    @contextmanager
    def editing_config(self) -> Iterator["TOMLDocument"]:
        old = self.draft.read_file(layout.CONFIG) or b""
        document = toml_document(old)
        yield document
        raise_format(document)
        self.draft.write_file(layout.CONFIG, saved_like(old, document.as_string()))
        self.library.read_config()

    def pin(self, source: str, pinned: PinnedSource | None) -> None:
        lock = {name: entry for name, entry in self.library.lock.items() if name != source}
        self.library.set_lock(lock | ({source: pinned} if pinned else {}))
        self._lock_changed = True

    def start_lock(self) -> None:
        """Begin again from an empty lock."""
        self.library.set_lock({})
        self._lock_changed = True

    def remove_lock(self) -> None:
        self.draft.remove(layout.LOCK)
        self.library.set_lock({})
        self._lock_changed = False

    def write_lock(self) -> None:
        if self._lock_changed:
            data, old = dump_lock(self.library.lock), self.draft.read_file(layout.LOCK) or b""
            self.draft.write_file(layout.LOCK, old if old.replace(b"\r\n", b"\n") == data else data)

    def set_aside(self, key: str, tree: Tree, reason: str) -> None:
        """Keep an edit that has no place in the library, and ask a person to look at it."""
        hint = f"Copy what you want from {self.keep_aside(key, tree)}"
        self.tell("error", "set-aside", f"an edit was set aside: {reason}", key, hint)

    def keep_aside(self, key: str, tree: Tree) -> str:
        """Write files where a person can find them and no agent looks. Return the folder."""
        folder = os.path.join(self.place.state, "set-aside", f"{key}-{digest(tree)[:8]}")
        self.draft.write(folder, tree)
        return folder
