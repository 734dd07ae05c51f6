import json

import pytest
from skillman._learning.rules.requests import recurring

from skillman._errors import SkillmanError
from skillman._learning.learn import learn
from skillman._library.report import Options
from tests.learning.project import CREATE, FACT, actions, answering

KEY = "ghp_" + "a1B2c3D4e5F6" * 3
REQUESTS = [
    "Export the invoices for May and check the total.",
    "Hi! Can you export the June invoices, and check the total?",
    "export invoices for 2030-07 + check total please",
]


def converse(project, name, *typed):
    path = project.transcript.with_name(f"{name}.jsonl")
    path.write_text("".join(json.dumps({"role": "user", "content": it}) + "\n" for it in typed))
    return learn(project.place, Options(), [path])


def test_the_third_like_request_brings_the_conversations_together(project, model):
    model.script = answering(CREATE | {"evidence": [REQUESTS[0]]})
    converse(project, "first", "Hello", REQUESTS[0], "Leave out refunds.")
    converse(project, "other", f"Rotate the key {KEY} on the build server.")
    converse(project, "second", REQUESTS[1])
    assert model.requests == []
    assert KEY not in (project.state / "requests.json").read_text()
    project.transcript.with_name("second.jsonl").unlink()

    assert actions(converse(project, "third", REQUESTS[2])) == [("invoice-export", "created")]

    prompt = model.requests[1].prompt
    assert all(text in prompt for text in [*REQUESTS, "Leave out refunds."])
    assert "Rotate" not in prompt
    model.requests.clear()
    converse(project, "fourth", REQUESTS[0])
    assert model.requests == []


def test_unrelated_short_conversations_cost_nothing_even_in_one_run(project, model):
    paths = [project.transcript.with_name(f"{number}.jsonl") for number in range(5)]
    topics = ["Rename the login button", "Explain this regex", "Bump the version"]
    for path, text in zip(paths, [*topics, "Why is CI red?", "Draft a tweet"], strict=True):
        path.write_text(json.dumps({"role": "user", "content": text}))
    assert [learn(project.place, Options(), paths).turns for _ in "12"] == [5, 0]
    assert model.requests == []


@pytest.mark.parametrize(
    "requests",
    [
        ["Fix the login bug", "Fix the typo in the README", "Fix the flaky upload test"],
        ["Can you help me with CSS?", "Can you help me with SQL?", "Can you help me with git?"],
        ["Add a test for the parser", "Add a flag for colour", "Add docs for the API"],
    ],
)
def test_a_shared_manner_of_asking_is_no_recurrence(requests):
    assert recurring(requests) == []


def test_again_reads_a_transcript_from_its_start(project, model):
    model.script = answering()
    project.learn()
    model.script = answering(facts=[FACT])

    report = learn(project.place, Options(), [project.transcript], again=True)

    assert (report.turns, actions(report)) == (4, [("MEMORY.md", "remembered")])
    assert project.learn([]).turns == 0
    with pytest.raises(SkillmanError, match="No transcript"):
        learn(project.place, Options(), again=True)
