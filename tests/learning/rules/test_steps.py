from hypothesis import given
from hypothesis import strategies as st

from skillman._learning.rules.placing import added_lines, with_correction, without_lines
from skillman._learning.rules.steps import Document, Step

SHAPES = ["- Item {}.", "  - Inner {}.", "## Title {}", "Text {}.", "", "```\ncode {}\n```"]
texts = st.lists(st.sampled_from(SHAPES), min_size=2, max_size=10).map(
    lambda shapes: "".join(shape.format(n) + "\n" for n, shape in enumerate(shapes))
)
numbers = st.integers(1, 10)
steps = st.builds(
    lambda action, first, more, other: Step(action, first, first + more, [other]),
    st.sampled_from(["drop", "move"]),
    numbers,
    st.integers(0, 2),
    numbers,
)


def content(text):
    return sorted(line for line in text.splitlines() if line and not line.startswith("#"))


@given(texts, st.lists(steps, min_size=8, max_size=20))
def test_steps_remove_only_the_lines_that_are_dropped(text, proposed):
    document, taken = Document({"a.md": text}), []
    for step in proposed:
        if not document.fault(step, taken):
            taken.append(step)

    after = document.after(taken).get("a.md", text)

    dropped = [document.text_of(step) for step in taken if step.action == "drop"]
    assert content("\n".join([after, *dropped])) == content(text)


@given(texts, numbers)
def test_a_correction_only_adds_and_can_be_taken_out(text, number):
    lines = text.splitlines()
    corrected = with_correction(text, lines[number % len(lines)], ["Mind the gap."]) or text
    assert added_lines(corrected, text) == []
    assert without_lines(corrected, added_lines(text, corrected)).split() == text.split()
