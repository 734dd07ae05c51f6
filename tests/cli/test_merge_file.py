import shlex

import pytest

from tests.helpers import FORK, SKILLMAN, Folder, skillman


def merge(tmp_path, ours, base, theirs, *options, name="SKILL.md", status=0):
    for side, text in {"ours": ours, "base": base, "theirs": theirs}.items():
        Folder(tmp_path).write(f"{side}/{name}", text)
    paths = (tmp_path / side / name for side in ("ours", "base", "theirs"))
    return skillman("merge-file", *paths, *options, status=status)


def test_it_prints_the_merge_and_needs_no_library(tmp_path):
    sides = "Lint it. Push it.\n", "Test it. Push it.\n", "Test it. Tag it.\n"

    assert merge(tmp_path, *sides).out == "Lint it. Tag it.\n"
    assert merge(tmp_path, *sides, "--json").json["hunks"] == [{"line": 1, "rule": "sentences"}]
    assert merge(tmp_path, *sides, "--line-only", status=1).out.startswith("<<<<<<< ours\n")
    assert merge(tmp_path, *sides, name="run.sh", status=1).out.endswith(">>>>>>> theirs\n")


@pytest.mark.parametrize("data", [b"\0binary", "text".encode("utf-16")])
def test_what_is_not_text_is_named(tmp_path, data):
    assert "binary or UTF-16" in merge(tmp_path, data + b"a", data, data + b"b", status=2).err


@pytest.mark.parametrize("conflicting", [False, True])
def test_as_gits_merge_driver(forked, conflicting):
    driver = f"{shlex.join(SKILLMAN)} merge-file --in-place --path %P --marker-size %L %A %O %B"
    forked.git("config", "merge.skillman.driver", driver)
    additions = {"left": "\n## Pencils\n\nBring one.\n", "right": "\n## Paper\n\nRecycle it.\n"}
    for branch, addition in additions.items():
        forked.git("checkout", "-q", "-b", branch, "main")
        forked.append(FORK, addition)
        if conflicting:
            forked.replace(FORK, "point 1", branch)
        forked.commit()

    forked.git("merge", "left", check=not conflicting)

    assert all(addition in forked.read(FORK) for addition in additions.values())
    assert forked.read(FORK).count("<<<<<<< ") == conflicting
    assert forked.states()["pdf"] == ("quarantined" if conflicting else "fork")
