"""The `merge-file` command."""

from pathlib import Path

import click

from skillman._cli.invocation import Invocation, reading
from skillman._cli.output import print_bytes
from skillman._errors import SkillmanError
from skillman._merge.files import merge_text
from skillman._skill.tree import decode, is_text

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("ours", type=_FILE)
@click.argument("base", type=_FILE)
@click.argument("theirs", type=_FILE)
@click.option("--path", metavar="NAME", help="The file's real name, which says what kind it is.")
@click.option("--in-place", is_flag=True, help="Write the result over OURS, as git's driver must.")
@click.option("--marker-size", type=click.IntRange(1, 999), default=7, help="The markers' length.")
@click.option("--line-only", is_flag=True, help="Turn the finer rules off.")
@reading
def merge_file_command(
    call: Invocation,
    ours: Path,
    base: Path,
    theirs: Path,
    path: str | None,
    in_place: bool,
    marker_size: int,
    line_only: bool,
) -> None:
    """Print the three-way merge of one file. Exit 0 when it is clean, and 1 with markers.

    It needs no library.
    """
    files = (base, ours, theirs)
    versions = [file.read_bytes() for file in files]
    for file, data in zip(files, versions, strict=True):
        if not is_text(data) and len(set(versions)) == 3:
            message = f"{path or file} is binary or UTF-16, so it cannot be merged."
            raise SkillmanError(message, "Choose one side, or save it as UTF-8.")
    merge = merge_text(path or ours.name, *versions, line_only=line_only, marker_size=marker_size)
    if in_place:
        ours.write_bytes(merge.data)
    result = {"ok": merge.clean, "text": decode(merge.data), "hunks": merge.hunks}
    call.show(result, lambda _: print_bytes(b"" if in_place else merge.data), ok=merge.clean)
