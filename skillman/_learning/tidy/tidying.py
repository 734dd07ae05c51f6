"""What the two passes share: their switches, their proposals, and saying what was left."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._learning.proposals import FileEdit, Proposal, Queue
from skillman._learning.tidy.adviser import Adviser, consulting
from skillman._library.apply import recover_if_needed
from skillman._library.model_work import add_news
from skillman._library.report import Options, Outcome, Report
from skillman._library.snapshot import Snapshot
from skillman._model.clock import Clock
from skillman._model.settings import load_settings
from skillman._skill.notice import Level, Notice
from skillman._skill.tree import Tree, decode, encode

INTERRUPTED = "interrupted"
"""The code of a notice about work that is worth trying again soon."""

MOST_NAMED = 4
"""How many items a message lists before it counts the rest."""

_MOST_FAULTS = 10


class Tidying:
    """One pass. Nothing reaches the queue before `finish`, so a failed write proposes nothing."""

    def __init__(
        self, command: str, switches: tuple[str, ...], place: Place, options: Options, clock: Clock
    ) -> None:
        self.command = command
        self.place = place
        self.options = options
        self.settings = load_settings(Path(place.root))
        if reason := self.settings.why_off(*switches):
            raise SkillmanError(f"`{command}` is switched off: {reason}.", "See `skillman config`.")
        self.state = Path(place.state)
        self._clock = clock
        self._run: str | None = None
        self._proposals: list[tuple[str, Proposal]] = []
        self._left: dict[tuple[str, str], list[str]] = {}
        self._notices = [] if options.dry_run else recover_if_needed(place)

    @contextmanager
    def consulting(self) -> Iterator[Adviser]:
        """Yield the model, and report it if that stops answering."""
        dry_run = self.options.dry_run
        if self.settings.model.name and not dry_run:
            # Whatever would stop the write, such as a rebase, is found before a model is paid.
            with changing(self.place, self.options._replace(dry_run=True), "", capture=False):
                pass
        with consulting(self.settings, self.state, self.command, self._clock, dry_run) as adviser:
            self._run = adviser.run
            yield adviser
        if adviser.interrupted:
            self.tell("warning", INTERRUPTED, "the model stopped answering before the end")

    def tell(
        self, level: Level, code: str, message: str, skill: str | None = None, hint: str = ""
    ) -> None:
        """Add a notice to the report."""
        self._notices.append(Notice(level, code, message, skill, hint=hint))

    def leave(self, work: str, why: SkillmanError) -> None:
        """Note work that was left undone, and why."""
        self._left.setdefault((why.message, why.hint), []).append(work)

    def reject(self, work: str, faults: list[str]) -> None:
        """Report the steps that were rejected."""
        for fault in faults[:_MOST_FAULTS]:
            self.tell("warning", "rejected", f"{work}: rejected {fault}")
        if more := len(faults[_MOST_FAULTS:]):
            hint = f"`skillman runs show {self._run}` shows the model's answer."
            self.tell("warning", "rejected", f"{work}: and {more} more", hint=hint)

    def propose(
        self, subject: str, reason: str, evidence: list[str], changes: list[FileEdit]
    ) -> None:
        """Keep a proposal for the queue."""
        self._proposals.append(
            (subject, Proposal(self.command, reason, evidence, changes, self._run))
        )

    def was_proposed(self, reason: str) -> bool:
        """Return whether a proposal with this reason waits or was rejected.

        One that was made for other versions of its files does not count.
        """
        disk = Snapshot(self.place)
        return any(
            (earlier.origin, earlier.reason) == (self.command, reason)
            and not earlier.is_written
            and all(
                disk.read_file(file.path) == (None if file.before is None else encode(file.before))
                for file in earlier.changes
            )
            for earlier in Queue(self.state).all()
        )

    def finish(self, report: Report | None) -> Report:
        """Queue the proposals, and return the report of the whole pass.

        `report` is that of the pass's one operation, or None if it wrote nothing.
        """
        report = report or Report(self.command, self.options.dry_run)
        for subject, proposal in self._proposals:
            detail = proposal.reason
            if not self.options.dry_run:
                if self.was_proposed(proposal.reason):
                    continue
                proposal = Queue(self.state).add(proposal, self._clock())
                detail += f"; see `skillman proposals show {proposal.id}`"
            if proposal.status == "waiting":
                report.skills.append(Outcome(subject, "proposed", detail))
        is_proposed = any(outcome.action == "proposed" for outcome in report.skills)
        if is_proposed and not self.options.dry_run:
            add_news(self.place, learned=0)
        for (why, hint), works in self._left.items():
            self.tell("note", "left", f"{joined_clauses(works)}: left undone. {why}", hint=hint)
        report.notices += self._notices
        return report


def joined_clauses(clauses: list[str]) -> str:
    """Join the first few clauses with semicolons, since they may have commas. Count the rest."""
    text = "; ".join(clauses[:MOST_NAMED])
    if len(clauses) > MOST_NAMED:
        text += f" and {len(clauses) - MOST_NAMED} more"
    return text


def file_changes(folder: str, before: Tree, after: Tree) -> list[FileEdit]:
    """Return the edits that turn one version of a folder into another."""

    def text(tree: Tree, path: str) -> str | None:
        return decode(tree[path].data) if path in tree else None

    return [
        FileEdit(f"{folder}/{path}", text(before, path), text(after, path), file.mode)
        for path, file in sorted({**before, **after}.items())
        if before.get(path) != after.get(path)
    ]
