from pathlib import Path

import click

from skillman._cli.invocation import Invocation, reading
from skillman._cli.output import one_line, print_notices, say
from skillman._learning.schedule import cron_line, why_unscheduled
from skillman._model.settings import load_settings
from skillman._skill.notice import Notice


@click.command()
@reading
def command(call: Invocation) -> None:
    """Print the line for `crontab -e` that calls `skillman run`. It installs nothing."""
    place = call.place()
    line = cron_line(Path(place.root), Path(place.state))
    off = why_unscheduled(load_settings(Path(place.root)))

    def render(_: object) -> None:
        say(one_line(line))
        if off:
            message, hint = f"it will do nothing yet: {off}", "`skillman config set scheduled true`"
            print_notices([Notice("note", "off", message, hint=hint)], err=True)

    call.show({"cron": line, "off": off}, render)
