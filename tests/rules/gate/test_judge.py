import pytest

from skillman._skill.gate import Guard, Losses, judge, losses, measure, outline_of
from skillman._skill.tree import File

HEAD = "---\nname: pdf\ndescription: PDFs.\n---\n"


def skill(body="", **files):
    return {"SKILL.md": File((HEAD + body).encode())} | {p: File(it) for p, it in files.items()}


def headed(count):
    return "".join(f"## Title {'abcdefghijkl'[n]}\n" for n in range(count))


def rules(baseline, now, base=None, accepted=None):
    measures = (measure(it, outline_of(it, "pdf")) for it in (baseline, base or baseline))
    guard = Guard(*measures, accepted or Losses([], []))
    return [failure.rule for failure in judge("pdf", now, outline_of(now, "pdf"), guard)]


@pytest.mark.parametrize(
    ("then", "now", "fails"),
    [
        (1000, 500, False),
        (1000, 499, True),
        (1001, 500, True),
        (512, 255, True),
        (512, 256, False),
        (511, 0, False),
    ],
)
def test_half_the_size(then, now, fails):
    assert rules(skill(a=b"x" * then), skill(a=b"x" * now)) == ["shrunk"] * fails


def test_a_binary_file_may_shrink_but_not_go():
    assert rules(skill(a=b"\0" * 1000), skill(a=b"\0")) == []
    assert rules(skill(a=b"\0"), skill()) == ["missing"]


def test_line_ends_have_no_size():
    assert rules(skill(a=b"\r\n" * 1000), skill(a=b"\n" * 500)) == []
    assert rules(skill(a=b"\n" * 1000), skill(a=b"\r\n" * 499)) == ["shrunk"]


@pytest.mark.parametrize(
    ("then", "now", "fails"),
    [
        (9, 6, False),
        (9, 5, True),
        (3, 2, False),
        (2, 1, True),
        (10, 7, False),
        (10, 6, True),
        (0, 0, False),
    ],
)
def test_a_third_of_the_headings(then, now, fails):
    assert rules(skill(headed(then)), skill(headed(now))) == ["headings"] * fails


@pytest.mark.parametrize(
    "now", ["# STEP 4: RUN IT", "#### 2. Run it", "Run it\n---", "## **Run** it:"]
)
def test_case_level_and_step_number_are_no_loss(now):
    assert rules(skill("## Step 1: Run it\n"), skill(f"{now}\n")) == []


def test_only_commonmark_headings_count():
    assert rules(skill("# Title\n```sh\n# one\n# two\n```\n"), skill("# Title\n")) == []
    assert rules(skill("# Title\n"), skill("```\n# Title\n```\n")) == ["headings"]


def test_new_headings_do_not_make_up_for_lost_ones():
    assert rules(skill("# A\n# Note\n# Note\n# Note\n"), skill("# A\n# Note\n# X\n# Y\n")) == [
        "headings"
    ]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (HEAD.replace("pdf", "other"), "renamed"),
        (HEAD.removesuffix("---\n"), "unloadable"),
        (HEAD.replace("description: PDFs.\n", ""), "unloadable"),
        ("", "unloadable"),
    ],
)
def test_it_must_still_load_under_its_name(text, rule):
    assert rules(skill(), {"SKILL.md": File(text.encode())}) == [rule]


def test_the_base_shows_erosion_unless_it_was_accepted():
    base, baseline, now = (skill(headed(n), a=b"x" * n * 100) for n in (9, 6, 4))

    assert rules(baseline, now) == []
    assert rules(baseline, now, base) == ["shrunk", "headings"]
    accepted = losses(measure(base, outline_of(base, "pdf")), now, outline_of(now, "pdf"))
    assert rules(now, now, base, accepted) == []
