"""A change in the making: the draft that an operation writes to, and the report that it fills."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from skillman._errors import BusyError, SkillmanError
from skillman._files import layout, records
from skillman._git.objects import Node
from skillman._git.repository import Repository
from skillman._library.config import toml_document
from skillman._library.draft import Draft
from skillman._library.evaluate import Verdict, Verdicts
from skillman._library.lock import PinnedSource, dump_lock
from skillman._library.plan import Move
from skillman._library.report import Options, Outcome, Report
from skillman._library.view import LibraryView
from skillman._skill.notice import Level, Notice
from skillman._skill.tree import Tree, digest, saved_like, with_lf

if TYPE_CHECKING:
    from tomlkit import TOMLDocument

    from skillman._library.marks import Marked
    from skillman._sources.opening import Sources


class PlannedLink(NamedTuple):
    """An entry of an agent's folder that a plan touches, and whether its skill or part serves."""

    key: str
    serves: bool


class Change:
    """What a command drafts. There is no `repository` only in a dry run that starts a library."""

    def __init__(
        self,
        draft: Draft,
        options: Options,
        summary: str,
        sources: "Sources",
        repository: Repository | None,
    ) -> None:
        self.draft = draft
        self.repository = repository
        self.place = draft.place
        self.library = LibraryView(draft)
        self.sources = sources
        self.report = Report(summary, options.dry_run)
        self.commits = self.library.config.commit if options.commit is None else options.commit
        self.commits_later = False
        """True in a sandbox, where the commit is left to the next command outside it."""
        self.committed_as: dict[str, Node | None] = {}
        """Paths that enter the commit otherwise than they are written."""
        self.generated: set[str] = set()
        """Paths that merely follow from the rest, so that an undo makes them anew."""
        self.former_copies: set[str] = set()
        self.links: dict[str, PlannedLink] = {}
        self.heirs: dict[str, str] = {}
        """The key that a former key, or a folder from outside the library, now goes by."""
        self.marked: Marked = {}
        """What `disabled` and `held` stood for when the change began."""
        self.moves: list[Move] = []
        self.withheld: dict[str, dict[str, int]] = {}
        self.damaged: set[str] = set()
        """Upstream copies that differ from the lock, and could not be put back."""
        self.details: list[str] = []
        """Paragraphs for the body of the commit message, which `log` shows."""
        self.undoes: str | None = None
        self.refused = False
        self.reports_every_quarantine = False
        self._lock_changed = False

    @contextmanager
    def attempt(self, on_failure: Callable[[SkillmanError], object]) -> Iterator[None]:
        """Run one skill's step. If it fails, nothing that it planned or reported is left."""
        library, report = self.library, self.report
        lock, lock_changed, config = vars(library).get("lock"), self._lock_changed, library.config
        outcomes, notices, diff = len(report.skills), len(report.notices), report.diff
        details = len(self.details)
        try:
            with self.draft.savepoint():
                yield
        except BusyError:
            raise
        except SkillmanError as error:
            del report.skills[outcomes:], report.notices[notices:], self.details[details:]
            report.diff, self._lock_changed = diff, lock_changed
            if library.config is not config:
                library.read_config()
            if vars(library).get("lock") is not lock:
                library.set_lock(lock)
            on_failure(error)

    def evaluate(self) -> Verdicts:
        """Return the verdicts as the change so far would leave them."""
        return Verdicts(self.library)

    def local_verdict(self, key: str) -> Verdict | None:
        """Return the verdict of a skill or part, if it has a copy in `local/`."""
        verdict = self.evaluate().get(key)
        return verdict if verdict and verdict.local else None

    def did(self, name: str, action: str, detail: str = "") -> None:
        """Report what became of a skill."""
        self.report.skills.append(Outcome(name, action, detail))

    def tell(
        self, level: Level, code: str, message: str, skill: str | None = None, hint: str = ""
    ) -> None:
        """Add a notice to the report."""
        self.report.notices.append(Notice(level, code, message, skill, hint=hint))

    def tell_error(self, code: str, error: SkillmanError, skill: str | None = None) -> None:
        """Report one skill's or source's failure, which must not hold up the others."""
        self.tell("error", code, error.message, skill, error.hint)

    def skip(self, skill: str, code: str, error: SkillmanError) -> None:
        """Report that a skill was passed over, and why."""
        self.did(skill, "skipped")
        self.tell_error(code, error, skill)

    def refuse(self, message: str, hint: str) -> None:
        """Write nothing, and report why."""
        self.refused = True
        self.report.skills.clear()
        self.report.sources.clear()
        self.tell("error", "refused", message, hint=hint)

    @contextmanager
    def editing_config(self) -> Iterator["TOMLDocument"]:
        """Yield skillman.toml to be edited, and draft the result."""
        old = self.draft.read_file(layout.CONFIG) or b""
        document = toml_document(old)
        yield document
        if document.as_string() != toml_document(old).as_string():
            document["format"] = records.FORMAT
        self.draft.write_file(layout.CONFIG, saved_like(old, document.as_string()))
        self.library.read_config()

    def pin(self, source: str, pinned: PinnedSource | None) -> None:
        """Replace a source's entry in the lock, or with None remove it."""
        lock = {name: entry for name, entry in self.library.lock.items() if name != source}
        if pinned:
            lock[source] = pinned
        self.library.set_lock(lock)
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
        """Draft the lock, if the change has touched it. Line ends alone are no reason to."""
        if self._lock_changed:
            data, old = dump_lock(self.library.lock), self.draft.read_file(layout.LOCK) or b""
            self.draft.write_file(layout.LOCK, old if with_lf(old) == data else data)

    def set_aside(self, key: str, tree: Tree, reason: str) -> None:
        """Keep an edit that has no place in the library, and ask a person to look at it."""
        hint = f"Copy what you want from {self.keep_aside(key, tree)}"
        self.tell("error", "set-aside", f"an edit was set aside: {reason}", key, hint)

    def keep_aside(self, key: str, tree: Tree) -> str:
        """Write files where a person can find them and no agent looks. Return the folder."""
        folder = os.path.join(self.place.state, "set-aside", f"{key}-{digest(tree)[:8]}")
        self.draft.write(folder, tree)
        return folder
