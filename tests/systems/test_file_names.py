"""Names that some system cannot hold are told of on every system."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from skillman._skill.file_names import file_name_notices
from tests.helpers import LOCAL, Project, codes

holds_any_name = pytest.mark.skipif(sys.platform != "linux", reason="this disk cannot hold them")


@pytest.mark.parametrize(
    ("paths", "reason"),
    [
        (["a:b.md"], "Windows does not allow"),
        (["what?/x.md"], "Windows does not allow"),
        (["docs/Aux.txt"], "a device"),
        (["notes./x.md"], "ends in a dot"),
        (["Forms.md", "forms.md"], "only in case"),
        (["Docs/a.md", "docs/b.md"], "only in case"),
        (["caf\u00e9.md", "cafe\u0301.md"], "Unicode normalisation"),
    ],
)
def test_each_is_named_once(paths, reason):
    (notice,) = file_name_notices(paths)
    assert reason in notice.message


def test_names_that_only_look_like_them():
    names = ["console.md", "aux-data/x.md", "com10.md", ".hidden", "maße.md", "masse.md", "a b.md"]
    assert file_name_notices(names) == []


@pytest.fixture
def with_twins(pack):
    """In git alone, so that any disk will do."""
    blob = pack.git("rev-parse", "HEAD:skills/pdf/scripts/fill.py")
    pack.git("update-index", "--add", "--cacheinfo", f"100644,{blob},skills/pdf/Forms.md")
    pack.git("commit", "-qm", "twins")
    return pack


@holds_any_name
def test_add_and_check_name_them(with_twins, empty):
    assert "only in case" in empty.run("add", with_twins.url).text
    empty.run("new", "mine")
    empty.write(f"{LOCAL}/mine/nul.md", "Nothing.\n")

    found = [it["path"] for it in empty.json("check")["notices"] if it["code"] == "file-name"]

    assert found == [f"{LOCAL}/mine/nul.md", "skill-library/upstream/pack/pdf/forms.md"]


@pytest.fixture
def folding():
    """A project on a disk that ignores case: this one, or the one that a variable names."""
    with TemporaryDirectory(dir=os.environ.get("TEST_FOLDING_DISK")) as folder:
        project = Project(Path(folder, "project").resolve())
        if not Path(folder, "PROJECT").exists():
            pytest.skip("this disk tells upper from lower case")
        yield project


def test_where_case_is_ignored_twins_are_refused_and_the_rest_installed(folding, with_twins):
    assert "only in case" in folding.run("add", with_twins.url).text

    assert folding.states() == {"notes": "upstream"}


def test_where_case_is_ignored_upstream_may_change_a_names_case(folding, pack):
    folding.run("add", pack.url)
    folding.run("fork", "pdf")
    folding.append(f"{LOCAL}/pdf/forms.md", "Mine.\n")
    pack.git("mv", "skills/pdf/forms.md", "skills/pdf/Forms.md")
    pack.commit()

    folding.run("merge-upstream")

    assert "Forms.md" in os.listdir(folding / LOCAL / "pdf")
    assert "Mine." in folding.served("pdf", "Forms.md")
    assert codes(folding.json("check")) == []
