"""Objects reach git loose or as a pack, and git agrees with either."""

import pygit2
import pytest

from skillman._rules.tree import File
from skillman._storage.git.objects import Objects
from tests.helpers import git


@pytest.mark.parametrize("count", [3, 300])
def test_git_reads_what_was_put(tmp_path, count):
    git(tmp_path, "init")
    objects = Objects(lambda: pygit2.Repository(tmp_path))
    # The sizes cross each boundary of a pack's length field.
    tree = {f"folder/{n}": File(b"x" * (n + (n % 50 == 0) * n * 1000)) for n in range(count)}

    node = objects.put(tree)
    objects.flush()

    assert bool(list(tmp_path.glob(".git/objects/pack/*.pack"))) == (count > 100)
    assert Objects(lambda: pygit2.Repository(tmp_path)).read_tree(node) == tree
    assert len(git(tmp_path, "ls-tree", "-r", node.id).splitlines()) == count
    git(tmp_path, "fsck", "--strict")
