from contextlib import suppress

import click

from skillman._cli.invocation import Invocation, changing_without_commit
from skillman._cli.output import one_line, print_json
from skillman._errors import SkillmanError, explained
from skillman._operations.sync import sync


@click.command()
@click.option(
    "--hook",
    "agent",
    type=click.Choice(["claude", "codex", "gemini"]),
    help="Answer as that agent's SessionStart hook, and always exit 0.",
)
@changing_without_commit
def command(call: Invocation, agent: str | None) -> None:
    """Point the agents' folders at the copies that serve, through the gate. It never commits.

    An edit made to an upstream copy is moved into a fork first.
    """
    if agent:
        with suppress(OSError):  # Nobody is listening.
            print_json(_hook_answer(call, agent))
    else:
        call.report(sync(call.place(), call.options))


def _hook_answer(call: Invocation, agent: str) -> dict[str, object]:
    """The message is for the person. Nothing of a skill's goes into the model's context."""
    answer: dict[str, object] = {}
    try:
        report = sync(call.place(), call.options)
    except (SkillmanError, OSError) as failure:
        error = explained(failure) if isinstance(failure, OSError) else failure
        return {"systemMessage": one_line(f"skillman: {error.message} {error.hint}")}
    lines = [f"{it.name}: {it.action}, {it.detail}" for it in report.skills]
    lines += [f"{it.skill or it.level}: {it.message}. {it.hint}" for it in report.notices]
    if lines:
        answer["systemMessage"] = "\n".join(one_line(f"skillman: {it}".strip()) for it in lines)
    # Claude Code lists skills before its hooks finish. Codex refuses a field that it does not know.
    if agent == "claude" and report.changes:
        answer["hookSpecificOutput"] = {"hookEventName": "SessionStart", "reloadSkills": True}
    return answer
