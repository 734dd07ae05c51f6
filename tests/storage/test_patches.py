import pytest

from skillman._git.patches import patch
from skillman._library.writer import write_tree
from skillman._skill.tree import EXECUTABLE, File
from tests.helpers import Folder, Pack


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"a": File(b"1\n")}, {"a": File(b"1\n", EXECUTABLE)}),
        ({}, {"a": File(b"1", EXECUTABLE), "empty": File(b"")}),
        ({"empty": File(b""), "b": File(b"\0\1")}, {}),
        ({'é "f".md': File(b"\xff\n")}, {'é "f".md': File(b"\xfe\n")}),
        ({"b": File(b"\0\1")}, {"b": File(b"\0\2"), "c": File(b"\0")}),
    ],
)
def test_git_applies_modes_and_empty_files_which_pygit2_leaves_out(tmp_path, old, new):
    work = Pack(tmp_path / "work")
    write_tree(str(work), old)
    write_tree(str(tmp_path / "wanted"), new)
    (tmp_path / "patch").write_text(patch(old, new, binary=True), errors="surrogateescape")

    work.git("apply", tmp_path / "patch")

    assert work.snapshot() == Folder(tmp_path / "wanted").snapshot()
