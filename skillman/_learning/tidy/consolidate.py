"""`consolidate`: tidying an agent's instructions, memory and logs."""

from collections.abc import Iterator
from contextlib import nullcontext
from datetime import date
from pathlib import Path

from skillman._errors import SkillmanError
from skillman._learning.clock import Clock, system_clock
from skillman._learning.proposals import FileEdit as FileChange
from skillman._learning.records import memory_lock
from skillman._learning.rules.conversation import estimate_tokens
from skillman._learning.schedule import SWITCHES
from skillman._learning.tidy import regrouping
from skillman._learning.tidy.adviser import Adviser
from skillman._learning.tidy.readers import Prose
from skillman._learning.tidy.repeats import without_repeats
from skillman._learning.tidy.tidying import INTERRUPTED, Tidying, a_few
from skillman._learning.tidy.workspace import named_files, read_prose
from skillman._operations.change.change import Options
from skillman._operations.change.frame import changing
from skillman._operations.change.report import Report
from skillman._rules.text.statements import statements
from skillman._rules.tree import encode
from skillman._storage.layout import Place


def consolidate(place: Place, options: Options, *, clock: Clock = system_clock) -> Report:
    """Apply what is lossless as one operation, and propose what changes what an agent is told."""
    tidying = Tidying("consolidate", SWITCHES["consolidate"], place, options, clock)
    with nullcontext() if options.dry_run else memory_lock(tidying.state):
        work = _Consolidation(tidying, clock().date())
        work.remove_repeats()
        work.regroup()
        return tidying.finish(work.write())


class _Consolidation:
    """Holds the workspace as it was read, and as the pass would leave it."""

    def __init__(self, tidying: Tidying, today: date) -> None:
        self._tidying = tidying
        self._files: dict[str, Prose] = {}
        policy = tidying.settings.policy
        for name, role in named_files(policy, today):
            try:
                found = read_prose(Path(tidying.place.root), policy, name, role)
            except SkillmanError as error:
                tidying.tell("warning", "unreadable", error.message, hint=error.hint)
                continue
            if found:
                path, file = found
                known = self._files.get(path)
                self._files[path] = known._replace(names=(*known.names, name)) if known else file
        self._read = dict(self._files)
        self._done: dict[str, list[str]] = {}

    def remove_repeats(self) -> None:
        for path, file in self._read.items():
            text, removed = without_repeats(file.text)
            if removed:
                named = a_few([repr(said[:60]) for said in removed])
                self._set(path, text, f"removed the repeat of {named}")

    def regroup(self) -> None:
        paths = [path for path, file in self._files.items() if _says_something(file.text)]
        if not paths:
            return
        with self._tidying.consulting() as adviser:
            try:
                batches = list(self._batches(adviser))
            except SkillmanError as error:
                self._tidying.leave(f"regrouping {a_few(paths)}", error)
                return
            for shown in batches:
                if not set(paths).isdisjoint(shown):
                    self._regroup(adviser, shown)

    def write(self) -> Report | None:
        if not self._done:
            return None
        tidying = self._tidying
        with changing(
            tidying.place, tidying.options, "consolidate {skills}", capture=False
        ) as change:
            stale = [
                path
                for path, file in self._read.items()
                if change.draft.read_file(path) != encode(file.text)
            ]
            # A sentence may have gone from one file because another had it.
            shaken = [path for path in stale if self._read[path].role != "log"]
            for path, details in self._done.items():
                if causes := [path] if path in stale else self._read[path].role != "log" and shaken:
                    message = f"{path} was not written, because {causes[0]} changed meanwhile"
                    tidying.tell("error", INTERRUPTED, message, hint="Run the command again.")
                else:
                    change.draft.write_file(path, encode(self._files[path].text))
                    change.did(path, "tidied", "; ".join(details))
        return change.report

    def _batches(self, adviser: Adviser) -> Iterator[list[str]]:
        """As many files together as one reply can hold, and the logs apart from the rest."""
        room = adviser.room
        for logs in (False, True):
            batch: list[str] = []
            used = 0
            for path, file in self._files.items():
                if (file.role == "log") != logs or (logs and not _says_something(file.text)):
                    continue
                try:
                    adviser.require_rewritable([file.text])
                except SkillmanError as error:
                    self._tidying.leave(f"regrouping {path}", error)
                    continue
                if used + (size := estimate_tokens(file.text)) > room:
                    yield batch
                    batch, used = [], 0
                batch.append(path)
                used += size
            yield batch

    def _regroup(self, adviser: Adviser, shown: list[str]) -> None:
        work = f"regrouping {a_few(shown)}"
        try:
            answer = adviser.ask(regrouping.question(self._files, shown))
        except SkillmanError as error:
            self._tidying.leave(work, error)
            return
        lossless, moves, losses = regrouping.verdict_on(answer, self._files, shown)
        self._tidying.reject(work, [str(loss) for loss in losses])
        for path, text in lossless.items():
            self._set(path, text, "regrouped by the model, with no statement lost")
        if moves:
            reason = f"move content between files that different agents read: {a_few([*moves])}"
            self._hold(reason, regrouping.moved(self._files, moves), moves)
        for contradiction in answer.contradictions:
            if settled := regrouping.settlement(contradiction, self._files):
                reason = f"settle a contradiction by dropping {settled.dropped!r}"
                self._hold(reason, settled.evidence, {settled.path: settled.text})

    def _hold(self, reason: str, evidence: list[str], texts: dict[str, str]) -> None:
        """A change to what an agent is told waits, unless the owner has lifted the hold."""
        if self._tidying.settings.policy.applies_instructions:
            for path, text in texts.items():
                self._set(path, text, f"with the hold lifted, did {reason}")
        else:
            changes = [FileChange(path, self._files[path].text, texts[path]) for path in texts]
            self._tidying.propose(a_few([*texts]), reason, evidence, changes)

    def _set(self, path: str, text: str, detail: str) -> None:
        self._files[path] = self._files[path]._replace(text=text)
        self._done.setdefault(path, []).append(detail)


def _says_something(text: str) -> bool:
    return any(found.kind != "heading" for found in statements(text))
