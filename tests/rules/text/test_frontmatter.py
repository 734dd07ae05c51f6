from contextlib import suppress

import pytest
from frontmatter.default_handlers import YAMLHandler
from hypothesis import given
from hypothesis import strategies as st

from skillman._skill.header import UnloadableError, read_header
from skillman._skill.text.frontmatter import load_yaml, split, with_fields
from skillman._skill.tree import File


@pytest.mark.parametrize(
    ("frontmatter", "body"), [("a: 1\n", "\n\nText.\n"), ("a: 1\n----\nb: 2\n", "Text.\n")]
)
def test_where_the_librarys_own_boundary_goes_wrong(frontmatter, body):
    text = f"---\n{frontmatter}---\n{body}"

    assert YAMLHandler().split(text) != (f"\n{frontmatter}", f"\n{body}")
    assert split(text) == ("---\n", frontmatter, "---\n", body)


def test_the_parts_join_back_however_it_was_saved():
    text = "\ufeff\r\n--- \r\na: 1\r\n---"

    assert split(text) == ("\ufeff\r\n--- \r\n", "a: 1\r\n", "---", "")


PIECES = ["---", "\n", "\r\n", "name", "description", ":", " ", "- ", "\ufeff", "\x85", "\u2028"]
SCRAPS = st.lists(st.sampled_from([*PIECES, *"[]{}&*!|>'\"#?%@\t\x7fa"]), max_size=20).map("".join)


@given(SCRAPS, SCRAPS)
def test_any_text_splits_whole_and_loads_or_is_refused(head, body):
    for text in head + body, f"---\n{head}\n---\n{body}":
        assert "".join(split(text)) == text
        with suppress(UnloadableError):
            assert isinstance(read_header({"SKILL.md": File(text.encode())}, "pdf").name, str)


@given(st.text() | SCRAPS)
def test_a_value_that_is_written_is_read_back(value):
    written = with_fields("name: pdf\n", {"description": value})

    assert load_yaml(split(f"---\n{written}---\n").frontmatter) == {
        "name": "pdf",
        "description": value,
    }
