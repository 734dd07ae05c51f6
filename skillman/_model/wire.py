"""One request to a server, through pydantic-ai. No other module knows that library."""

import asyncio
import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import httpx2
from pydantic_ai import exceptions, messages
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from skillman._errors import SkillmanError
from skillman._model.conversation import Call, Message, Thought
from skillman._model.endpoint import Endpoint, Usage, is_loopback
from skillman._model.errors import ModelError, PassingError, ToolsRefusedError
from skillman._model.fitting import TOO_LONG, TooLongError
from skillman._model.redaction import MARK, redact
from skillman._model.runs import OfferedTool, Reply
from skillman._model.transport import TIMEOUT_SECONDS, Delivery
from skillman._sources.web import explaining_network_settings

# The `provider` of a thought that Gemini hangs on a call, as its `extra_content`.
_ON_A_CALL = "call"
# Tokens. Thinking counts against the longest reply, and Anthropic refuses less than half of this.
_ROOM_TO_THINK = 2048
_REASONS_AT_OPENAI = re.compile(r"o\d|gpt-(?:[5-9]|\d\d)")
_NO_TOOLS = re.compile(
    r"(not support|unsupported|unknown|unrecognized).{0,40}\btool"
    r"|\btool.{0,60}(not supported|unsupported|not enabled|requires --)",
    re.I,
)


class Wire:
    """A `Transport` to a server."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._runner = asyncio.Runner()
        self._sent = False
        with explaining_network_settings():
            http = httpx2.AsyncClient(
                # A proxy named in the environment has no business with a model on this machine.
                trust_env=not is_loopback(endpoint.url),
                timeout=TIMEOUT_SECONDS,
                event_hooks={"request": [self._note_sending]},
            )
        self._client, self._model = _connect(endpoint, http)

    def close(self) -> None:
        self._runner.run(self._client.close())
        self._runner.close()

    def send(self, request: Sequence[Message], offer: OfferedTool) -> Delivery:
        """Send one request to the server, and return its reply."""
        settings = ModelSettings(max_tokens=self._endpoint.max_output, timeout=TIMEOUT_SECONDS)
        if self._endpoint.provider == "anthropic":
            settings["cache"] = True
        if self._endpoint.effort and self._endpoint.max_output >= _ROOM_TO_THINK:
            settings["thinking"] = cast(Any, self._endpoint.effort)
        self._sent = False
        sending = model_request(
            self._model,
            _to_pydantic_ai(request, self._model.system),
            model_settings=settings,
            model_request_parameters=_parameters(offer),
            instrument=False,
        )
        try:
            response = self._runner.run(sending)
        except (exceptions.AgentRunError, exceptions.UserError, ValueError) as error:
            raise self._explain(error, offer) from None
        return Delivery(
            _from_pydantic_ai(response), refused=response.finish_reason == "content_filter"
        )

    async def _note_sending(self, _: httpx2.Request) -> None:
        self._sent = True

    def _explain(self, error: Exception, offer: OfferedTool) -> SkillmanError:
        """Turn a client's exception into one of skillman's errors, with no secret in its text."""
        said = _server_words(error)
        if len(self._endpoint.key) > 4:
            said = said.replace(self._endpoint.key, MARK)
        said, url = redact(said)[:400].rstrip("."), self._endpoint.url
        status = getattr(error, "status_code", 0)
        if not self._sent:
            return ModelError(f"The request was not sent: {said}.", "See `skillman config`.")
        if offer.tools and status in (400, 422, 500, 501) and _NO_TOOLS.search(said):
            return ToolsRefusedError(f"{url} takes no tool calls: {said}.", "Set model.tools off.")
        too_long = isinstance(error, exceptions.ModelContextWindowExceededError) or status == 413
        if too_long or (status in (400, 422) and TOO_LONG.search(said)):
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


def _connect(endpoint: Endpoint, http: httpx2.AsyncClient) -> tuple[Any, Model]:
    """Return the provider's client for an endpoint, and pydantic-ai's model on top of it."""
    options: dict[str, Any] = {
        "base_url": endpoint.url,
        "api_key": endpoint.key,
        "max_retries": 0,
        "http_client": http,
    }
    if endpoint.provider == "anthropic":
        from anthropic import AsyncAnthropic, Omit
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AsyncAnthropic(**options, default_headers=_withheld(endpoint, Omit()))
        return anthropic, AnthropicModel(
            endpoint.model,
            provider=AnthropicProvider(anthropic_client=anthropic),
            profile={"supports_json_schema_output": True},
        )
    from openai import AsyncOpenAI, omit
    from pydantic_ai.models.openai import (
        OpenAIChatModel,
        OpenAIResponsesModel,
        OpenAIResponsesModelSettings,
    )
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    openai = AsyncOpenAI(**options, default_headers=_withheld(endpoint, omit))
    provider = OpenAIProvider(openai_client=openai)
    if endpoint.is_providers_own:
        unstored = OpenAIResponsesModelSettings(openai_store=False)
        return openai, OpenAIResponsesModel(endpoint.model, provider=provider, settings=unstored)
    # Others read `max_tokens` alone. OpenAI's reasoning models refuse it, also behind a gateway.
    profile = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=bool(_REASONS_AT_OPENAI.match(endpoint.model))
    )
    return openai, OpenAIChatModel(endpoint.model, provider=provider, profile=profile)


def _withheld(endpoint: Endpoint, omit: Any) -> dict[str, Any]:
    """Return overrides that keep a provider's headers in the environment from other servers."""
    if endpoint.is_providers_own:
        return {}
    lines = os.environ.get(f"{endpoint.provider.upper()}_CUSTOM_HEADERS", "").split("\n")
    names = [line.partition(":")[0].strip() for line in lines if ":" in line]
    if endpoint.provider == "anthropic":
        own = {"x-api-key": endpoint.key}
    else:
        own = {"authorization": f"Bearer {endpoint.key}"}
        names += ["OpenAI-Organization", "OpenAI-Project"]
    return {name: own.get(name.lower(), omit) for name in names}


def _parameters(offer: OfferedTool) -> ModelRequestParameters:
    """Describe the tools, or else the answer's schema, as pydantic-ai takes them."""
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


def _to_pydantic_ai(request: Sequence[Message], system: str) -> list[messages.ModelMessage]:
    """Convert a request to pydantic-ai's messages. `system` is its name for the provider."""
    tools = {call.id: call.tool for message in request for call in message.calls}
    converted: list[messages.ModelMessage] = []
    for message in _joined(request):
        part: messages.ModelRequestPart
        if message.role == "assistant":
            converted.append(messages.ModelResponse(_response_parts(message, system)))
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
    """Join consecutive user messages, since many chat templates demand that roles alternate."""
    joined: list[Message] = []
    for message in request:
        if joined and joined[-1].role == message.role == "user":
            joined[-1] = replace(message, text=f"{joined[-1].text}\n\n{message.text}")
        else:
            joined.append(message)
    return joined


def _response_parts(message: Message, system: str) -> list[messages.ModelResponsePart]:
    """Convert an earlier reply to pydantic-ai's parts: its thoughts, text and tool calls."""
    parts: list[messages.ModelResponsePart] = [
        messages.ThinkingPart(
            thought.text, id=thought.id, signature=thought.signature, provider_name=thought.provider
        )
        for thought in message.thoughts
        if thought.provider != _ON_A_CALL
    ]
    if message.text or not message.calls:
        parts.append(messages.TextPart(message.text or "(nothing)"))
    signatures = {
        thought.id: thought.signature
        for thought in message.thoughts
        if thought.provider == _ON_A_CALL
    }
    for call in message.calls:
        part = messages.ToolCallPart(call.tool, call.arguments, call.id)
        if signature := signatures.get(call.id):
            details = {"extra_content": json.loads(signature)}
            part = replace(part, provider_name=system, provider_details=details)
        parts.append(part)
    return parts


def _from_pydantic_ai(response: messages.ModelResponse) -> Reply:
    """Convert pydantic-ai's response to a reply."""
    calls = tuple(
        Call(part.tool_call_id, part.tool_name, part.args_as_json_str())
        for part in response.tool_calls
    )
    thoughts = tuple(
        Thought(part.content, part.id, part.signature, part.provider_name)
        for part in response.parts
        if isinstance(part, messages.ThinkingPart)
    )
    thoughts += tuple(
        Thought("", part.tool_call_id, json.dumps(extra), _ON_A_CALL)
        for part in response.tool_calls
        if (extra := (part.provider_details or {}).get("extra_content"))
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
    """Return the server's own message from an exception, on one line."""
    body = getattr(error, "body", None)
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return " ".join(str(body or getattr(error, "message", error)).split())
