"""`consolidate`: tidying an agent's instructions, memory and logs."""

from collections.abc import Iterator
from contextlib import nullcontext
from datetime import date
from pathlib import Path

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._learning.approval import write_workspace_file
from skillman._learning.proposals import FileEdit as FileChange
from skillman._learning.schedule import SWITCHES
from skillman._learning.tidy import regrouping
from skillman._learning.tidy.adviser import Adviser
from skillman._learning.tidy.readers import Prose
from skillman._learning.tidy.regrouping import WHOLE, Shown
from skillman._learning.tidy.repeats import across_days, without_repeats
from skillman._learning.tidy.tidying import INTERRUPTED, Tidying, a_few
from skillman._learning.tidy.workspace import named_files, read_prose
from skillman._library.report import Options, Report
from skillman._model.clock import Clock, system_clock
from skillman._model.conversation import estimate_tokens
from skillman._model.records import memory_lock
from skillman._skill.text.statements import statements
from skillman._skill.tree import encode


def consolidate(place: Place, options: Options, *, clock: Clock = system_clock) -> Report:
    """Apply what is lossless as one operation, and propose what changes what an agent is told."""
    tidying = Tidying("consolidate", SWITCHES["consolidate"], place, options, clock)
    with nullcontext() if options.dry_run else memory_lock(tidying.state):
        work = _Consolidation(tidying, clock().date())
        work.remove_repeats()
        work.merge_days()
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
        # A sentence may go from one of these because another has it.
        self._bound = [{path for path, file in self._read.items() if file.role != "log"}]

    def remove_repeats(self) -> None:
        for path, file in self._read.items():
            text, removed = without_repeats(file.text)
            if removed:
                named = a_few([repr(said[:60]) for said in removed])
                self._set(path, text, f"removed the repeat of {named}")

    def merge_days(self) -> None:
        paths = {
            Path(file.names[0]).stem: path
            for path, file in self._files.items()
            if file.role == "log"
        }
        texts, notes = across_days({day: self._files[path].text for day, path in paths.items()})
        changed = {
            paths[day]: text for day, text in texts.items() if text != self._files[paths[day]].text
        }
        self._bound.append(set(changed))
        for path, text in changed.items():
            self._set(
                path, text, f"merged the days of {a_few([repr(note[:60]) for note in notes])}"
            )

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
            for path, details in self._done.items():
                bound = {path}.union(*(paths for paths in self._bound if path in paths))
                if causes := [
                    other_path
                    for other_path in (path, *stale)
                    if other_path in stale and other_path in bound
                ]:
                    message = f"{path} was not written, because {causes[0]} changed meanwhile"
                    tidying.tell("error", INTERRUPTED, message, hint="Run the command again.")
                else:
                    write_workspace_file(change, path, encode(self._files[path].text))
                    change.did(path, "tidied", "; ".join(dict.fromkeys(details)))
        return change.report

    def _batches(self, adviser: Adviser) -> Iterator[Shown]:
        """As many files together as one reply can hold, and the logs apart from the rest."""
        room = adviser.room
        for logs in (False, True):
            batch: dict[str, slice] = {}
            used = 0
            for path, file in self._files.items():
                if (file.role == "log") != logs or (logs and not _says_something(file.text)):
                    continue
                if (size := estimate_tokens(file.text)) > room:
                    parts = regrouping.parts(file, room)
                    yield from (
                        {path: part} for part in parts if self._may_show(adviser, path, part)
                    )
                elif self._may_show(adviser, path, WHOLE):
                    if used + size > room:
                        yield batch
                        batch, used = {}, 0
                    batch[path] = WHOLE
                    used += size
            yield batch

    def _may_show(self, adviser: Adviser, path: str, part: slice) -> bool:
        try:
            adviser.require_rewritable([regrouping.text_of(self._files[path], part)])
        except SkillmanError as error:
            what = path if part == WHOLE else f"a part of {path}"
            self._tidying.leave(f"regrouping {what}", error)
            return False
        return True

    def _regroup(self, adviser: Adviser, shown: Shown) -> None:
        work = f"regrouping {a_few([*shown])}"
        try:
            answer = adviser.ask(regrouping.question(self._files, shown))
        except SkillmanError as error:
            self._tidying.leave(work, error)
            return
        lossless, held, losses = regrouping.verdict_on(answer, self._files, shown)
        for path, text in lossless.items():
            self._set(path, text, "regrouped by the model, word for word")
        if not held:
            self._tidying.reject(work, list(map(str, losses)))
        elif losses:
            reason = f"reword or merge statements, such as {losses[0].text[:60]!r}"
            self._propose(reason, list(map(str, losses)), held)
        else:
            reason = f"move content between files that different agents read: {a_few([*held])}"
            self._hold(reason, regrouping.moved(self._files, held), held)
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
            self._propose(reason, evidence, texts)

    def _propose(self, reason: str, evidence: list[str], texts: dict[str, str]) -> None:
        changes = [FileChange(path, self._files[path].text, texts[path]) for path in texts]
        self._tidying.propose(a_few([*texts]), reason, evidence, changes)

    def _set(self, path: str, text: str, detail: str) -> None:
        self._files[path] = self._files[path]._replace(text=text)
        self._done.setdefault(path, []).append(detail)


def _says_something(text: str) -> bool:
    return any(found.kind != "heading" for found in statements(text))
