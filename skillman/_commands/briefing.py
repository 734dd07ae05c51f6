"""Running `sync` for an agent's hook, and what to tell the person and the agent of it."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from skillman._commands.sync import sync
from skillman._errors import SkillmanError, explained
from skillman._files import layout
from skillman._files.layout import Place
from skillman._library.evaluate import Verdict, Verdicts
from skillman._library.last_sync import LastSync, save_last_sync
from skillman._library.model_work import take_headline, waiting_proposals
from skillman._library.report import Options, Report
from skillman._library.snapshot import Snapshot
from skillman._library.view import LibraryView
from skillman._skill.notice import Notice, a_few
from skillman._upstream.slots import waiting_keys

_GATE_CODES = ("quarantined", "unloadable")
_MOST_LINES = 12
_LONGEST_REASON = 300


class Briefing(NamedTuple):
    """`is_stale`: what the agent has read of the skills' folders must not be used any more."""

    for_person: list[str]
    for_agent: list[str]
    is_stale: bool


def at_start(place: Place, options: Options) -> Briefing:
    """Return news and problems for the person, and the merges that wait for the agent."""
    report = _sync(place, options)
    for_person = _at_most(_lines(report))
    if not options.dry_run:
        for_person += _learning_news(place)
    return Briefing(for_person, _waiting_merges(place), bool(report.changes))


def _learning_news(place: Place) -> list[str]:
    """Tell the person, once, what learning has done."""
    try:
        line = take_headline(place)
    except (SkillmanError, OSError):
        # The hook must not fail over news. `status` names a file that cannot be read.
        return []
    if not line:
        return []
    program = "skillman -g" if place.is_user else "skillman"
    if waiting_proposals(place):
        return [f"{line}. See `{program} proposals`."]
    return [f"{line}. See `{program} proposals list --all`."]


def _waiting_merges(place: Place) -> list[str]:
    """Tell an agent of the merges that wait, and how it can answer them."""
    keys = waiting_keys(Snapshot(place))
    if not keys:
        return []
    return [
        f"Upstream's changes to these skills wait to be merged with the user's edits: "
        f"{a_few(keys, _MOST_LINES)}. Tell the user when it fits, and offer to finish them. "
        f"`{_command(place)} resolve NAME --json` has the instructions."
    ]


def _command(place: Place) -> str:
    """Return how an agent runs skillman on this library, from any folder."""
    return "skillman -g" if place.is_user else f"skillman -C {shlex.quote(place.root)}"


def after_tool(place: Place, options: Options, last: LastSync | None) -> Briefing:
    """Run `sync` after a tool call, and return only what is new since the last one."""
    report = _sync(place, options)
    moved = {layout.key_at(change.path) for change in report.changes}
    moved |= {
        part_key(name) for name in moved for part_key in (layout.support_key, layout.plugin_key)
    }
    report.notices = [
        notice
        for notice in report.notices
        if notice.skill in moved
        or (notice not in last.notices if last else report.changes or notice.code == "stopped")
    ]
    for_agent = _at_most(list(_for_agent(place, report)))
    is_stale = any(
        notice.code in _GATE_CODES and notice.skill in moved for notice in report.notices
    )
    return Briefing(_at_most(_lines(report)), for_agent, is_stale)


def _sync(place: Place, options: Options) -> Report:
    """Run `sync`, and report a failure as a notice, since a hook must never fail."""
    try:
        return sync(place, options)
    except (SkillmanError, OSError) as failure:
        error = explained(failure) if isinstance(failure, OSError) else failure
    stopped = Notice("error", "stopped", error.message.rstrip("."), hint=error.hint)
    if not options.dry_run:
        save_last_sync(place, LastSync([stopped]))
    return Report("sync", notices=[stopped])


def _lines(report: Report) -> list[str]:
    outcomes = [f"{skill.name}: {skill.action}, {skill.detail}" for skill in report.skills]
    return outcomes + [_line(notice) for notice in report.notices]


def _line(notice: Notice) -> str:
    line = f"{notice.message}. {notice.hint}"
    return f"{notice.skill}: {line}" if notice.skill else line


def _for_agent(place: Place, report: Report) -> Iterator[str]:
    """Yield what an agent should be told of a report.

    A person's hints are left out, since they offer `accept`, which switches the gate off.
    """
    failing = [
        notice.skill for notice in report.notices if notice.skill and notice.code in _GATE_CODES
    ]
    if failing:
        verdicts = Verdicts(LibraryView(Snapshot(place)))
        for verdict in filter(None, map(verdicts.get, dict.fromkeys(failing))):
            yield _out_of_service(place, verdict)
    for outcome in report.skills:
        if outcome.name not in failing:
            line = f"{outcome.name}: {outcome.action}, {outcome.detail}."
            if outcome.action in ("forked", "captured"):
                edits = f"{_command(place)} edits {shlex.quote(outcome.name)}"
                line += f" Record why: run `{edits}`, then add `--edit ID --why REASON`."
            yield line
    for notice in report.notices:
        if notice.level == "error" and notice.code not in _GATE_CODES:
            yield _line(notice)


def _out_of_service(place: Place, skill: Verdict) -> str:
    """Tell an agent why a skill does not serve, and how to mend it."""
    skillman = _command(place)
    name, folder = shlex.quote(skill.key), place.absolute(skill.local or "")
    reasons = "; ".join(
        f"the rule `{failure.rule}`: {failure.message[:_LONGEST_REASON]}"
        for failure in skill.failures[:3]
    )
    instead = "its original" if skill.serving else "nothing"
    state = "is quarantined" if skill.state == "quarantined" else "does not load"
    told = (
        f"The skill {name} {state}, and {instead} now serves in its place. It fails {reasons}. "
        f"The edited text is kept in {folder}. Do not edit it through an agent's skills folder, "
        "which no longer leads there."
    )
    if skill.state != "quarantined":
        return f"{told} Mend it there."
    return (
        f"{told} Put back what was lost there, or run `{skillman} restore {name}`. Then add to "
        f"it without rewriting it: `{skillman} improve {name} --section TITLE --add TEXT`, or "
        "`--patch FILE`, each with `--why REASON`. If the loss was meant, tell the user, who "
        "can accept it."
    )


def _at_most(lines: list[str]) -> list[str]:
    more = f"and {len(lines) - _MOST_LINES} more, which `skillman check` lists."
    return lines if len(lines) <= _MOST_LINES + 1 else [*lines[:_MOST_LINES], more]
