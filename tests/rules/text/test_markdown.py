from hypothesis import given, settings
from hypothesis import strategies as st

from skillman._skill.text.markdown import blocks, headings, parsed_headings

LEADS = ["", "", "", "", " ", "   ", "    ", "\t", "> ", ">", "- ", "1. ", "  - ", "-\t"]
LINES = [
    *("", "", "text", "# One", "## Two ##", "#", "#no", "####### seven", "### a\0b", "# \u00a0c "),
    *("```", "```sh", "````", "``` `", "~~~", "---", "===", "-", "--- ", "* * *", "| a |", "é"),
    *("<div>", "</div>", "<!--", "-->", "<pre>", "</pre>", "<b>", "[a]:", "[a]: /b 'c", "d'"),
]
documents = st.lists(st.builds(str.__add__, st.sampled_from(LEADS), st.sampled_from(LINES)))


@settings(max_examples=500)
@given(documents, st.sampled_from(["\n", "\r\n"]))
def test_the_quick_reading_agrees_with_commonmark(lines, line_end):
    text = line_end.join(lines)

    assert headings(text) == parsed_headings(blocks(text))
