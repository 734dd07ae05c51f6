import pytest

from skillman._skill.relocation import Relocation, Sibling, SourceMap, plan_rewrites
from skillman._skill.rewrite import apply_rewrites, without_rewrites
from skillman._skill.tree import File

FORK, SIBLING = "skill-library/local/pdf", "../../../.agents/skills/notes"
OLD_PLACES = ["skill-library/upstream/pack/pdf", "/srv/my project/skill-library/upstream/pack/pdf"]
MOVE = Relocation(
    "pdf",
    "skills/pdf",
    OLD_PLACES,
    FORK,
    SourceMap({"skills/notes": Sibling("notes", ["x.md"])}.get),
)


def rewritten(text, path="SKILL.md"):
    tree = {"x.py": File(b""), "scripts/x.py": File(b""), path: File(text.encode())}
    rewrites = plan_rewrites(tree, MOVE)
    fork = apply_rewrites(tree, rewrites)
    assert without_rewrites(fork, tree, rewrites) == tree
    return fork[path].data.decode()


@pytest.mark.parametrize(
    "place", ["skills/pdf", "./skills/pdf", "${CLAUDE_PLUGIN_ROOT}/skills/pdf", *OLD_PLACES]
)
@pytest.mark.parametrize("frame", ["Run {}/x.py.", "[x]({}/x.py)\r\n", 'sh "{}/scripts/x.py"'])
def test_the_old_place_becomes_the_forks(place, frame):
    assert rewritten(frame.format(place)) == frame.format(FORK)


def test_a_sibling_is_the_one_that_serves_from_each_files_depth():
    assert rewritten("See ../notes/x.md") == f"See {SIBLING}/x.md"
    assert rewritten("See ../../notes/x.md", "docs/a.md") == f"See ../{SIBLING}/x.md"


@pytest.mark.parametrize(
    "text",
    [
        "scripts/x.py",
        "https://example.invalid/skills/pdf/x.py",
        "skills/pdf-tools/x.py",
        ".claude/skills/pdf/x.py",
        "~/.agents/skills/pdf/x.py",
        "skills/pdf/nothing.py",
        "../notes/nothing.md",
        "../stranger/x.md",
        "\0binary skills/pdf/x.py",
    ],
)
def test_what_stays(text):
    assert rewritten(text) == text
