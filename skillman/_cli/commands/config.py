"""The `config` command."""

import click

from skillman._cli.invocation import Invocation, changing, reading, with_default
from skillman._cli.output import paint, print_notices, print_table, say
from skillman._errors import NotFoundError
from skillman._files.layout import Place
from skillman._learning.configure import Configuration, Scope, configuration, configure, shown
from skillman._model.policy import SETTINGS, setting_named

_name = click.argument(
    "name",
    shell_complete=lambda _, __, start: [
        setting for setting in SETTINGS if setting.startswith(start)
    ],
)
_scope = click.option(
    "--scope",
    type=click.Choice(["user", "library", "here"]),
    default="user",
    help="All your libraries (the default), skillman.toml, or this library on this machine.",
)


@click.group(cls=with_default("list"))
def config_command() -> None:
    """Show and change the settings for models, learning and tidying."""


@config_command.command("list")
@reading
def list_settings(call: Invocation) -> None:
    """Show every setting, its value, and where that comes from."""
    call.show(configuration(_place(call)), _print)


@config_command.command("get")
@_name
@reading
def get(call: Invocation, name: str) -> None:
    """Print one setting's value."""
    setting_named(name)
    value = next(
        setting for setting in configuration(_place(call)).settings if setting.name == name
    )
    call.show(value, lambda setting: say(paint(shown(setting.value))))


@config_command.command("set")
@_name
@click.argument("value")
@_scope
@changing
def set_value(call: Invocation, name: str, value: str, scope: Scope) -> None:
    """Set a value."""
    call.report(configure(_place(call), call.options, scope, name, value))


@config_command.command("unset")
@_name
@_scope
@changing
def unset(call: Invocation, name: str, scope: Scope) -> None:
    """Remove a value, so that the one beneath it holds."""
    call.report(configure(_place(call), call.options, scope, name, None))


def _place(call: Invocation) -> Place | None:
    """Return the library, or None outside one, where the user's own settings still apply."""
    try:
        return call.place()
    except NotFoundError:
        return None


def _print(result: Configuration) -> None:
    """Print each setting with its value and its origin, and then any warnings."""
    print_table(
        [
            (
                setting.name,
                shown(setting.value) or "-",
                f"{setting.origin} ({setting.place})" if setting.place else setting.origin,
            )
            for setting in result.settings
        ]
    )
    say(paint(f"Your config: {result.user_config}", dim=True))
    print_notices(result.notices, err=True)
