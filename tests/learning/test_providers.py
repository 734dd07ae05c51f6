"""What sets one provider's server apart from another's."""

from types import SimpleNamespace

import pytest

from skillman import SkillmanError
from skillman._model import endpoint, wire
from skillman._model.errors import ModelError, RefusedError
from skillman._model.runs import RunStore
from tests.learning.model_server import Call, CutShort
from tests.learning.project import messages
from tests.learning.test_asking import answer_of

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

ANSWER = {"word": "twice"}
READ = Call("read_file", {"skill": "napkins"})


def test_openais_own_server_gets_the_responses_api(model, monkeypatch, tmp_path):
    monkeypatch.setitem(endpoint._OWN_SERVERS, "openai", model.url)
    monkeypatch.setenv("SKILLMAN_MODEL", "openai:gpt-5")
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    model.script = [READ, ANSWER]

    assert answer_of(tmp_path) == "twice"

    body = model.requests[1].body
    assert (body["reasoning"]["effort"], body["store"]) == ("high", False)
    assert model.requests[1].messages[-1].text == "Fold the napkin twice."


@pytest.mark.parametrize(
    ("name", "effort", "sent"),
    [
        ("deepseek-chat", "high", {"max_tokens": 5000}),
        ("gpt-5", "low", {"max_completion_tokens": 5000, "reasoning_effort": "low"}),
        ("gpt-5", "default", {"max_completion_tokens": 5000}),
    ],
)
def test_the_limit_and_the_effort_are_in_the_form_that_a_model_reads(
    model, monkeypatch, tmp_path, name, effort, sent
):
    monkeypatch.setenv("SKILLMAN_MODEL", f"openai:{name}")
    model.script = [ANSWER]
    answer_of(tmp_path, max_output=5000, effort=effort)
    body = model.requests[0].body
    assert {key: body[key] for key in body if key.startswith(("max_", "reasoning"))} == sent


@pytest.mark.parametrize("name", ["claude-sonnet-4-5", "claude-opus-4-6"])
@pytest.mark.parametrize("longest", [16_000, 2048, 800])
def test_claude_thinks_within_the_longest_reply(model, monkeypatch, tmp_path, name, longest):
    monkeypatch.setenv("SKILLMAN_MODEL", f"anthropic:{name}")
    model.script = [ANSWER]
    answer_of(tmp_path, max_output=longest)
    body = model.requests[0].body
    assert body["max_tokens"] == longest > body.get("thinking", {}).get("budget_tokens", 0)
    assert "thinking" in body or longest < 1024


def test_gemini_gets_its_signature_back(model, tmp_path):
    signed = {"extra_content": {"google": {"thought_signature": "c2lnbmVk"}}}
    model.script = [Call(READ.tool, READ.arguments, signed), ANSWER]
    answer_of(tmp_path)
    (call,) = model.requests[1].body["messages"][2]["tool_calls"]
    assert call["extra_content"] == signed["extra_content"]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_providers_headers_go_to_no_other_server(model, monkeypatch, tmp_path, provider):
    monkeypatch.setenv("SKILLMAN_MODEL", f"{provider}:scripted")
    headers = "X-Team: private\nAuthorization: Bearer private\nX-Api-Key: private"
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", headers)
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "private")
    model.script = [ANSWER]
    answer_of(tmp_path)
    assert "private" not in str(model.requests[0].headers)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_refusal_is_not_asked_again(model, monkeypatch, tmp_path, provider):
    monkeypatch.setenv("SKILLMAN_MODEL", f"{provider}:scripted")
    model.script = lambda _: CutShort("No.", declined=True)
    with pytest.raises(RefusedError):
        answer_of(tmp_path)
    assert len(model.requests) == 1


def test_refused_turns_do_not_hold_up_later_ones(project, model):
    model.script = lambda _: CutShort("No.", declined=True)
    assert "passed over" in messages(project.learn())
    assert project.learn([]).turns == 0


def test_a_request_that_the_client_does_not_send_costs_nothing(model, monkeypatch, tmp_path):
    async def refusing(*_, **__):
        raise ValueError("Streaming is required")

    monkeypatch.setattr(wire, "model_request", refusing)
    with pytest.raises(ModelError, match="not sent") as caught:
        answer_of(tmp_path, input_price=1.0, output_price=1.0)
    assert not caught.value.billed
    assert RunStore(tmp_path).load("last").cost == 0


def test_a_missing_certificate_file_is_named_before_anything_is_sent(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(SkillmanError, match="SSL_CERT_FILE names"):
        wire.Wire(SimpleNamespace(url="https://model.invalid"))
