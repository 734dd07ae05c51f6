import json

import pytest

from skillman._errors import SkillmanError
from skillman._learning.learn import learn
from skillman._library.report import Options
from tests.learning.project import CREATE, FACT, actions, answering, fact

KEY = "ghp_" + "a1B2c3D4e5F6" * 3
REQUESTS = [
    "Export the invoices for May and check the total.",
    "Finance wants last month's bills again. Do they add up?",
    "monthly accounts dump please, and verify the sum",
]


def converse(project, name, *typed):
    path = project.transcript.with_name(f"{name}.jsonl")
    path.write_text("".join(json.dumps({"role": "user", "content": it}) + "\n" for it in typed))
    return learn(project.place, Options(), [path])


def next_run(project):
    return learn(project.place, Options())


def test_a_request_that_recurs_in_other_words_becomes_a_skill(project, model):
    model.script = answering()
    converse(project, "first", "Hello", REQUESTS[0], "Leave out refunds.")
    converse(project, "other", f"Rotate the key {KEY} on the build server.")
    converse(project, "second", REQUESTS[1])
    assert KEY not in (project.state / "requests.json").read_text()
    project.transcript.with_name("second.jsonl").unlink()
    model.requests.clear()
    model.script = answering(CREATE | {"quotes": [REQUESTS[0]]}, recurring=[1, 2, 4])

    assert actions(converse(project, "third", REQUESTS[2])) == [("invoice-export", "created")]

    shown = model.requests[1].text
    assert all(text in shown for text in [*REQUESTS, "Leave out refunds."])
    assert "Rotate" not in shown
    converse(project, "fourth", REQUESTS[0])
    model.requests.clear()
    next_run(project)
    (request,) = model.requests
    assert REQUESTS[1] not in request.text


def test_a_wish_to_remember_is_learned_at_the_next_run(project, model):
    model.script = answering(fact("Staging is in Frankfurt.", "is in Frankfurt"), remember=[1])
    converse(project, "one", "Remember this for the future: staging is in Frankfurt.")
    assert model.requests == []

    assert actions(next_run(project)) == [("MEMORY.md", "remembered")]

    model.requests.clear()
    assert (next_run(project).outcome, model.requests) == ("nothing", [])


@pytest.mark.parametrize(("count", "requests"), [(7, 0), (8, 1)])
def test_the_index_is_read_at_once_when_eight_have_gathered(project, model, count, requests):
    paths = [project.transcript.with_name(f"{number}.jsonl") for number in range(count)]
    for path in paths:
        typed = {"role": "user", "content": f"cd ~/src/shop && source .venv/bin/activate && {path}"}
        path.write_text(json.dumps(typed) + '\n{"role": "assistant", "content": "Marmalade"}')
    model.script = answering(FACT)

    assert learn(project.place, Options(), paths).outcome == "nothing"

    assert len(model.requests) == requests
    assert not any("Marmalade" in request.text for request in model.requests)


@pytest.mark.parametrize("named", [[1, 2], [1, 1, 1], [1, 2, 99]])
def test_it_takes_three_conversations_to_recur(project, model, named):
    model.script = answering(CREATE, recurring=named)
    converse(project, "first", REQUESTS[0])
    converse(project, "second", REQUESTS[1])
    assert len(model.requests) == 1


def test_again_reads_a_transcript_from_its_start(project, model):
    model.script = answering()
    project.learn()
    model.script = answering(FACT)

    report = learn(project.place, Options(), [project.transcript], again=True)

    assert (report.turns, actions(report)) == (4, [("MEMORY.md", "remembered")])
    assert project.learn([]).turns == 0
    with pytest.raises(SkillmanError, match="No transcript"):
        learn(project.place, Options(), again=True)
