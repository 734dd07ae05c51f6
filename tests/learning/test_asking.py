import json
import socket
from dataclasses import dataclass

import pytest

from skillman._errors import SkillmanError
from skillman._model import asking, session
from skillman._model.asking import Question, ask
from skillman._model.errors import ModelError
from skillman._model.fitting import CLEARED, PROMISE, TooLongError
from skillman._model.runs import RunStore
from skillman._model.session import open_session
from skillman._model.settings import settings_from
from skillman._model.tools import inventory, skill_tools
from skillman._skill.tree import LINK, File
from tests.learning.model_server import Call, CutShort, Refusal

KEY = "ghp_" + "a1B2c3D4e5F6" * 3
FILES = {
    "SKILL.md": File(b"Fold the napkin twice."),
    "env.md": File(f"Use {KEY} here.".encode()),
    "logo.png": File(b"\0\1"),
    "out": File(b"/etc/passwd", LINK),
}


@dataclass
class Verdict:
    word: str


@pytest.fixture(params=["openai", "anthropic"])
def either(request, model, monkeypatch):
    monkeypatch.setenv("SKILLMAN_MODEL", f"{request.param}:scripted")
    return model


def answer_of(state, files=FILES, prompt="Which?", check=None, **choice):
    with open_session(settings_from(None, {"model": choice}, {}), state, "test") as running:
        tools = skill_tools({"napkins": "Folding."}, lambda _: files, running.endpoint.budget)
        question = Question("try", "Be brief.", prompt, Verdict, tools, "Pasted text.", check)
        return ask(running, question).word


def read(path, **more):
    return Call("read_file", {"skill": "napkins", "path": path, **more})


def test_roles_come_in_order_and_the_run_is_saved_whole(either, tmp_path):
    either.script = [[Call("list_skills"), read("SKILL.md")], read("env.md"), {"word": "twice"}]

    assert answer_of(tmp_path, prompt=f"Which? {KEY}") == "twice"

    last = either.requests[-1]
    assert last.roles == ["system", "user", "assistant", "tool", "tool", "assistant", "tool"]
    assert last.tools == ["list_skills", "list_files", "read_file", "answer"]
    assert PROMISE in last.messages[0].text
    assert last.messages[4].text == "Fold the napkin twice."
    run = RunStore(tmp_path).load("last")
    saved = [[it.text for it in talk.sent(exchange)] for talk, exchange in run.requests]
    assert saved == [[it.text for it in request.messages] for request in either.requests]
    assert [reply.usage.sent for reply in run.replies] == [it.tokens for it in either.requests]
    assert KEY not in last.text + RunStore(tmp_path).path(run.id).read_text()


def test_a_wrong_call_is_answered_and_no_path_leaves_the_skill(model, tmp_path):
    wrong = [read("../../x"), read("out"), read("logo.png"), Call("rm"), Call("read_file")]
    model.script = [wrong, {"word": "ok"}]

    assert answer_of(tmp_path) == "ok"

    results = [message.text for message in model.requests[-1].messages[3:]]
    expected = ["no file named", "not a text", "not a text", "no such tool", "Wrong arguments"]
    assert all(words in result for words, result in zip(expected, results, strict=True))


def test_a_long_file_is_read_in_pages_that_add_up():
    text = "строка за строкой\n" * 500
    read_file = skill_tools({"a": ""}, lambda _: {"SKILL.md": File(text.encode())}, 4000)[2]
    pages, more = "", True
    while more:
        page, more, _ = read_file("a", start=len(pages)).partition("\n[More follows")
        assert len(page) < len(text) / 3
        pages += page
    assert pages == text


def test_the_inventory_gives_up_descriptions_before_names():
    skills = {f"skill-{number}": "A long description. " * 20 for number in range(200)}
    assert inventory(skills, 1000).split("\n") == [f"- {name}" for name in sorted(skills)]
    assert "A long description" in inventory(skills, 20_000)


def test_structured_output_alone(either, tmp_path):
    either.script = [{"word": "plain"}]

    assert answer_of(tmp_path, tools=False) == "plain"

    (request,) = either.requests
    assert (request.tools, request.fields) == ([], {"word"})
    assert request.prompt.endswith("Pasted text.")


@pytest.mark.parametrize(
    "first", [Refusal(400, "tiny does not support tools"), "Sure! I would say twice."]
)
def test_a_server_without_tool_calls_is_noticed(model, tmp_path, first):
    model.script = [first, '```json\n{"word": "twice"}\n```']
    assert answer_of(tmp_path) == "twice"
    assert [bool(request.tools) for request in model.requests] == [True, False]


def test_an_answer_is_corrected_twice_at_most(model, tmp_path):
    model.script = [{"wrd": 1}, {"word": "bad"}, {"word": "still bad"}]
    assert answer_of(tmp_path, check=lambda _: "Too bad.") == "still bad"
    assert "Too bad." in model.requests[-1].messages[-1].text

    model.script = [{"wrd": 1}] * 3
    with pytest.raises(ModelError, match="malformed"):
        answer_of(tmp_path)


def test_rate_limits_and_server_errors_are_retried_with_back_off(either, tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr(session, "sleep", waits.append)
    either.script = [Refusal(500, headers={}), Refusal(529, headers={})]
    either.script += [Refusal(429, headers={"retry-after": "7"}), {"word": "at last"}]

    assert answer_of(tmp_path) == "at last"

    assert 1 <= waits[0] < waits[1] < waits[2] == 7
    errors = [exchange.error for _, exchange in RunStore(tmp_path).load("last").requests]
    assert [bool(error) for error in errors] == [True, True, True, False]


@pytest.mark.parametrize(
    ("reply", "error", "words"),
    [
        (Refusal(400, "bad field"), ModelError, "400: bad field"),
        (Refusal(401), ModelError, "refused the key"),
        (Refusal(400, "the request exceeds the available context size"), TooLongError, "too long"),
        (CutShort('{"wo'), ModelError, "cut off"),
    ],
)
def test_what_cannot_succeed_is_not_retried(either, tmp_path, reply, error, words):
    either.script = [reply]
    with pytest.raises(error, match=words):
        answer_of(tmp_path)
    assert len(either.requests) == 1


def test_a_server_that_is_down(model, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "sleep", lambda _: None)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SKILLMAN_BASE_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        with pytest.raises(ModelError, match="did not answer"):
            answer_of(tmp_path)


def test_no_model_is_set(tmp_path):
    with pytest.raises(SkillmanError, match="No model is set") as caught:
        answer_of(tmp_path)
    assert "SKILLMAN_MODEL" in caught.value.hint


def test_a_providers_key_goes_to_no_other_server(either, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-the-provider")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "for-the-provider")
    (tmp_path / "key").write_text("\ufefffor-this-server\r\n")
    either.script = lambda _: {"word": "ok"}

    answer_of(tmp_path)
    answer_of(tmp_path, key_file=str(tmp_path / "key"))

    first, second = (json.dumps(request.headers) for request in either.requests)
    assert "for-the-provider" not in first + second
    assert "for-this-server" in second


SENTENCES = {
    "russian": "Перед выпуском проверьте журнал изменений и соберите пакет заново. ",
    "chinese": "发布之前请检查变更日志并重新构建软件包。",
}


def read_forty_files(model, state, language, window, at_once):
    """Each file is about a tenth of the window, so that all of them are four windows."""
    sentence = SENTENCES[language]
    text = sentence * (window * 4 // 10 // len(sentence.encode()))
    files = {f"{number}.md": File(f"{number} {text}".encode()) for number in range(40)}
    calls = [read(path) for path in files]
    model.window = window
    model.script = [calls[start : start + at_once] for start in range(0, 40, at_once)]
    model.script.append({"word": "done"})
    assert answer_of(state, files, window=window) == "done"
    return files


@pytest.mark.parametrize("language", SENTENCES)
@pytest.mark.parametrize(("window", "at_once"), [(8_000, 1), (32_000, 5)])
def test_long_work_finishes_only_with_fitting(
    either, tmp_path, monkeypatch, language, window, at_once
):
    files = read_forty_files(either, tmp_path, language, window, at_once)

    (conversation,) = RunStore(tmp_path).load("last").conversations
    results = [message.text for message in conversation.history if message.role == "tool"]
    assert results == [file.data.decode() for file in files.values()]
    seen = {message.text for request in either.requests for message in request.messages}
    assert seen >= {*results, CLEARED}
    assert not any(exchange.error for exchange in conversation.exchanges)

    monkeypatch.setattr(asking, "fit", lambda history, _: list(history))
    with pytest.raises(TooLongError, match="too long for"):
        read_forty_files(either, tmp_path, language, window, at_once)
