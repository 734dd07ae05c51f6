import pytest

from skillman._learning.rules.mending import repaired
from skillman._learning.tidy.mentions import follow_renames

SOUND = "---\nname: sort-post\ndescription: Sort the post.\n---\n\nBody\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (SOUND, SOUND),
        ("Body\n", SOUND),
        ("\ufeff\n" + SOUND, SOUND),
        (SOUND.replace("\n---\n", "\n"), SOUND),
        (SOUND.replace("description: Sort the post.\n", ""), SOUND),
        (
            "---\n# Ours\nname: a  # short\ndescription: Rule: be\n  brief\nx: [1]\n---\nBody",
            '---\n# Ours\nname: a  # short\ndescription: "Rule: be brief"\nx: [1]\n---\nBody',
        ),
        ("---\nhooks:\n  a: b: c\n---\n", "---\nhooks:\n  a: b: c\n---\n"),
        ("---\nA rule, then prose.\n", "---\nA rule, then prose.\n"),
    ],
)
def test_frontmatter(before, after, newline):
    mended = repaired(before.replace("\n", newline), "sort-post", "Sort the post.")
    assert mended == after.replace("\n", newline)


def test_a_description_is_never_invented():
    assert repaired("Body\n", "sort-post", "") == "Body\n"


@pytest.mark.parametrize(
    ("before", "after", "doubtful"),
    [
        ("Run .agents/skills/ship-it/go.sh", "Run .agents/skills/release/go.sh", False),
        ("See [it](../ship-it/SKILL.md).", "See [it](../release/SKILL.md).", False),
        ("Use the `ship-it` skill.", "Use the `release` skill.", False),
        ("The skill ship-it, or /ship-it.", "The skill release, or /release.", False),
        ("Use the tag skill to tag it.", "Use the release skill to tag it.", False),
        ("Then do `ship-it`.", None, True),
        ("```\nship-it # skill\n```", None, True),
        ("This skill runs `make ship-it` and ship-it.sh.", None, False),
        ("The ship-it-fast skill: https://example.com/skills/ship-it", None, False),
    ],
)
def test_references(before, after, doubtful):
    text, lines = follow_renames(before, {"ship-it": "release", "tag": "release"}, prose=True)
    assert (text, bool(lines)) == (after or before, doubtful)
