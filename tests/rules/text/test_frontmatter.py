import pytest
from frontmatter.default_handlers import YAMLHandler

from skillman._rules.text.frontmatter import split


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
