"""The `skillman` command: finding the subcommand, and turning errors into exit codes."""

import os
import sys
from importlib import import_module
from typing import Any

import click

from skillman import _process
from skillman._cli import flags
from skillman._credentials import without_credentials
from skillman._errors import SkillmanError, explained, unknown

# Summaries are here, not in the commands, so that `--help` has none of them to import.
SECTIONS = {
    "Every day": {
        "add": "Install a source's skills.",
        "adopt": "Take over the skills already in the agents' folders.",
        "status": "Show what needs you, and the command for each.",
        "improve": "Add to a skill, and say why.",
        "edits": "List your edits with their reasons, or drop one.",
        "merge-upstream": "Take upstream's changes, and keep your edits.",
        "resolve": "Answer the questions of a merge that waits.",
        "undo": "Take back an operation.",
    },
    "Look": {
        "list": "List the skills.",
        "search": "Find skills by name, description and text.",
        "show": "Describe a skill.",
        "which": "Print the folder that serves for a skill.",
        "diff": "Show a fork's own edits, or what upstream has waiting.",
        "log": "List what was done.",
    },
    "Change": {
        "fork": "Make a skill yours to edit.",
        "new": "Start a skill of your own.",
        "accept": "Vouch for a fork's present state.",
        "restore": "Bring back what a fork has lost.",
        "unfork": "Drop a fork, so that the original serves.",
    },
    "Choose what serves": {
        "init": "Start a library, or serve more agents.",
        "update": "Fetch the sources' newest skills, and merge nothing.",
        "hold": "Keep a skill or a source at its present version.",
        "disable": "Keep a skill or a source, but serve it to no agent.",
        "enable": "Serve it again.",
        "rename": "Serve a skill under another name.",
        "remove": "Remove a skill or a source.",
    },
    "Learn and tidy": {
        "learn": "Learn facts and skills from transcripts.",
        "proposals": "Review the changes that wait for a person.",
        "curate": "Merge twin skills, and repair the rest.",
        "consolidate": "Tidy instruction files, memory and logs.",
        "run": "Do whatever is due.",
        "schedule": "Print the cron line for `run`.",
        "runs": "Look into the model's runs.",
        "config": "Show and change settings.",
    },
    "Look after the library": {
        "sync": "Point the agents' folders at the copies that serve.",
        "hook": "Have an agent run `sync` as it starts and works.",
        "check": "Check the library or a pack, for CI.",
        "doctor": "Show what each agent will really load.",
        "gc": "Free the space that nothing needs.",
    },
    "Tools": {
        "export": "Write skills out, to stand alone in a folder or a zip.",
        "eject": "Stop using skillman, and keep the skills.",
        "merge-file": "Merge three versions of one file.",
        "demo": "See the main job done, in a scratch folder.",
    },
}
SUMMARIES = {name: summary for section in SECTIONS.values() for name, summary in section.items()}

# The module that has each command. One that is not listed has a module of its own name.
_MODULES = {
    "installing": ["init", "add", "adopt", "disable", "enable", "remove"],
    "looking": ["list", "show", "which", "diff", "log"],
    "changing": ["fork", "improve", "new", "rename", "accept", "restore", "unfork", "undo"],
    "following": ["update", "hold", "merge-upstream", "resolve"],
    "learning": ["learn", "curate", "consolidate", "schedule"],
    "upkeep": ["hook", "doctor", "gc", "export", "eject"],
}

COULD_NOT_RUN = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import a command's module, so that only the one that runs is loaded."""
        if cmd_name not in SUMMARIES:
            return None
        name = cmd_name.replace("-", "_")
        module = next((module for module in _MODULES if cmd_name in _MODULES[module]), name)
        command: click.Command = getattr(
            import_module(f"skillman._cli.commands.{module}"), f"{name}_command"
        )
        command.name, command.short_help = cmd_name, SUMMARIES[cmd_name]
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in SUMMARIES and not args[0].startswith("-") and not ctx.resilient_parsing:
            raise unknown("command", args[0], SUMMARIES, "`skillman --help` lists them.")
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> Any:
        from click.shell_completion import CompletionItem

        names = [name for name in SUMMARIES if name.startswith(incomplete)]
        commands = [CompletionItem(name, help=SUMMARIES[name]) for name in names]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, SUMMARIES))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in section.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if any("\0" in argument for argument in args):
            raise click.UsageError("An argument holds a NUL character.", ctx)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Run a command, and print any error that it raises in words or as JSON."""
        wants_json = "json" in flags.given(ctx) or "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except OSError as error:
            failure = explained(error)
        except SkillmanError as error:
            failure = error
        except click.UsageError as error:
            if not wants_json:
                message = without_credentials(error.format_message())
                raise click.UsageError(message, error.ctx) from None
            failure = SkillmanError(error.format_message(), "See --help.")
        from skillman._cli.output import print_error

        print_error(failure, as_json=wants_json)
        raise click.exceptions.Exit(COULD_NOT_RUN)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@flags.everywhere
@click.version_option(package_name="skillman", message="%(prog)s %(version)s")
def cli() -> None:
    """Fork AI-agent skills, merge upstream's changes into them, and lose nothing.

    Exit status: 0 done, 1 something needs a person, 2 could not run.
    """


def main() -> None:
    """Run the command line as a process of its own."""
    _process.is_ours = True
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        # A closed stream's number would go to the next file that is opened.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        # A skill's name may be in a script that the terminal's encoding lacks.
        if hasattr(stream, "reconfigure"):
            # A pipe on Windows would get the local code page and CRLF, which spoil a diff.
            plain = {"encoding": "utf-8", "newline": "\n"} if os.name == "nt" else {}
            stream.reconfigure(errors="backslashreplace", **plain)
    cli(prog_name="skillman")
