"""The real pack's releases as trees, for tests and benchmarks of the pure rules."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pygit2
import pytest

from skillman._skill.tree import File

BUNDLE = Path(__file__).parents[3] / "shared" / "real-pack" / "superpowers.bundle"

needs_pack = pytest.mark.skipif(
    not BUNDLE.exists() or not shutil.which("git"), reason="the real pack is absent, or git is"
)


@cache
def releases():
    """`{tag: {skill: tree}}`, oldest first."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "--quiet", "--bare", BUNDLE, folder], check=True)
        repository = pygit2.Repository(folder)
        tags = [name[10:] for name in repository.references if name.startswith("refs/tags/")]
        return {
            tag: {
                skill.name: dict(_files(skill))
                for skill in repository.revparse_single(f"{tag}:skills")
            }
            for tag in sorted(tags, key=lambda tag: [int(part) for part in tag[1:].split(".")])
        }


def distinct_texts():
    """Every version of every Markdown file, once, as `(skill, text)`."""
    return sorted(
        {
            (skill, file.data.decode())
            for release in releases().values()
            for skill, tree in release.items()
            for path, file in tree.items()
            if path.endswith(".md")
        }
    )


def _files(tree, prefix=""):
    for entry in tree:
        if isinstance(entry, pygit2.Tree):
            yield from _files(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, File(entry.data, entry.filemode)
