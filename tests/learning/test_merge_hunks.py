from functools import partial

import pytest

from skillman._errors import SkillmanError
from skillman._learning.merge_hunks import ModelArbiter
from skillman._merge.files import merge_text
from skillman._merge.values import Conflict, Suggestion
from tests.learning.model_server import Refusal

BASE = "# Ship\n\nRun the tests before a push.\n\nKept out of sight.\n"
OURS, THEIRS = (BASE.replace("tests", f"{kind} tests") for kind in ("unit", "slow"))
GOOD = "Run the slow unit tests before a push.\n"


def merged(project, ours=OURS):
    resolver = ModelArbiter(project.place)
    result = merge_text(
        "SKILL.md",
        BASE.encode(),
        ours.encode(),
        THEIRS.encode(),
        resolver=partial(resolver.settle_hunk, "SKILL.md"),
    )
    return result, "".join(notice.message for notice in resolver.notices)


def test_the_model_sees_one_hunk_and_even_a_good_answer_is_not_applied(project, model):
    model.script = [{"compatible": True, "text": GOOD}]

    result, said = merged(project)

    assert not result.clean and GOOD not in result.data.decode()
    assert "suggested" in said
    assert "out of sight" not in model.requests[0].text


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ({"compatible": False, "text": GOOD}, "contradict"),
        (Refusal(400), "refused"),
    ],
)
def test_a_conflict_that_the_model_cannot_answer_is_left(project, model, reply, why):
    model.script = lambda _: reply
    result, said = merged(project)
    assert not result.clean
    assert why in said


def test_an_edit_carried_into_other_words_waits_as_a_suggestion(project, model):
    theirs = "Nothing ships until the tests pass.\n"
    carried = theirs.replace("tests", "unit tests")
    conflict = Conflict(BASE, OURS, theirs, section="Shipping", commits=("Reword the rule",))
    model.script = [{"compatible": True, "text": carried}]

    assert ModelArbiter(project.place).settle_hunk("SKILL.md", conflict) == Suggestion(carried)

    (request,) = model.requests
    assert "Shipping" in request.prompt and "Reword the rule" in request.prompt


def test_neither_a_settled_hunk_nor_a_secret_is_sent(project, model):
    assert merged(project, BASE.replace("Ship", "Release"))[0].clean
    assert "secret" in merged(project, OURS.replace("unit", "ghp_" + "a1B2c3D4e5F6" * 3))[1]
    assert model.requests == []


def test_no_model_is_an_error_at_once(project):
    with pytest.raises(SkillmanError, match="No model is set"):
        ModelArbiter(project.place)
