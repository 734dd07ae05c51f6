import pytest

from skillman._merge.trees import Strategy, merge_trees
from skillman._skill.tree import EXECUTABLE, File

TEXT = "".join(f"line {n}\n" for n in range(9))
MINE, THEIRS = TEXT.replace("line 1", "mine"), TEXT.replace("line 7", "theirs")
BOTH = MINE.replace("line 7", "theirs")


def tree(files):
    return {path: it if isinstance(it, File) else File(it.encode()) for path, it in files.items()}


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "result", "action"),
    [
        ({"a": TEXT}, {"a": TEXT}, {"a": THEIRS}, {"a": THEIRS}, "updated"),
        ({}, {}, {"a": TEXT}, {"a": TEXT}, "added"),
        ({"a": TEXT}, {"a": TEXT}, {}, {}, "deleted"),
        ({"a": TEXT}, {"a": MINE}, {"a": TEXT}, {"a": MINE}, "kept"),
        ({}, {"a": MINE}, {}, {"a": MINE}, "kept"),
        ({"a": TEXT}, {}, {"a": TEXT}, {}, "kept"),
        ({"a": TEXT}, {"a": MINE}, {"a": MINE}, {"a": MINE}, "same"),
        ({"a": TEXT}, {"a": MINE}, {"a": THEIRS}, {"a": BOTH}, "merged"),
        ({"a": TEXT}, {"a": MINE}, {"b": THEIRS}, {"b": BOTH}, "merged"),
        ({"a": TEXT}, {"b": TEXT}, {"a": THEIRS}, {"b": THEIRS}, "merged"),
        (
            {"a": TEXT},
            {"a": File(TEXT.encode(), EXECUTABLE)},
            {"a": THEIRS},
            {"a": File(THEIRS.encode(), EXECUTABLE)},
            "merged",
        ),
    ],
)
def test_what_merges(base, ours, theirs, result, action):
    merge = merge_trees(tree(base), tree(ours), tree(theirs))

    assert (merge.tree, [file.action for file in merge.files]) == (tree(result), [action])


@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        ({"a": TEXT}, {"a": MINE}, {}),
        ({"a": TEXT}, {}, {"a": THEIRS}),
        ({"a": TEXT}, {"b": TEXT}, {}),
        ({"a": TEXT}, {}, {"b": TEXT}),
        ({}, {"a": MINE}, {"a": THEIRS}),
        ({"a": "\0"}, {"a": "\0mine"}, {"a": "\0theirs"}),
        ({"a": "x\n"}, {"a": "mine\n"}, {"a": "theirs\n"}),
        ({"a": TEXT}, {"b": TEXT}, {"c": TEXT}),
        ({}, {"a": MINE}, {"a/b": THEIRS}),
    ],
)
def test_what_conflicts_and_a_side_decides(base, ours, theirs):
    trees = tree(base), tree(ours), tree(theirs)

    assert len(merge_trees(*trees).conflicts) == 1
    assert merge_trees(*trees, Strategy("ours")).tree == tree(ours)
    assert merge_trees(*trees, Strategy("theirs")).tree == tree(theirs)
