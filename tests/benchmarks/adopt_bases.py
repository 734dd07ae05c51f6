"""How often `adopt --from` finds the version that a real edited copy came from.

    python -m tests.benchmarks.adopt_bases LIVES.json.xz --clones 'DIR/{owner}/{name}' [--history]

LIVES has `texts` and `lives`. A life names its upstream (`repo`, `path`), and gives its `base` and
its `fork` as numbers of texts, by path. `--clones` says where each repository is cloned. With
`--history`, a copy is adopted on top of its project's own commits (`project`, `project_commit`,
`project_path`). A base is true when its files equal those of the life's base.
"""

import argparse
import json
import lzma
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from skillman._skill.header import read_header
from skillman._skill.names import key_of
from skillman._skill.tree import File

IDENTITY = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]


def git(folder, *arguments):
    command = ["git", "-C", folder, *IDENTITY, *arguments]
    return subprocess.run(command, check=True, capture_output=True).stdout


def load_lives(path):
    """Return the lives, each with the bytes of its base and its fork, and the copy's `folder`."""
    with lzma.open(path, "rt", encoding="utf-8") as stream:
        data = json.load(stream)
    for number, life in enumerate(data["lives"]):
        for side in ("base", "fork"):
            life[side] = {file: data["texts"][text].encode() for file, text in life[side].items()}
        life["number"] = number
        life["folder"] = life.get("project_path") or f".claude/skills/{Path(life['path']).name}"
        header = read_header(
            {"SKILL.md": File(life["fork"]["SKILL.md"])}, Path(life["folder"]).name
        )
        life["key"] = key_of(header.name)
    return data["lives"]


def batches(lives):
    """Group the lives that can be adopted at once: of one project and upstream, by other names."""
    turns, groups = defaultdict(int), {}
    for life in lives:
        origin = life.get("project"), life["repo"]
        names = [(origin, life["folder"]), (origin, life["key"])]
        turn = max(turns[name] for name in names) + 1
        turns.update(dict.fromkeys(names, turn))
        groups.setdefault((origin, turn), []).append(life)
    return groups.values()


def read_texts(folder):
    """Return the text files in a folder. The lives hold no others."""
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }
    return {path: data for path, data in files.items() if b"\0" not in data}


def with_lf(files):
    return {path: data.replace(b"\r\n", b"\n") for path, data in files.items()}


def make_project(root, lives, clone):
    """Write a project that has just these copies, on top of the history in `clone` if given."""
    if clone:
        git(root.parent, "clone", "-q", "--shared", "--no-checkout", clone, root)
        git(root, "update-ref", "HEAD", lives[0]["project_commit"])
    for life in lives:
        for path, data in life["fork"].items():
            file = root / life["folder"] / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
    if clone:
        git(root, "add", "--all")
        git(root, "commit", "-qm", "Keep only the copies")


def adopt(root, home, upstream):
    """Run the real command, and return its report."""
    environment = {name: os.environ.get(name, "") for name in ("PATH", "PYTHONPATH")}
    command = [sys.executable, "-m", "skillman", "adopt", "--from", upstream.as_uri(), "--json"]
    done = subprocess.run(
        command, cwd=root, env=environment | {"HOME": str(home)}, capture_output=True, text=True
    )
    if done.returncode > 1:
        raise SystemExit(done.stdout + done.stderr)
    return json.loads(done.stdout)


def judge(root, life, report):
    """Return the figures that one adopted life counts towards, and the files that it serves."""
    name = life["key"]
    actions = {skill["name"]: skill["action"] for skill in report["skills"]}
    if actions.get(name) == "upstream":
        base = life["fork"]
    else:
        base = read_texts(root / "skill-library/.base" / name)
    figures = ["lives"]
    if with_lf(base) == with_lf(life["base"]):
        verdict = "true"
    else:
        verdict = "wrong" if base else "no base"
    figures.append(verdict)
    if any(n["code"] == "unsure-base" and n["skill"] == name for n in report["notices"]):
        figures.append(f"{verdict}, and called unsure")
    served = read_texts(root / ".agents/skills" / name)
    if served != life["fork"]:
        figures.append("served with other bytes")
    return figures, served


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("lives", type=Path)
    parser.add_argument("--clones", required=True, help="a path with {owner} and {name} in it")
    parser.add_argument("--history", action="store_true", help="use the projects' own commits")
    parser.add_argument("--diffs", action="store_true", help="print the served words that changed")
    arguments = parser.parse_args()

    def clone_of(repository):
        owner, name = repository.split("/")
        return Path(arguments.clones.format(owner=owner, name=name)).resolve()

    totals = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        home.mkdir()
        for number, lives in enumerate(batches(load_lives(arguments.lives))):
            root = Path(scratch, f"project-{number}")
            make_project(root, lives, arguments.history and clone_of(lives[0]["project"]))
            report = adopt(root, home, clone_of(lives[0]["repo"]))
            for life in lives:
                figures, served = judge(root, life, report)
                totals.update(figures)
                if figures != ["lives", "true"]:
                    print(life["number"], life["folder"], "; ".join(figures[1:]), flush=True)
                if arguments.diffs:
                    print_changes(life["fork"], served)
    print(json.dumps(totals))


def print_changes(before, after):
    """Print the words that differ between two folders' files."""
    for path in sorted({*before, *after}):
        if before.get(path) != after.get(path):
            old, new = (set(files.get(path, b"").split()) for files in (before, after))
            print(f"    {path}: {sorted(old - new)[:5]} became {sorted(new - old)[:5]}")


if __name__ == "__main__":
    main()
