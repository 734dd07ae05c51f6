from pathlib import Path

import pytest
from skills_ref import validate

from skillman._skill.header import read_header
from skillman._skill.spec import spec_warnings
from skillman._skill.tree import File, decode
from tests.rules.releases import needs_pack, releases

FIXTURES = sorted((Path(__file__).parents[3] / "fixtures" / "spec").iterdir())


def warnings(data, folder):
    return spec_warnings(read_header({"SKILL.md": File(data)}, folder), decode(data), folder)


def assert_agrees(data, folder, scratch):
    (scratch / folder).mkdir(exist_ok=True)
    (scratch / folder / "SKILL.md").write_bytes(data)
    assert len(warnings(data, folder)) == len(validate(scratch / folder))


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_agrees_with_the_reference_validator(fixture, newline, tmp_path):
    data = (fixture / "SKILL.md").read_bytes().replace(b"\n", newline)
    assert_agrees(data, fixture.name, tmp_path)


@pytest.mark.parametrize("excess", [0, 1])
def test_agrees_at_each_limit(excess, tmp_path):
    name = "报" * (64 + excess)
    text = (
        f"---\nname: {name}\ndescription: {'d' * (1024 + excess)}\n"
        f"compatibility: {'c' * (500 + excess)}\n---\n"
    )
    assert len(warnings(text.encode(), name)) == 3 * excess
    assert_agrees(text.encode(), name, tmp_path)


@pytest.mark.parametrize(("lead", "cause"), [("\ufeff", "byte-order mark"), ("\n", "blank space")])
def test_names_what_comes_before_the_frontmatter(lead, cause, tmp_path):
    data = f"{lead}---\nname: a\ndescription: b\n---\n".encode()
    assert cause in warnings(data, "a")[0].message
    assert_agrees(data, "a", tmp_path)


def test_points_at_the_line():
    found = warnings(b"---\ndescription: b\nmodel: small\nname: A\n---\n", "A")
    assert [(notice.code, notice.path, notice.line) for notice in found] == [
        ("spec", "SKILL.md", 3),
        ("spec", "SKILL.md", 4),
    ]


@needs_pack
def test_agrees_on_every_release_of_the_real_pack(tmp_path):
    versions = {
        (name, tree["SKILL.md"].data)
        for release in releases().values()
        for name, tree in release.items()
    }
    assert len(versions) > 50
    for name, data in versions:
        assert_agrees(data, name, tmp_path)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("fields", "levels"),
    [
        ("argument-hint: <file>\nuser-invocable: false", {"note"}),
        ("argument-hint: [file]", {"note"}),
        ("argument-hint: [file] [format]", {"note"}),
        ("hooks:\n  Stop:\n\n  - {type: command}\npaths:\n- [a]", {"note"}),
        ("argument-hint: [file] [format]\nlicense: a: b", {"note", "warning"}),
        ("model: small\nallowed-tools: [Read]", {"note", "warning"}),
        ("model: small\ncolour: red", {"warning"}),
    ],
)
def test_claude_codes_own_fields_are_only_a_note(fields, levels, newline):
    text = f"---\nname: a\ndescription: b\n{fields}\n---\n".replace("\n", newline)
    assert {notice.level for notice in warnings(text.encode(), "a")} == levels
