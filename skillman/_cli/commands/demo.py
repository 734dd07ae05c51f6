"""The `demo` command."""

import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from skillman._cli.invocation import Invocation, reading
from skillman._cli.output import paint, safe, say
from skillman._errors import SkillmanError

_PACK = Path(__file__).parents[1] / "demo_pack"
_STUB = "---\nname: release-notes\ndescription: Writes release notes.\n---\n\nWrite good notes.\n"


@dataclass(frozen=True)
class Scene:
    command: str
    status: int
    output: str


@click.command()
@click.option(
    "--keep", type=click.Path(path_type=Path), help="Work in this new folder, and keep it."
)
@reading
def demo_command(call: Invocation, keep: Path | None) -> None:
    """Fork, edit, merge, quarantine and restore a skill, with the real commands.

    It works in a scratch folder, and needs no network.
    """
    with TemporaryDirectory(prefix="skillman-demo-") as scratch:
        if keep:
            keep.mkdir(parents=True)
        demo = _Demo((keep or Path(scratch)).resolve(), is_quiet=call.json)
        demo.play()
    call.show({"steps": demo.steps}, lambda _: say(paint("Nothing was lost.", "green")))


class _Demo:
    def __init__(self, folder: Path, *, is_quiet: bool) -> None:
        self._pack, self._project = folder / "pack", folder / "project"
        self._is_quiet = is_quiet
        self.steps: list[Scene] = []

    def play(self) -> None:
        upstream = self._pack / "skills/release-notes/SKILL.md"
        served = self._project / ".agents/skills/release-notes/SKILL.md"
        self._set_up()

        self._tell("Install a pack, and fork one of its skills.")
        self._run("add ../pack")
        self._run("fork release-notes")

        self._tell("You edit one sentence of a paragraph, and add a step.")
        _replace(served, "install the release.", "install the release, most of them on phones.")
        _replace(served, "one line for each.\n", "one line for each.\n4. Thank new contributors.\n")
        self._run("diff release-notes")
        self._run("accept release-notes")

        self._tell(
            "Upstream edits the same line, and adds a step at the same place. Git would stop."
        )
        _replace(upstream, "Leave out what only the team would notice.", "Leave out refactoring.")
        _replace(
            upstream, "one line for each.\n", "one line for each.\n4. Put security fixes first.\n"
        )
        self._run("merge-upstream")
        self._run("diff release-notes")

        self._tell("You both reword one step. That is a question, and you keep yours.")
        _replace(served, "additions, changes and fixes.", "features and fixes.")
        _replace(upstream, "additions, changes and fixes.", "added, changed and fixed.")
        self._run("merge-upstream", status=1)
        self._run("resolve release-notes")
        self._run("merge-upstream --continue --ours")

        self._tell('An agent "improves" the skill into a stub. The original takes its place.')
        merged = served.read_bytes()
        served.write_bytes(_STUB.encode())
        self._run("sync", status=1)
        self._run("list")

        self._tell("Restore the fork, with your edits and upstream's.")
        self._run("restore release-notes")
        self._run("check")
        if served.read_bytes() != merged:
            raise SkillmanError("The demo's fork did not come back.", "Please report this.")

    def _set_up(self) -> None:
        import pygit2

        shutil.copytree(_PACK, self._pack / "skills")
        # A signing key's prompt has no place in a demo.
        pygit2.init_repository(self._project).config["commit.gpgsign"] = False

    def _tell(self, text: str) -> None:
        if not self._is_quiet:
            say(paint(f"# {text}", "cyan", bold=True) + "\n")

    def _run(self, line: str, status: int = 0) -> None:
        done = subprocess.run(
            [sys.executable, "-m", "skillman", *shlex.split(line)],
            cwd=self._project,
            env=os.environ | {"PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self.steps.append(Scene(f"skillman {line}", done.returncode, done.stdout))
        if not self._is_quiet:
            say(f"{paint(f'$ skillman {line}', bold=True)}\n{safe(done.stdout)}")
        if done.returncode != status:
            message = f"`skillman {line}` exited with {done.returncode} in the demo: {done.stdout}"
            raise SkillmanError(message, "Please report this.")


def _replace(path: Path, old: str, new: str) -> None:
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
