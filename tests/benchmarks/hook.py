"""The hook after a tool call that touched no skill, beside `python -c "import click"`.

python -m tests.benchmarks.hook [SOURCE]

Every skill of the source is forked. With none, there are 200 skills of three files each.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.helpers import Pack, Project

ROUNDS = 40
EVENT = b'{"hook_event_name": "PostToolUse"}'


def generated(folder):
    names = [f"skill-{number}" for number in range(200)]
    pack = Pack(folder, *names)
    for name in names:
        pack.write(f"skills/{name}/references/notes.md", f"Notes on {name}.\n")
        pack.write(f"skills/{name}/scripts/run.py", f"print('{name}')\n")
    pack.commit()
    return pack.url


def main(scratch, source=None):
    variables = {"HOME": str(scratch), "PATH": os.environ["PATH"]}
    os.environ.clear()
    os.environ.update(variables)
    project = Project(scratch / "project")
    project.run("add", source or generated(scratch / "pack"))
    project.run("fork", "--all")
    program, hook = Path(sys.executable).with_name("skillman"), ["sync", "--hook", "claude"]
    commands = {
        "import click": [sys.executable, "-c", "import click"],
        "the project's hook": [program, "-C", project.root, *hook],
        "the user's hook": [program, "-g", *hook],
    }
    times = {name: [] for name in commands}
    for number in range(ROUNDS):
        for name, command in commands.items():
            project.write("main.py", f"# {number}\n")
            start = time.perf_counter()
            said = subprocess.check_output(command, input=EVENT, cwd=project.root)
            times[name].append(time.perf_counter() - start)
            assert not said, said
    print(f"{len(project.states())} forks, median of {ROUNDS}")
    for name, taken in times.items():
        ratio = median(taken) / median(times["import click"])
        print(f"{name:20} {median(taken) * 1000:4.0f} ms  {ratio:.2f}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder), *sys.argv[1:])
