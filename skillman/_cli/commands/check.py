"""The `check` command."""

import os
from collections import Counter

import click

from skillman._cli.invocation import Invocation, names_argument, reading
from skillman._cli.output import paint, plural, print_notices, progress_line, say
from skillman._commands.check import CheckReport, check
from skillman._errors import NotFoundError
from skillman._files.layout import Place, place_at
from skillman._skill.header import SKILL_FILE
from skillman._skill.notice import Notice


@click.command()
@names_argument
@click.option("--pack", is_flag=True, help="Check the pack in this folder, or in the one named.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--remote", is_flag=True, help="Also ask whether the sources have moved.")
@click.option(
    "--since", metavar="REV", help="Warn of your own text lost since then. [default: HEAD]"
)
@click.option("--format", "form", type=click.Choice(["text", "github", "sarif"]), default="text")
@reading
def check_command(
    call: Invocation,
    names: tuple[str, ...],
    pack: bool,
    strict: bool,
    remote: bool,
    since: str | None,
    form: str,
) -> None:
    """Check the library. It writes nothing, and without --remote it uses no network.

    It fails on a quarantine, a local skill that does not load, an upstream copy edited in place,
    and conflict markers. `check --pack [DIR]` is for the author of a pack.
    """
    if pack:
        from skillman._commands.check_pack import check_pack

        if remote or since or len(names) > 1 or call.is_user:
            raise click.UsageError("--pack takes one folder, and no --remote, --since or -g.")
        folder = os.path.normpath(os.path.join(call.start, *names))
        report, prefix = check_pack(folder, strict=strict), place_at(folder).prefix
    else:
        place = _library_place(call)
        report = check(
            place, names, strict=strict, remote=remote, since=since, progress=progress_line()
        )
        prefix = place.prefix
        if not report.checked and (hint := _pack_hint(call)):
            message = "the library has no skill, and the skills beside it were not checked"
            report.notices.append(Notice("warning", "pack", message, hint=hint))

    def render(report: CheckReport) -> None:
        """Print the notices in the chosen format, and the summary unless that is SARIF."""
        if form == "text":
            print_notices(report.notices)
        else:
            from skillman._cli.annotations import print_github, print_sarif

            if form == "github":
                print_github(report.notices, prefix)
            else:
                print_sarif(report.notices, prefix)
        if form != "sarif":
            say(_summary(report))

    call.show(report, render, ok=report.ok)


def _library_place(call: Invocation) -> Place:
    """Return the library to check. Where there is a pack instead, the error says so."""
    try:
        return call.place()
    except NotFoundError as error:
        raise NotFoundError(error.message, _pack_hint(call) or error.hint) from None


def _pack_hint(call: Invocation) -> str:
    """Return the advice to use --pack, if the command was run in a pack."""
    from skillman._commands.check_pack import pack_hint

    # Outside a repository this may be a home folder, which is too large to search in passing.
    is_skill = os.path.exists(os.path.join(call.start, SKILL_FILE))
    has_skills = os.path.isdir(os.path.join(call.start, "skills"))
    if is_skill or has_skills or place_at(call.start).work_tree:
        return pack_hint(call.start)
    return ""


def _summary(report: CheckReport) -> str:
    """Return the line that counts the skills, the errors and the warnings."""
    counts = Counter(notice.level for notice in report.notices)
    found = f"{plural(counts['error'], 'error')}, {plural(counts['warning'], 'warning')}"
    return paint(
        f"Checked {plural(report.checked, 'skill')}: {found}.", "green" if report.ok else "red"
    )
