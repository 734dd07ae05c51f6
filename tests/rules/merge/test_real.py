"""Real merges and a real pack's history. These skip without the data beside the checkout."""

import json
import lzma
import runpy
import shutil
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pygit2
import pytest

from skillman._merge.files import merge_text
from skillman._skill.text.frontmatter import split
from skillman._skill.text.markdown import headings

SHARED = Path(__file__).parents[4] / "shared"
CASES = SHARED / "merge-cases"
BUNDLE = SHARED / "real-pack" / "superpowers.bundle"
SECTION = "## Our team\n\nPost a note in the release channel when you finish.\n"


@pytest.mark.skipif(not CASES.exists(), reason="no merge cases")
def test_the_score_on_real_merges():
    judge = runpy.run_path(str(CASES / "score"))["judge"]
    verdicts = Counter()
    with lzma.open(CASES / "cases.jsonl.xz", "rt", encoding="utf-8") as stream:
        for case in map(json.loads, stream):
            merged = merge_text(
                case["path"], *(case[v].encode() for v in ("base", "ours", "theirs"))
            )
            verdicts[judge(case, merged.data.decode() if merged.clean else None)] += 1
    assert verdicts["both-matched"] >= 70
    assert verdicts["both-differs"] <= 2
    assert verdicts["clean-same"] >= 100
    assert verdicts["lossy"] == 0


@pytest.fixture(scope="module")
def histories(tmp_path_factory):
    """Each skill's SKILL.md, release by release."""
    if not BUNDLE.exists() or not shutil.which("git"):
        pytest.skip("the real pack is absent, or git is")
    folder = tmp_path_factory.mktemp("pack")
    isolated = {"HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    git = [shutil.which("git"), "clone", "-q", "--bare", BUNDLE, folder / "git"]
    subprocess.run(git, check=True, capture_output=True, env=isolated)
    repository = pygit2.Repository(folder / "git")
    tags = [name for name in repository.references if name.startswith("refs/tags/v")]
    found = {}
    for tag in sorted(tags, key=lambda name: [*map(int, name.partition("/v")[2].split("."))]):
        for skill in repository.references[tag].peel(pygit2.Tree) / "skills":
            found.setdefault(skill.name, []).append((skill / "SKILL.md").data.decode())
    assert (len(tags), len(found)) == (23, 14)
    return found


def at_the_end(text):
    return f"{text}\n{SECTION}"


def after_the_frontmatter(text):
    document = split(text)
    return f"{document.head}\n{SECTION}{document.body}"


def filled_lines(text):
    return [line for line in text.splitlines() if line]


def stands_alone(fork):
    """Whether none of upstream's text is under the added heading."""
    below = fork.partition(SECTION)[2].lstrip("\n")
    return not below or headings(below)[0][:2] <= (0, 2)


@pytest.mark.parametrize("add_section", [at_the_end, after_the_frontmatter])
def test_an_added_section_is_carried_through_every_release(histories, add_section):
    for name, releases in histories.items():
        fork = add_section(releases[0])
        for base, upstream in pairwise(releases):
            merged = merge_text("SKILL.md", base.encode(), fork.encode(), upstream.encode())
            assert merged.clean, name
            fork = merged.data.decode()
            above, section, below = fork.partition(SECTION)
            assert section, name
            assert filled_lines(above + below) == filled_lines(upstream), name
            assert stands_alone(fork) or not stands_alone(add_section(releases[0])), name
