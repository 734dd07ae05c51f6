"""One request to a server, through pydantic-ai. No other module knows that library."""

import asyncio
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from skillman._errors import SkillmanError
from skillman._learning.model.endpoint import Endpoint, Usage, is_loopback
from skillman._learning.model.errors import ModelError, PassingError, ToolsRefusedError
from skillman._learning.model.runs import OfferedTool, Reply
from skillman._learning.redaction import MARK, redact
from skillman._learning.rules.conversation import Call, Message, Thought
from skillman._learning.rules.fitting import TooLongError

TIMEOUT_SECONDS = 600

_TOO_LONG = re.compile(r"too long|too large|context[ _](size|length|window)|exceed_context", re.I)
_NO_TOOLS = re.compile(
    r"(not support|unsupported|unknown|unrecognized).{0,40}\btool"
    r"|\btool.{0,60}(not supported|unsupported|not enabled|requires --)",
    re.I,
)


class Wire:
    """A connection to one endpoint. It never retries: each attempt has to pass the ledger."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._runner = asyncio.Runner()
        self._client, self._model = _connect(endpoint)

    def close(self) -> None:
        self._runner.run(self._client.close())
        self._runner.close()

    def send(self, request: Sequence[Message], offer: OfferedTool) -> Reply:
        settings = ModelSettings(max_tokens=self._endpoint.max_output, timeout=TIMEOUT_SECONDS)
        if self._endpoint.provider == "anthropic":
            settings["cache"] = True
        sending = model_request(
            self._model,
            _to_library(request),
            model_settings=settings,
            model_request_parameters=_parameters(offer),
            instrument=False,
        )
        try:
            return _from_library(self._runner.run(sending))
        except (exceptions.AgentRunError, exceptions.UserError, ValueError) as error:
            raise self._explain(error, offer) from None

    def _explain(self, error: Exception, offer: OfferedTool) -> SkillmanError:
        said = _server_words(error)
        if len(self._endpoint.key) > 4:
            said = said.replace(self._endpoint.key, MARK)
        said, url = redact(said)[:400].rstrip("."), self._endpoint.url
        status = getattr(error, "status_code", 0)
        if offer.tools and status in (400, 422, 500, 501) and _NO_TOOLS.search(said):
            return ToolsRefusedError(f"{url} takes no tool calls: {said}.", "Set model.tools off.")
        too_long = isinstance(error, exceptions.ModelContextWindowExceededError) or status == 413
        if too_long or (status in (400, 422) and _TOO_LONG.search(said)):
            return TooLongError(
                f"The request is too long for {self._endpoint.name}. The server said: {said}.",
                "Set model.window to the server's real context size, or lower model.budget.",
            )
        if isinstance(error, exceptions.ModelConnectionError):
            unsent = error.phase in ("pool", "connect")
            return PassingError(f"{url} did not answer: {said}.", billed=not unsent)
        spent = isinstance(error, exceptions.ModelQuotaExceededError)
        if (status == 429 or status >= 500) and not spent:
            wait = getattr(error, "retry_after", None)
            return PassingError(f"{url} answered {status}: {said}.", wait=wait)
        if status in (401, 403):
            return ModelError(f"{url} refused the key: {said}.", "Set SKILLMAN_API_KEY.")
        outcome = f"refused the request with {status}" if status else "gave no usable reply"
        return ModelError(
            f"{url} {outcome}: {said}.",
            "Check model.name and model.base_url; most OpenAI-style URLs end in /v1.",
            billed=not status,
        )


def _connect(endpoint: Endpoint) -> tuple[Any, Model]:
    import httpx2

    # A proxy named in the environment has no business with a model on this machine.
    http = httpx2.AsyncClient(trust_env=not is_loopback(endpoint.url), timeout=TIMEOUT_SECONDS)
    options: dict[str, Any] = {
        "base_url": endpoint.url,
        "api_key": endpoint.key,
        "max_retries": 0,
        "http_client": http,
    }
    if endpoint.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AsyncAnthropic(**options)
        return anthropic, AnthropicModel(
            endpoint.model,
            provider=AnthropicProvider(anthropic_client=anthropic),
            profile={"supports_json_schema_output": True},
        )
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    openai = AsyncOpenAI(**options)
    return openai, OpenAIChatModel(endpoint.model, provider=OpenAIProvider(openai_client=openai))


def _parameters(offer: OfferedTool) -> ModelRequestParameters:
    if offer.schema:
        output = OutputObjectDefinition(json.loads(offer.schema), name="answer", strict=True)
        return ModelRequestParameters(output_mode="native", output_object=output)
    return ModelRequestParameters(
        function_tools=[
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=json.loads(tool.schema),
            )
            for tool in offer.tools
        ]
    )


def _to_library(request: Sequence[Message]) -> list[messages.ModelMessage]:
    tools = {call.id: call.tool for message in request for call in message.calls}
    converted: list[messages.ModelMessage] = []
    for message in _joined(request):
        part: messages.ModelRequestPart
        if message.role == "assistant":
            converted.append(messages.ModelResponse(_response_parts(message)))
            continue
        if message.answers:
            part = messages.ToolReturnPart(tools[message.answers], message.text, message.answers)
        elif message.role == "system":
            part = messages.SystemPromptPart(message.text)
        else:
            part = messages.UserPromptPart(message.text)
        if converted and isinstance(converted[-1], messages.ModelRequest):
            converted[-1] = messages.ModelRequest([*converted[-1].parts, part])
        else:
            converted.append(messages.ModelRequest([part]))
    return converted


def _joined(request: Sequence[Message]) -> list[Message]:
    """User messages in a row as one, since many chat templates demand that roles alternate."""
    joined: list[Message] = []
    for message in request:
        if joined and joined[-1].role == message.role == "user":
            joined[-1] = replace(message, text=f"{joined[-1].text}\n\n{message.text}")
        else:
            joined.append(message)
    return joined


def _response_parts(message: Message) -> list[messages.ModelResponsePart]:
    parts: list[messages.ModelResponsePart] = [
        messages.ThinkingPart(it.text, id=it.id, signature=it.signature, provider_name=it.provider)
        for it in message.thoughts
    ]
    if message.text or not message.calls:
        parts.append(messages.TextPart(message.text or "(nothing)"))
    return parts + [messages.ToolCallPart(it.tool, it.arguments, it.id) for it in message.calls]


def _from_library(response: messages.ModelResponse) -> Reply:
    calls = tuple(
        Call(part.tool_call_id, part.tool_name, part.args_as_json_str())
        for part in response.tool_calls
    )
    thoughts = tuple(
        Thought(part.content, part.id, part.signature, part.provider_name)
        for part in response.parts
        if isinstance(part, messages.ThinkingPart)
    )
    used = response.usage
    return Reply(
        Message("assistant", response.text or "", calls, thoughts=thoughts),
        Usage(
            used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens
        ),
        cut_short=response.finish_reason == "length",
    )


def _server_words(error: Exception) -> str:
    body = getattr(error, "body", None)
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return " ".join(str(body or getattr(error, "message", error)).split())
