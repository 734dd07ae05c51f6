"""The `demo` command."""

import json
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
from skillman._commands.resolve import questions
from skillman._errors import SkillmanError
from skillman._files.layout import find_place

_PACK = Path(__file__).parents[1] / "demo_pack"
_STUB = "---\nname: release-notes\ndescription: Writes release notes.\n---\n\nWrite good notes.\n"
_OLD_STEP = "Sort them into additions, changes and fixes."
_WHY = "A removed feature took our customers by surprise"
_PATCH = f"""\
--- a/SKILL.md
+++ b/SKILL.md
@@ -13,2 +13,2 @@
-2. {_OLD_STEP}
+2. Sort them into additions, changes, fixes and removals.
 3. Fill in [the template](references/template.md), one line for each.
"""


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
        """Play the demo from start to end, and check that the fork comes back whole."""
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
        self._run("merge-upstream --no-model")
        self._run("diff release-notes")

        self._tell("You change a step, and say why. Upstream rewords it, so the merge asks.")
        self._run(f"improve release-notes --patch - --why {shlex.quote(_WHY)}", given=_PATCH)
        _replace(upstream, _OLD_STEP, "Group the commits under Added, Changed and Fixed.")
        self._run("merge-upstream --no-model", status=1)
        self._run("resolve release-notes")

        self._tell("Your agent, or --model, would answer now. This answer is a recorded one.")
        self._run("resolve release-notes --answers -", given=self._recorded_answer())
        self._run("edits release-notes")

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
        """Make the pack and an empty project in the demo's folder."""
        import pygit2

        shutil.copytree(_PACK, self._pack / "skills")
        # A signing key's prompt has no place in a demo.
        pygit2.init_repository(self._project).config["commit.gpgsign"] = False

    def _recorded_answer(self) -> str:
        """Return the answer to the demo's one merge question, as `resolve` takes it."""
        (question,) = questions(find_place(str(self._project)), "release-notes").conflicts
        verdict = {"verdict": "carried", "reason": "Upstream's groups now end with Removed."}
        replacement = {
            "path": "SKILL.md",
            "old": "Changed and Fixed.",
            "new": "Changed, Fixed and Removed.",
        }
        return json.dumps({"verdicts": {question.id: verdict}, "replacements": [replacement]})

    def _tell(self, text: str) -> None:
        if not self._is_quiet:
            say(paint(f"# {text}", "cyan", bold=True) + "\n")

    def _run(self, line: str, status: int = 0, given: str = "") -> None:
        """Run a skillman command on the `given` input, and show it. It must exit with `status`."""
        done = subprocess.run(
            [sys.executable, "-m", "skillman", *shlex.split(line)],
            cwd=self._project,
            env=os.environ | {"PYTHONUTF8": "1"},
            input=given,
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
