"""The `status` command."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator

import click

from skillman._cli import flags
from skillman._cli.invocation import Invocation, reading
from skillman._cli.output import (
    a_few,
    clipped,
    line_width,
    notice_lines,
    paint,
    plural,
    progress_line,
    say,
)
from skillman._cli.reports import notices_counted
from skillman._commands.status import WINDOW, News, SkillNews, SourceNews, Status, status
from skillman._skill.notice import Notice

_LABEL = len("descriptions  ")
_ROWS_FOR_NEWS = 12


@click.command()
@click.option("--remote", is_flag=True, help="Also fetch, and show what upstream has waiting.")
@flags.verbose
@reading
def status_command(call: Invocation, remote: bool) -> None:
    """Show what needs you, and the command for each. It changes nothing.

    Without --remote it uses no network.
    """
    result = status(call.place(), remote=remote, progress=None if call.json else progress_line())
    call.show(
        result, lambda found: say("\n".join(_Screen(call.verbose).lines(found))), ok=result.ok
    )


class _Screen:
    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose

    def lines(self, now: Status) -> Iterator[str]:
        """Yield every line of the status, with what needs the person first."""
        size = f"{plural(now.skills, 'skill')} from {plural(now.sources, 'source')}"
        needs_you = now.notices or now.drifted or now.proposals or now.remote
        calm = "" if needs_you else " Nothing needs you."
        yield paint(f"{size}, {plural(now.forks, 'fork')}.{calm}", bold=True)
        yield from self._notices(now.notices)
        yield from self._names("drifted", now.drifted, "merge-upstream --no-fetch", "yellow")
        if now.learning:
            step = "proposals" if now.proposals else "proposals list --all"
            yield _row("learning", now.learning, step, "yellow" if now.proposals else None)
        elif now.proposals:
            yield _row("waiting", plural(now.proposals, "proposal"), "proposals", "yellow")
        yield from self._names("held", now.held, f"hold --off {_one(now.held)}")
        yield from self._names("off", now.disabled, f"enable {_one(now.disabled)}")
        if now.remarks:
            yield _row("remarks", f"{now.remarks} on what the skills say", "check")
        if now.tokens:
            yield from _cost(now)
        if now.remote:
            yield from self._news(now.remote)

    def _news(self, news: News) -> Iterator[str]:
        """Yield the lines on what each source has waiting, and on how it would merge."""
        yield ""
        rows = max(2, _ROWS_FOR_NEWS // max(1, sum(bool(source.skills) for source in news.sources)))
        for source in news.sources:
            yield f"{paint(source.name, bold=True)}: {paint(_about(source))}"
            skills = sorted(
                source.skills, key=lambda news: (news.action == "updated", -len(news.commits))
            )
            yield from self._skills(skills if self._verbose else skills[:rows])
            if skills[rows:] and not self._verbose:
                yield paint(f"  and {len(skills) - rows} more: -v shows all", dim=True)
        yield from self._notices(news.notices)
        yield from self._names("clean merge", news.clean, "merge-upstream", "green")
        yield from self._names("conflicting", news.conflicting, "merge-upstream", "red")
        if count := sum(not skill.held for source in news.sources for skill in source.skills):
            yield _row("to update", plural(count, "skill"), "update", "cyan")

    def _skills(self, skills: list[SkillNews]) -> Iterator[str]:
        """Yield a line for each changed skill with its newest commit, or with -v all of them."""
        width = max((len(skill.name) for skill in skills), default=0)
        for skill in skills:
            lead = f"  {'held' if skill.held else skill.action:8} {skill.name:{width}}  "
            if self._verbose:
                yield paint(lead.rstrip())
                yield from (
                    paint(f"    {commit.id[:7]} {commit.subject}", dim=True)
                    for commit in skill.commits
                )
                continue
            more = f" (+{len(skill.commits) - 1})" if skill.commits[1:] else ""
            subject = skill.commits[0].subject if skill.commits else ""
            subject = clipped(subject, line_width() - len(lead + more))
            yield paint(lead) + paint(subject + more, dim=True)

    def _notices(self, notices: list[Notice]) -> list[str]:
        if self._verbose:
            return [line for notice in notices for line in notice_lines(notice)]
        return notices_counted(notices)

    def _names(
        self, label: str, names: Iterable[str], step: str, colour: str | None = None
    ) -> Iterator[str]:
        """Yield a row with some skills' names and the command for them, if there are any."""
        if names := list(names):
            room = line_width() - _LABEL - len(f"  skillman {step}")
            yield _row(
                label, ", ".join(names) if self._verbose else a_few(names, room), step, colour
            )


def _row(label: str, text: str, step: str = "", colour: str | None = None) -> str:
    """Return a line with a label, a text, and the skillman command that is the next `step`."""
    next_step = paint(f"  skillman {step}", "cyan") if step else ""
    return paint(label.ljust(_LABEL), colour) + paint(text) + next_step


def _one(names: Iterable[str]) -> str:
    """Return the argument for a suggested command: the only name, or else a placeholder."""
    names = list(names)
    return shlex.quote(names[0]) if len(names) == 1 else "NAME"


def _cost(now: Status) -> Iterator[str]:
    """Yield the rows on how much of each agent's budget the descriptions take."""
    shares = (f"{now.tokens / room:.0%} of {agent}'s budget" for agent, room in now.budgets.items())
    is_over = now.tokens > min(now.budgets.values())
    text = f"about {now.tokens:,} tokens: {', '.join(shares)}"
    yield _row("descriptions", text, colour="yellow" if is_over else None)
    if is_over:
        yield _row("", f"in a window of {WINDOW // 1000}k, some are cut", "disable NAME")


def _about(source: SourceNews) -> str:
    """Sum up a source's new commits, and what they do to the library's skills."""
    actions = Counter("held" if skill.held else skill.action for skill in source.skills)
    parts = [plural(source.commits, "new commit")] if source.commits else []
    parts += [f"{count} {action}" for action, count in actions.items()]
    if source.commits and not actions:
        parts.append("none in your skills")
    return ", ".join(parts) or "up to date"
