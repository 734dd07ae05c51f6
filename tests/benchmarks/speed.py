"""Times the commands beside their yardsticks. See docs/measurements.md.

python -m tests.benchmarks.speed [--sizes 20 1000 10000] [--rounds 5]

TEST_SKILLS names the `skills` package's program. Without it, those pairs are left out.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from random import Random

from tests.benchmarks.packs import write_pack

SKILLMAN = shlex.quote(str(Path(sys.executable).with_name("skillman")))
PYTHON = shlex.quote(sys.executable)
LOCAL = "skill-library/local"

FLOOR = """
import os, frontmatter
from blake3 import blake3
for skill in os.scandir(".agents/skills"):
    for folder, _, names in os.walk(skill.path):
        for name in names:
            with open(os.path.join(folder, name), "rb") as file:
                data = file.read()
            blake3(data).hexdigest()
            if name == "SKILL.md":
                frontmatter.loads(data.decode())
"""
GIT_MERGE = f"""
for fork in {LOCAL}/*/; do
    name=${{fork%/}}; name=${{name##*/}}
    git merge-file $fork/SKILL.md skill-library/.base/$name/SKILL.md \
        skill-library/upstream/pack/$name/SKILL.md
done
git add -A && git commit -qm merge
"""


class Bench:
    def __init__(self, scratch, size, rounds):
        self.scratch, self.size, self.rounds = Path(scratch), size, rounds
        self.skills = size <= 1000 and os.environ.get("TEST_SKILLS")
        self.variables = {"HOME": f"{scratch}/home", "PATH": os.environ["PATH"]}
        self.variables["DISABLE_TELEMETRY"] = "1"
        (self.scratch / "home").mkdir()
        settings = {"user.name": "bench", "user.email": "bench@example.invalid", "gc.auto": 0}
        for name, value in settings.items():
            self.run(f"git config --global {name} {value}")

    def run(self, line, folder="."):
        """Seconds, and the largest process's peak memory in MB."""
        start = time.perf_counter()
        with tempfile.TemporaryFile() as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            command = (
                ["sh", "-ec", line] if any(it in line for it in ("\n", "&")) else shlex.split(line)
            )
            process = subprocess.Popen(
                command, cwd=self.scratch / folder, env=self.variables, **streams
            )
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            output.seek(0)
            assert process.returncode == 0, (line, output.read()[-2000:])
        return seconds, usage.ru_maxrss / 1024

    def pair(self, label, ours, other=None, *, folders=("ours", "ours"), before=None, rounds=None):
        """The two take turns, so that a change in the machine's load falls on both."""
        runs = []
        for _ in range(rounds or self.rounds):
            if before:
                before()
                os.sync()
            mine = self.run(f"{SKILLMAN} {ours}", folders[0])
            runs.append((*mine, *(self.run(other[1], folders[1]) if other else ())))
        seconds, memory, *theirs = map(statistics.median, zip(*runs, strict=True))
        row = f"| {self.size:,} | {label} | {seconds:.3f} | {memory:.0f} |"
        if other:
            ratio = statistics.median(run[0] / run[2] for run in runs)
            row += f" {other[0]} | {theirs[0]:.3f} | {theirs[1]:.0f} | {ratio:.2f} |"
        print(row, flush=True)

    def rival(self, arguments):
        return self.skills and (f"skills {arguments.split()[0]}", f"{self.skills} {arguments}")

    def release(self, names):
        for name in names:
            file = self.scratch / f"pack.git/skills/{name}/SKILL.md"
            file.write_text(file.read_text().replace("\n## ", f"\nAs of {time.time()}.\n\n## ", 1))
        self.run("git commit -qam release", "pack.git")

    def installing(self, names):
        url, both = (self.scratch / "pack.git").as_uri(), ("ours", "theirs")
        fresh = "rm -rf ours theirs home/.cache && git init -q ours && git init -q theirs"
        rival = self.rival(f"add {url} -y -s '*' -a claude-code -a codex")
        self.pair("add", f"add {url}", rival, folders=both, before=lambda: self.run(fresh))
        rival = self.rival("update -y -p")
        self.pair(
            "update, one changed",
            "update",
            rival,
            folders=both,
            before=lambda: self.release(names[:1]),
        )
        self.pair("list", "list", self.rival("list"), folders=both)

    def reading(self, state, names):
        (self.scratch / "floor.py").write_text(FLOOR)
        floor = ("floor", f"{PYTHON} ../floor.py")
        for command in ("check", "sync", "status"):
            self.pair(f"{command}, {state}", command, floor)
        self.run("git clone -q ours clone")
        self.pair(
            f"check in a fresh clone, {state}",
            "check",
            floor,
            folders=("clone", "clone"),
            before=lambda: self.run("rm -rf clone/.git/skillman"),
        )
        self.run("rm -rf clone")
        check = ("check", f"{SKILLMAN} check")
        self.pair(f"curate --dry-run, {state}", "curate --dry-run", check)
        click = ("import click", f"{PYTHON} -c 'import click'")
        self.pair(f"which, {state}", f"which {names[0]}", click, rounds=self.rounds * 5)

    def editing(self, names):
        """One skill changes at a time, as in a conversation."""
        floor, numbers = ("floor", f"{PYTHON} ../floor.py"), count()

        def edit():
            with (self.scratch / f"ours/{LOCAL}/{names[0]}/SKILL.md").open("a") as file:
                file.write(f"\nRule {next(numbers)} holds.\n")

        self.pair("status after one edit", "status", floor, before=edit)
        self.pair("sync after one edit", "sync", floor, before=edit)
        self.run("git commit -qam edit", "ours")
        patch = self.scratch / "rule.patch"
        new_file = "--- /dev/null\n+++ b/rule-{0}.md\n@@ -0,0 +1 @@\n+Rule {0} holds.\n"
        self.pair(
            "improve",
            f"improve {names[0]} --patch ../rule.patch",
            before=lambda: patch.write_text(new_file.format(next(numbers))),
        )

    def long_history(self):
        """20 skills beside 100 MB of other files, which have changed in 300 commits."""
        write_pack(source := self.scratch / "long.git", 20)
        self.run("git init -q", source)
        random = Random(1)
        for number in range(300):
            (source / f"media-{number % 100}.bin").write_bytes(random.randbytes(1_000_000))
            self.run("git add -A && git commit -qm more", source)
        self.run("git gc -q", source)
        clone = ("git clone --depth 1", f"git clone -q --depth 1 {source.as_uri()} theirs")
        fresh = "rm -rf ours theirs home/.cache && git init -q ours"
        self.pair(
            "add, long history",
            f"add {source.as_uri()}",
            clone,
            folders=("ours", "."),
            before=lambda: self.run(fresh),
        )
        ours, theirs = (
            sum(pack.stat().st_size for pack in (self.scratch / it).rglob("*.pack")) / 1e6
            for it in ("home", "theirs")
        )
        print(f"Fetched {ours:.1f} MB, and git {theirs:.1f} MB.")

    def play(self):
        names = write_pack(self.scratch / "pack.git", self.size)
        self.run("git init -q && git add -A && git commit -qm first && git gc -q", "pack.git")
        click = ("import click", f"{PYTHON} -c 'import click'")
        self.pair("--help", "--help", click, folders=(".", "."), rounds=self.rounds * 5)
        self.installing(names)
        self.pair("fork --all", "fork --all", rounds=1)
        self.reading("all forked", names)
        for name in names:
            with (self.scratch / f"ours/{LOCAL}/{name}/SKILL.md").open("a") as file:
                file.write(f"## House rules\n\nWe sign off {name} on Fridays.\n")
        self.run(f"git commit -qam edit && {SKILLMAN} sync", "ours")
        self.reading("all edited", names)
        self.editing(names)
        self.release(names)
        self.pair("update, all changed", "update", rounds=1)
        self.run("mv ours drifted")
        copy = "for to in ours theirs\ndo rm -rf $to; cp -a drifted $to; git -C $to status; done"
        git, both = ("git merge-file", GIT_MERGE), ("ours", "theirs")
        self.pair(
            "merge-upstream", "merge-upstream", git, folders=both, before=lambda: self.run(copy)
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 1000, 10_000])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--keep", help="work in this new folder, and keep it")
    options = parser.parse_args()
    print(
        "| skills | command | seconds | MB | beside | seconds | MB | ratio |\n" + "|---" * 8 + "|"
    )
    if 20 in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            Bench(scratch, 20, options.rounds).long_history()
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(options.keep or scratch, str(size))
            folder.mkdir(parents=True)
            Bench(folder, size, options.rounds).play()


if __name__ == "__main__":
    main()
