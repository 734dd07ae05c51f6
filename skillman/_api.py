"""The Python API: a method for each command. See docs/api.md."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from skillman._commands import diff, edits, merge_upstream, resolve, restore
from skillman._commands.accept import accept
from skillman._commands.add import add
from skillman._commands.adopt import adopt
from skillman._commands.attach import attach
from skillman._commands.check import CheckReport, check
from skillman._commands.diff import Diff
from skillman._commands.doctor import Diagnosis, diagnose
from skillman._commands.eject import eject
from skillman._commands.export import Exported, export
from skillman._commands.fork import fork, unfork
from skillman._commands.gc import DAYS, KEEP, Freed, gc
from skillman._commands.hook import set_hook
from skillman._commands.improve import addition, improve, improve_from, patching
from skillman._commands.init import init
from skillman._commands.list import Described, Listed, describe, list_skills, load_skills, which
from skillman._commands.log import LogEntry, log
from skillman._commands.marks import disable, enable, hold
from skillman._commands.merge_with_model import answer_with_model, model_settings
from skillman._commands.new import new
from skillman._commands.remove import remove
from skillman._commands.rename import rename
from skillman._commands.resolve import Answers, Questions
from skillman._commands.search import Matches, search
from skillman._commands.status import Status, status
from skillman._commands.sync import sync
from skillman._commands.undo import undo
from skillman._commands.update import update
from skillman._files import layout
from skillman._learning import approval, configure, schedule
from skillman._learning.configure import Configuration, Scope
from skillman._learning.learn import LearnReport, learn
from skillman._learning.memory_readers import memory_notices
from skillman._learning.proposals import Proposal, Queue
from skillman._learning.schedule_run import RunReport, run_due
from skillman._learning.setting_up import SetupReport, set_up
from skillman._learning.tidy.consolidate import consolidate
from skillman._learning.tidy.curate import curate
from skillman._learning.usage import UsageReport, skill_usage
from skillman._library.report import Options, Report
from skillman._merge.trees import Strategy
from skillman._model import history
from skillman._model.history import RunDetail, RunList
from skillman._skill.notice import Notice
from skillman._skill.tree import encode
from skillman._upstream.briefs import ExplainedEdit

_Path = str | os.PathLike[str]
_Side = Literal["ours", "theirs"] | None
_List = list  # `Library.list` hides the built-in.


class Writing(TypedDict, total=False):
    """What every changing method takes. `commit` overrides the library's setting."""

    dry_run: bool
    commit: bool | None


@dataclass(frozen=True)
class Skill:
    """`path` is the folder that serves: if it is quarantined, the original, and see `notices`."""

    name: str
    description: str
    state: Literal["upstream", "fork", "local", "quarantined"]
    drifted: bool
    path: Path
    notices: list[Notice] = field(default_factory=list, hash=False, compare=False)


class Library:
    """A library on disk. It keeps no state, so each call sees the files as they are then."""

    def __init__(self, path: _Path = ".") -> None:
        """Open the library in or above a folder."""
        self._place = layout.find_place(os.fspath(path))

    @classmethod
    def user(cls) -> "Library":
        """The user's own library, which the command line calls `-g`."""
        return cls(layout.user_root())

    @classmethod
    def create(
        cls, path: _Path | None = ".", *, agents: Sequence[str] = (), hook: bool = True
    ) -> "Library":
        """Start a library in exactly this folder, or with None the user's, unless one is there.

        With `hook`, a new library installs the hook for its agents.
        """
        place = layout.place_at(layout.user_root() if path is None else os.fspath(path))
        init(place, Options(hook=hook), agents, None)
        return cls(place.root)

    @property
    def root(self) -> Path:
        return Path(self._place.root)

    def load(self) -> _List[Skill]:
        """Return the skills that serve, once the gate has judged them, in order of name."""
        return [
            Skill(
                skill.name,
                skill.description,
                skill.state,
                skill.drifted,
                Path(skill.path),
                skill.notices,
            )
            for skill in load_skills(self._place)
            if skill.path and not skill.disabled
        ]

    def __repr__(self) -> str:
        return f"Library({self._place.root!r})"

    # Install

    def init(self, *agents: str, copies: bool | None = None, **how: Unpack[Writing]) -> Report:
        return init(self._place, Options(**how), agents, copies)

    def add(
        self,
        source: _Path,
        *,
        skills: Sequence[str] = (),
        plugins: Sequence[str] = (),
        ref: str | None = None,
        path: str | None = None,
        name: str | None = None,
        strict: bool = False,
        **how: Unpack[Writing],
    ) -> Report:
        """Install a source's skills. `name` is what the library calls the source."""
        return add(
            self._place,
            Options(**how),
            os.fspath(source),
            start=os.getcwd(),
            skills=skills,
            plugins=plugins,
            ref=ref,
            path=path,
            name=name,
            strict=strict,
        )

    def adopt(
        self,
        source: str | None = None,
        *,
        ignored: bool = False,
        bases: Mapping[str, str] | None = None,
        **how: Unpack[Writing],
    ) -> Report:
        """Take over the skills in the agents' folders. `bases` has each one's ref, by name."""
        return adopt(
            self._place, Options(**how), source, start=os.getcwd(), ignored=ignored, bases=bases
        )

    def update(
        self, *sources: str, ref: str | None = None, strict: bool = False, **how: Unpack[Writing]
    ) -> Report:
        return update(self._place, Options(**how), sources, ref=ref, strict=strict)

    def remove(self, name: str, **how: Unpack[Writing]) -> Report:
        return remove(self._place, Options(**how), name)

    def disable(self, name: str, *names: str, **how: Unpack[Writing]) -> Report:
        return disable(self._place, Options(**how), [name, *names])

    def enable(self, name: str, *names: str, **how: Unpack[Writing]) -> Report:
        return enable(self._place, Options(**how), [name, *names])

    def hold(self, name: str, *names: str, off: bool = False, **how: Unpack[Writing]) -> Report:
        return hold(self._place, Options(**how), [name, *names], off=off)

    def rename(self, old: str, new: str, **how: Unpack[Writing]) -> Report:
        return rename(self._place, Options(**how), old, new)

    def sync(self, *, dry_run: bool = False) -> Report:
        return sync(self._place, Options(dry_run))

    def hook(
        self,
        action: Literal["install", "uninstall"],
        *,
        agents: Sequence[str] = (),
        **how: Unpack[Writing],
    ) -> Report:
        """Install or uninstall the hook that runs the gate in the agents' conversations."""
        _require("action", action, "install", "uninstall")
        return set_hook(self._place, Options(**how), installed=action == "install", agents=agents)

    def gc(self, *, days: int = DAYS, keep: int = KEEP, dry_run: bool = False) -> Freed:
        return gc(self._place, days=days, keep=keep, dry_run=dry_run)

    def export(
        self, *names: str, to: _Path, force: bool = False, dry_run: bool = False
    ) -> Exported:
        return export(self._place, names, os.fspath(to), force=force, dry_run=dry_run)

    def eject(self, **how: Unpack[Writing]) -> Report:
        return eject(self._place, Options(**how))

    # Change

    def fork(self, name: str, *names: str, human: bool = False, **how: Unpack[Writing]) -> Report:
        return fork(self._place, Options(**how), [name, *names], human=human)

    def fork_all(self, *, human: bool = False, **how: Unpack[Writing]) -> Report:
        return fork(self._place, Options(**how), None, human=human)

    def improve(
        self,
        name: str,
        *,
        section: str | None = None,
        text: str = "",
        patch: str | None = None,
        revision: str | None = None,
        why: str = "",
        **how: Unpack[Writing],
    ) -> Report:
        """Add `text` to a `section`, apply a `patch`, or merge in the fork of a `revision`."""
        if [section, patch, revision].count(None) != 2:
            raise ValueError("give one of section, patch and revision")
        if revision is not None:
            return improve_from(self._place, Options(**how), name, revision)
        edit = patching(encode(patch)) if patch else addition(section or "", text)
        return improve(self._place, Options(**how), name, edit, why)

    def replace(
        self, old: str, new: str, *names: str, why: str = "", **how: Unpack[Writing]
    ) -> Report:
        """Make a standing swap in the named skills, or with no names in all."""
        return edits.replace(self._place, Options(**how), names or None, old, new, why)

    def edits(self, name: str | None = None) -> _List[ExplainedEdit]:
        """Return the edits of one fork, or of all, with their reasons."""
        return edits.list_edits(self._place, name)

    def explain_edit(self, name: str, id: str, why: str, **how: Unpack[Writing]) -> Report:
        return edits.explain_edits(self._place, Options(**how), name, [id], why)

    def drop_edit(self, name: str, id: str, **how: Unpack[Writing]) -> Report:
        return edits.drop_edit(self._place, Options(**how), name, id)

    def new(self, name: str, description: str | None = None, **how: Unpack[Writing]) -> Report:
        return new(self._place, Options(**how), name, description)

    def merge_upstream(
        self,
        *names: str,
        fetch: bool = True,
        prefer: _Side = None,
        line_only: bool = False,
        strict: bool = False,
        only: bool = False,
        accept_loss: bool = False,
        model: bool = False,
        **how: Unpack[Writing],
    ) -> Report:
        """Merge the named forks, or else move every source. A conflict is reported, not raised.

        With `model`, the user's model answers the questions, and reviews the merges.
        """
        _require("prefer", prefer, "ours", "theirs", None)
        options = Options(**how)
        settings = (
            model_settings(self._place) if model and not (options.dry_run or prefer) else None
        )
        report = merge_upstream.merge_upstream(
            self._place,
            options,
            names,
            fetch=fetch,
            strategy=Strategy(side=prefer, line_only=line_only),
            strict=strict,
            only=only,
            accept_loss=accept_loss,
            for_review=settings is not None,
        )
        if settings:
            return answer_with_model(self._place, options, settings, report, again=bool(names))
        return report

    def attach(
        self, name: str, onto: str, *, prefer: _Side = None, **how: Unpack[Writing]
    ) -> Report:
        """Make a skill follow the original `onto`, which is `NAME` or `SOURCE/NAME`."""
        _require("prefer", prefer, "ours", "theirs", None)
        return attach(self._place, Options(**how), name, onto, Strategy(prefer))

    def continue_merge(
        self,
        *names: str,
        prefer: _Side = None,
        accept_loss: bool = False,
        **how: Unpack[Writing],
    ) -> Report:
        """Finish merges that wait, from the files in their conflicts folder."""
        _require("prefer", prefer, "ours", "theirs", None)
        return merge_upstream.continue_merge(
            self._place, Options(**how), names, side=prefer, accept_loss=accept_loss
        )

    def questions(self, name: str) -> Questions:
        """Return the open questions of a fork's waiting merge."""
        return resolve.questions(self._place, name)

    def resolve(
        self,
        name: str,
        answers: Answers,
        *,
        accept_loss: bool = False,
        **how: Unpack[Writing],
    ) -> Report:
        """Answer some questions by their ids, or all of them with `verdicts` and `replacements`."""
        return resolve.resolve(self._place, Options(**how), name, answers, accept_loss=accept_loss)

    def abort_merge(self, *names: str, **how: Unpack[Writing]) -> Report:
        return merge_upstream.abort_merge(self._place, Options(**how), names)

    def accept(
        self, name: str, *, human: bool = False, detach: bool = False, **how: Unpack[Writing]
    ) -> Report:
        return accept(self._place, Options(**how), name, human=human, detach=detach)

    def restore(self, name: str, *, revision: str | None = None, **how: Unpack[Writing]) -> Report:
        return restore.restore(self._place, Options(**how), name, revision)

    def restore_pristine(self, **how: Unpack[Writing]) -> Report:
        return restore.restore_pristine(self._place, Options(**how))

    def unfork(self, name: str, **how: Unpack[Writing]) -> Report:
        return unfork(self._place, Options(**how), name)

    def undo(self, id: str | None = None, **how: Unpack[Writing]) -> Report:
        return undo(self._place, Options(**how), id)

    # Look

    def status(self, *, remote: bool = False) -> Status:
        return status(self._place, remote=remote)

    def search(self, text: str = "", *, within: _Path | None = None) -> Matches:
        source = None if within is None else os.fspath(within)
        return search(self._place, text, within=source, start=os.getcwd())

    def list(self) -> _List[Listed]:
        return list_skills(self._place)

    def usage(self) -> UsageReport:
        return skill_usage(self._place)

    def show(self, name: str) -> Described:
        return describe(self._place, name)

    def which(self, name: str) -> Listed:
        return which(self._place, name)

    def diff(
        self,
        name: str,
        of: Literal["edits", "upstream", "patch"] = "edits",
        *,
        edit: str | None = None,
    ) -> Diff:
        """Return a fork's edits, or the one with the id `edit`, or what upstream has waiting."""
        _require("of", of, "edits", "upstream", "patch")
        if of == "upstream":
            return diff.waiting_upstream(self._place, name)
        if of == "patch":
            return diff.patch_for_upstream(self._place, name, edit)
        return diff.own_edits(self._place, name, edit)

    def log(self, name: str | None = None, *, limit: int | None = None) -> _List[LogEntry]:
        return log(self._place, name, limit)

    def check(
        self, *names: str, strict: bool = False, remote: bool = False, since: str | None = None
    ) -> CheckReport:
        return check(self._place, names, strict=strict, remote=remote, since=since)

    def doctor(self) -> Diagnosis:
        project = os.getcwd() if self._place.is_user else self._place.root
        return diagnose(self._place, project, memory_notices(self._place))

    # Learn and tidy

    def learn(
        self, *transcripts: _Path, again: bool = False, **how: Unpack[Writing]
    ) -> LearnReport:
        paths = [Path(transcript).resolve() for transcript in transcripts]
        return learn(self._place, Options(**how), paths, again=again)

    def set_up_learning(
        self,
        model: str | None = None,
        *,
        memory: bool | None = None,
        background: bool = False,
        **how: Unpack[Writing],
    ) -> SetupReport:
        """Choose the model, and with `background` install the hook that starts `run`.

        `memory` is whether to have the agents read the memory. With None, that is proposed.
        """
        options = Options(**how)
        return set_up(self._place, options, model=model, memory=memory, background=background)

    def proposals(self, *, decided: bool = False) -> _List[Proposal]:
        """Those that wait, and with `decided` the others too."""
        queue = Queue(Path(self._place.state))
        return queue.all() if decided else queue.waiting()

    def approve(self, id: str, *more: str, **how: Unpack[Writing]) -> Report:
        """Apply proposals, in one commit."""
        return approval.approve(self._place, Options(**how), id, *more)

    def reject(self, id: str, *more: str, **how: Unpack[Writing]) -> Report:
        """Drop proposals, or take back lessons that were applied."""
        return approval.reject(self._place, Options(**how), id, *more)

    def curate(self, **how: Unpack[Writing]) -> Report:
        return curate(self._place, Options(**how))

    def consolidate(self, **how: Unpack[Writing]) -> Report:
        return consolidate(self._place, Options(**how))

    def run(self, **how: Unpack[Writing]) -> RunReport:
        return run_due(self._place, Options(**how))

    def schedule(self) -> str:
        """The cron line."""
        return schedule.cron_line(self.root, Path(self._place.state))

    def runs(self) -> RunList:
        return history.list_runs(self._place)

    def show_run(self, id: str, request: int | None = None) -> RunDetail:
        return history.show_run(self._place, id, request)

    def replay_run(
        self, id: str, request: int | None = None, *, edits: Mapping[int, str] | None = None
    ) -> RunDetail:
        return history.replay(self._place, id, request, edits or {})

    def config(self) -> Configuration:
        return configure.configuration(self._place)

    def set_config(
        self, name: str, value: str | None, *, scope: Scope = "user", **how: Unpack[Writing]
    ) -> Report:
        """`value` is as it would be typed. None unsets it."""
        _require("scope", scope, "user", "library", "here")
        return configure.configure(self._place, Options(**how), scope, name, value)


def _require(name: str, value: object, *allowed: object) -> None:
    if value not in allowed:
        raise ValueError(f"{name} is one of {allowed}, not {value!r}")
