"""`curate --dry-run` against `check`, on 1,000 skills of 30 KB with 20 pairs of twins.

Run `python -m tests.benchmarks.curate_speed`.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

SKILLS, TWINS, BYTES = 1000, 20, 30_000


def write_pack(folder):
    random = Random(1)
    letters = "etaoinshrdlcumwfgyp"
    vocabulary = ["".join(random.choices(letters, k=random.randint(2, 9))) for _ in range(5000)]

    def phrase(length):
        return " ".join(random.choices(vocabulary, k=length))

    bodies = []
    for number in range(SKILLS):
        body = bodies[number - SKILLS // 2][:24_000] + "\n" if number >= SKILLS - TWINS else ""
        while len(body) < BYTES:
            steps = "".join(f"- {phrase(5)}, `{phrase(2)}` {phrase(4)}.\n" for _ in range(6))
            body += f"## {phrase(3)}\n\n{phrase(12)}. {phrase(9)}.\n\n{steps}\n"
        bodies.append(body)
        name = f"{phrase(3).replace(' ', '-')}"
        (folder / name).mkdir(parents=True)
        head = f"---\nname: {name}\ndescription: {phrase(20)}\n---\n\n"
        (folder / name / "SKILL.md").write_text(head + body)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "library")
        root.mkdir()
        write_pack(Path(scratch, "pack", "skills"))

        def skillman(*arguments):
            command = [sys.executable, "-m", "skillman", "-C", root, *arguments]
            environment = {"HOME": scratch, "PATH": os.environ["PATH"]}
            start = time.perf_counter()
            done = subprocess.run(command, env=environment, capture_output=True, check=True)
            return time.perf_counter() - start, done.stdout + done.stderr

        for state, setup in (
            ("upstream", ("add", f"{scratch}/pack")),
            ("forked", ("fork", "--all")),
        ):
            skillman(*setup)
            rounds = [(skillman("check"), skillman("curate", "--dry-run")) for _ in range(5)]
            (check, _), (curate, output) = map(min, zip(*rounds, strict=True))
            print(
                f"{state}: check {check:.2f} s, curate --dry-run {curate:.2f} s, "
                f"{curate / check:.1f} times; {output.count(b'are alike')} groups of twins"
            )


if __name__ == "__main__":
    main()
