"""Git agrees with the objects that are stored."""

import pygit2

from skillman._git.objects import Objects
from skillman._skill.tree import File
from tests.helpers import git


def test_git_reads_what_was_put(tmp_path):
    git(tmp_path, "init")
    objects = Objects(lambda: pygit2.Repository(tmp_path))
    # Git sorts a folder as if its name ended in a slash.
    tree = {path: File(path.encode()) for path in ("a/b", "a.txt", "a-b", "a0", "\u00e9/x")}
    count = len(tree)

    node = objects.put(tree)

    assert Objects(lambda: pygit2.Repository(tmp_path)).read_tree(node) == tree
    assert len(git(tmp_path, "ls-tree", "-r", node.id).splitlines()) == count
    git(tmp_path, "fsck", "--strict")
