"""`consolidate`: tidying an agent's instructions, memory and logs."""

from contextlib import nullcontext
from datetime import date
from pathlib import Path

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files.layout import Place
from skillman._learning.approval import write_workspace_file
from skillman._learning.proposals import FileEdit
from skillman._learning.rules.steps import Document, Step
from skillman._learning.schedule import SWITCHES
from skillman._learning.tidy.adviser import Adviser
from skillman._learning.tidy.readers import Prose, readers
from skillman._learning.tidy.repeats import across_days, without_repeats
from skillman._learning.tidy.stepping import judged_steps
from skillman._learning.tidy.tidying import INTERRUPTED, MOST_NAMED, Tidying, joined_clauses
from skillman._learning.tidy.workspace import named_files, read_prose
from skillman._library.report import Options, Report
from skillman._model.clock import Clock, system_clock
from skillman._model.fitting import TooLongError
from skillman._model.records import memory_lock
from skillman._skill.notice import a_few
from skillman._skill.text.statements import statements
from skillman._skill.tree import encode

_FOR_INSTRUCTIONS = """\
These are an agent's instruction files and its memory. Not every agent reads them all, so prefer \
steps within one file."""
_FOR_LOGS = """\
These are daily logs. Nothing may leave its day, and every time and distinct event stays. Entries \
that differ in time do not contradict."""


def consolidate(place: Place, options: Options, *, clock: Clock = system_clock) -> Report:
    """Apply what is lossless as one operation, and propose what changes what an agent is told."""
    tidying = Tidying("consolidate", SWITCHES["consolidate"], place, options, clock)
    with nullcontext() if options.dry_run else memory_lock(tidying.state):
        work = _Consolidation(tidying, clock().date())
        work.remove_repeats()
        work.merge_days()
        work.take_steps()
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
        """Remove what each file says twice, word for word."""
        for path, file in self._read.items():
            text, removed = without_repeats(file.text)
            if removed:
                named = a_few([repr(said[:60]) for said in removed], MOST_NAMED)
                self._set(path, text, f"removed the repeat of {named}")

    def merge_days(self) -> None:
        """Keep a note that several logs have in the last of them."""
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
        named = a_few([repr(note[:60]) for note in notes], MOST_NAMED)
        for path, text in changed.items():
            self._set(path, text, f"merged the days of {named}")

    def take_steps(self) -> None:
        """Have the model tidy the instructions and the memory together, and then the logs."""
        paths = [path for path, file in self._files.items() if _says_something(file.text)]
        if not paths:
            return
        logs = [path for path in paths if self._files[path].role == "log"]
        with self._tidying.consulting() as adviser:
            for batch in ([path for path in paths if path not in logs], logs):
                if batch:
                    self._tidy(adviser, batch)

    def write(self) -> Report | None:
        """Write the files that have not changed meanwhile, in one operation."""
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
                if causes := [other for other in stale if other in bound]:
                    cause = path if path in causes else causes[0]
                    message = f"{path} was not written, because {cause} changed meanwhile"
                    tidying.tell("error", INTERRUPTED, message, hint="Run the command again.")
                else:
                    write_workspace_file(change, path, encode(self._files[path].text))
                    change.did(path, "tidied", "; ".join(dict.fromkeys(details)))
        return change.report

    def _tidy(self, adviser: Adviser, paths: list[str]) -> None:
        """Apply or propose each step for some files. Too many for one request are done singly."""
        work = f"tidying {a_few(paths, MOST_NAMED)}"
        document = Document({path: self._files[path].text for path in paths})
        context = _FOR_LOGS if self._files[paths[0]].role == "log" else _FOR_INSTRUCTIONS
        try:
            steps, faults, _ = judged_steps(adviser, "consolidate", document, context)
        except SkillmanError as error:
            if isinstance(error, TooLongError) and len(paths) > 1:
                for path in paths:
                    self._tidy(adviser, [path])
            else:
                self._tidying.leave(work, error)
            return
        applied, held = [], []
        for step, verdict, reason in steps:
            places = set(map(document.path_of, (step.first, *step.others)))
            if context == _FOR_LOGS and len(places) > 1:
                faults.append(f"the {step.action} of {document.text_of(step)!r}: it leaves its day")
            elif verdict == "hold":
                held.append((step, reason))
            elif why := self._why_held(document, step):
                held.append((step, why))
            else:
                applied.append(step)
        self._tidying.reject(work, faults)
        for path, text in document.after(applied).items():
            done = [
                _title(document, step) for step in applied if path in _changed_by(document, step)
            ]
            self._set(path, text, f"took {len(done)} step(s): {joined_clauses(done)}")
        for step, why in held:
            changes = [
                FileEdit(path, self._files[path].text, text)
                for path, text in document.after([*applied, step]).items()
                if text != self._files[path].text
            ]
            evidence = [*document.describe(step), f"held: {why}"]
            self._tidying.propose(
                document.path_of(step.first), _title(document, step), evidence, changes
            )

    def _why_held(self, document: Document, step: Step) -> str:
        """Return why a step that the judge would apply needs a person, or nothing."""
        policy = self._tidying.settings.policy
        if not policy.autonomous:
            return "autonomous mode is off"
        if policy.applies_instructions:
            return ""
        if step.action == "settle":
            return "it settles a contradiction"
        source, others = document.path_of(step.first), set(map(document.path_of, step.others))
        for together in readers(self._files):
            loses = source in together and not others <= together
            gains = step.action == "move" and source not in together and others & together
            if loses or gains:
                return "not every agent reads both files"
        return ""

    def _set(self, path: str, text: str, detail: str) -> None:
        """Record a file's new text, and what was done to it."""
        self._files[path] = self._files[path]._replace(text=text)
        self._done.setdefault(path, []).append(detail)


def _title(document: Document, step: Step) -> str:
    """Name a step by its action and the start of its text."""
    return f"{step.action} {' '.join(document.text_of(step).split())[:60]!r}"


def _says_something(text: str) -> bool:
    """Return whether a text has more than headings."""
    return any(found.kind != "heading" for found in statements(text))


def _changed_by(document: Document, step: Step) -> set[str]:
    """Return the files that a step changes. Only a move changes the file of its other lines."""
    if step.action == "move":
        return set(map(document.path_of, (step.first, *step.others)))
    return {document.path_of(step.first)}
