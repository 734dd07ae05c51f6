"""Real repositories and the real command line, for tests to work with."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from skillman import SkillmanError
from skillman._cli.main import cli
from skillman._library.draft import Draft

CHECKOUT = Path(__file__).parents[1]
SHARED = CHECKOUT.parent / "shared"
BUNDLE = SHARED / "real-pack/superpowers.bundle"
FIXTURES = CHECKOUT / "fixtures"
SKILLMAN = [sys.executable, "-m", "skillman"]
LOCAL, UPSTREAM, BASE = "skill-library/local", "skill-library/upstream", "skill-library/.base"

FORK = f"{LOCAL}/pdf/SKILL.md"
STUB = "---\nname: pdf\ndescription: PDFs.\n---\n\nHandle PDFs well.\n"

needs_real_pack = pytest.mark.skipif(not BUNDLE.exists(), reason="../shared is absent")


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)


def skillman(*arguments, status=0, input=None):
    """Run a command in this process. A traceback, or another exit status, fails the test."""
    done = CliRunner().invoke(cli, list(map(str, arguments)), input, catch_exceptions=False)
    result = Result(done.exit_code, done.stdout, done.stderr)
    assert status is None or result.status == status, result.text
    return result


def program(variable):
    """Somebody else's program, for an opt-in test."""
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set")


def git(folder, *arguments, check=True):
    if os.name == "nt" and not shutil.which("git"):
        pytest.skip("Wine has no git")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, "-C", str(folder), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def skill_text(name, *, sections=("Setup", "Steps", "Checks"), extra=""):
    """A SKILL.md that is large enough for every rule of the gate."""
    body = "".join(
        f"## {title}\n\n"
        + "".join(
            f"{title} of {name}, point {n}: do it with care, and in order.\n\n" for n in "123"
        )
        for title in sections
    )
    return f"---\nname: {name}\ndescription: Use for {name} work.\n---\n\n# {name}\n\n{body}{extra}"


class Folder:
    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, path):
        return self.root / path

    def __str__(self):
        return str(self.root)

    def write(self, path, content, mode=None):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).write_bytes(content.encode() if isinstance(content, str) else content)
        if mode:
            (self / path).chmod(mode)

    def read(self, path):
        return (self / path).read_bytes().decode()

    def replace(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new, 1))

    def append(self, path, text):
        self.write(path, self.read(path) + text)

    def git(self, *arguments, check=True):
        return git(self.root, *arguments, check=check)

    def commit(self, message="edit"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def snapshot(self):
        """Every byte, mode and link outside git's folder."""
        found = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name != ".git"]
            for path in (Path(folder, name) for name in folders + names):
                key = path.relative_to(self.root).as_posix()
                if path.is_symlink():
                    found[key] = os.readlink(path)
                elif path.is_file():
                    found[key] = (path.read_bytes(), os.access(path, os.X_OK))
        return found


class Pack(Folder):
    """An upstream repository."""

    def __init__(self, root, *names):
        super().__init__(root)
        self.git("init", "-q", "-b", "main")
        for name in names:
            self.write(f"skills/{name}/SKILL.md", skill_text(name))
        self.commit()

    @property
    def url(self):
        return self.root.as_uri()

    def release(self, name, old, new):
        self.replace(f"skills/{name}/SKILL.md", old, new)
        return self.commit()


class Project(Folder):
    """A folder that skillman is run in."""

    def run(self, *arguments, **options):
        return skillman("-C", self.root, *arguments, **options)

    def json(self, *arguments, **options):
        return self.run(*arguments, "--json", **options).json

    def states(self):
        return {skill["name"]: skill["state"] for skill in self.json("list")["skills"]}

    def served(self, name, file="SKILL.md"):
        return self.read(f".agents/skills/{name}/{file}")

    def clone(self, root, *options):
        git(self.root, "clone", "-q", *options, self.root.as_uri(), root)
        return Project(root)


def codes(report):
    return [notice["code"] for notice in report["notices"]]


def actions(report):
    return {outcome["name"]: outcome["action"] for outcome in report["skills"]}


def in_git(project, text):
    """Whether any object of a repository has a text, reachable or not."""
    command = ["git", "-C", str(project), "cat-file", "--batch-all-objects", "--batch"]
    return text.encode() in subprocess.run(command, capture_output=True, check=True).stdout


def assert_clone_passes(project, revision="HEAD"):
    with TemporaryDirectory() as scratch:
        git(scratch, "clone", "-q", "--shared", "--no-checkout", project, ".")
        git(scratch, "checkout", "-q", project.git("rev-parse", revision))
        if (Path(scratch) / "skillman.toml").exists():
            assert "dead-link" not in codes(Project(scratch).json("check"))
        assert all(link.exists() for link in Path(scratch).glob(".*/skills/*"))


@contextmanager
def failing_write(ending):
    """Planning a path with this ending fails, as a limit or an unsafe name would make it."""
    plan = Draft.set

    def failing(draft, path, node):
        if path.endswith(ending):
            raise SkillmanError(f"{path} cannot be written.", "Try again.")
        plan(draft, path, node)

    with patch.object(Draft, "set", failing):
        yield
