import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillman._model.conversation import (
    Call,
    Message,
    estimate_tokens,
    head_within,
    shorten,
)
from skillman._model.fitting import (
    CLEARED,
    DROPPED,
    TooLongError,
    default_budget,
    fit,
    size,
)

OPENING = [Message("system", "Be brief."), Message("user", "Begin.")]


def round_of(name, *sizes, said=0):
    calls = tuple(Call(f"{name}.{number}", "read", "{}") for number in range(len(sizes)))
    results = [
        Message("tool", "word" * n, answers=it.id) for it, n in zip(calls, sizes, strict=True)
    ]
    return [Message("assistant", "word" * said, calls), *results]


def rounds(count, tokens, said=0):
    return [message for number in range(count) for message in round_of(number, tokens, said=said)]


def cleared(messages):
    return [message.text == CLEARED for message in messages if message.role == "tool"]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("abcd" * 5, 5),
        ("报表整理", 4),
        ("ひらカタ", 4),
        ("한국어", 3),
        ("привет", 3),
        ("ab报éé", 3),
    ],
)
def test_tokens_are_estimated_by_script(text, tokens):
    assert estimate_tokens(text) == tokens


def test_the_default_budget():
    assert [default_budget(200_000), default_budget(1_000_000)] == [160_000, 400_000]


def test_results_are_cleared_four_at_a_time_so_the_prefix_holds():
    requests = [fit(OPENING + rounds(count, 100), 2000) for count in range(1, 30)]
    counts = [sum(cleared(request)) for request in requests]
    assert sorted(set(counts))[:4] == [0, 4, 8, 12]
    assert all(count % 4 == 0 for count in counts)
    for number in range(1, len(requests)):
        before, after = requests[number - 1 : number + 1]
        assert (after[: len(before)] == before) == (counts[number] == counts[number - 1])


def test_small_and_newest_results_stay():
    history = OPENING + round_of("small", 25) + rounds(3, 400) + round_of("new", 100, 100)
    assert cleared(fit(history, 1000)) == [False, True, True, True, False, False]


def test_one_result_stays_however_large():
    assert cleared(fit(OPENING + rounds(3, 700), 1000)) == [True, True, False]


def test_old_turns_go_whole():
    turns = [
        [Message("user", f"Turn {number}."), *round_of(number, 5, said=300)] for number in range(5)
    ]
    history = [OPENING[0], *(message for turn in turns for message in turn)]
    assert fit(history, 800) == [*history[:2], DROPPED, *turns[3], *turns[4]]


def test_in_one_long_turn_the_request_and_the_newest_rounds_stay():
    latest = Message("user", "Now this.")
    history = [*OPENING, Message("assistant", "Done."), latest, *rounds(6, 5, said=300)]
    assert fit(history, 800) == [*OPENING, DROPPED, latest, *history[-4:]]


def test_what_cannot_fit_is_said_plainly():
    with pytest.raises(TooLongError, match="too long"):
        fit([OPENING[0], Message("user", "word" * 500)], 400)


@given(
    st.lists(st.tuples(st.booleans(), st.lists(st.integers(0, 200), min_size=1, max_size=3))),
    st.integers(800, 3000),
)
def test_a_fitted_request_is_within_budget_with_every_call_answered(steps, budget):
    history = list(OPENING)
    for number, (new_turn, sizes) in enumerate(steps):
        history += [Message("user", "More.")] * new_turn + round_of(number, *sizes, said=sizes[0])
    kept = list(history)

    fitted = fit(history, budget)

    assert history == kept
    assert size(fitted) <= budget
    assert (fitted[:2], fitted[-1]) == (OPENING, history[-1])
    calls = [call.id for message in fitted for call in message.calls]
    assert calls == [message.answers for message in fitted if message.role == "tool"]
    assert (fitted == history) == (size(history) <= budget)


@given(st.text("ab я报"), st.integers(0, 30))
def test_cutting_text_keeps_to_its_tokens(text, tokens):
    assert text.startswith(head_within(text, tokens))
    assert estimate_tokens(head_within(text, tokens)) <= tokens
    assert estimate_tokens(shorten(text, tokens)) <= tokens + 6
