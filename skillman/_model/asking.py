"""The loop that gets a typed answer from a model, letting it use read-only tools on the way."""

import inspect
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from skillman._errors import SkillmanError
from skillman._model.conversation import Call, Message, estimate_tokens, head_within
from skillman._model.errors import ModelError, ToolsRefusedError
from skillman._model.fitting import PROMISE, fit
from skillman._model.redaction import redact
from skillman._model.runs import Conversation, OfferedTool, ToolSpec
from skillman._model.session import Session

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")
Tool = Callable[..., str]
"""A function with annotated parameters and a docstring, which the model reads."""

ANSWER = "answer"
MOST_ROUNDS = 100
MOST_CORRECTIONS = 2

_FENCED = re.compile(r"\A\s*```\w*\s*(.*?)\s*```\s*\Z", re.DOTALL)


@dataclass(frozen=True)
class Question(Generic[T]):
    """`answer` is a dataclass. `check` returns an objection to an answer, or nothing.

    `without_tools` is added to the prompt for a server that cannot call `tools`. `material` is sent
    with the instructions, where a provider caches it for the next question that has the same.
    """

    purpose: str
    instructions: str
    prompt: str
    answer: type[T]
    tools: Sequence[Tool] = ()
    without_tools: str = ""
    check: Callable[[T], str] | None = None
    material: str = ""


class _NoToolCallsError(Exception):
    """The server took the tools and answered in prose."""


def ask(session: Session, question: Question[T]) -> T:
    """Put a question to the model, and return its typed answer.

    The model may correct an answer that `check` objects to twice. The third is returned as it is.
    """
    try:
        if session.takes_tools:
            try:
                return _converse(session, question)
            except (ToolsRefusedError, _NoToolCallsError):
                session.takes_tools = False
        return _converse(session, question)
    finally:
        session.save()


def opening(question: Question[T], takes_tools: bool) -> Conversation:
    """Return a conversation that holds a question's first request, with secrets taken out."""
    schema = _schema(question.answer)
    if takes_tools:
        answer = ToolSpec(ANSWER, "Give your final answer.", schema)
        offer = OfferedTool(tools=(*map(_spec, question.tools), answer))
        manner = f"Finish by calling the `{ANSWER}` tool. {PROMISE if question.tools else ''}"
        prompt = question.prompt
    else:
        offer = OfferedTool(schema=schema)
        manner = f"Reply with one JSON object that fits this schema:\n{schema}"
        prompt = "\n\n".join(filter(None, [question.prompt, question.without_tools]))
    instructions = f"{question.instructions}\n\n{manner}".strip()
    if question.material:
        instructions += f"\n\n<material>\n{_sendable(question.material)}\n</material>"
    system = Message("system", instructions)
    return Conversation(question.purpose, offer, [system, Message("user", _sendable(prompt))])


def _converse(session: Session, question: Question[T]) -> T:
    """Send requests, running the model's tool calls, until it gives an answer that is accepted."""
    conversation = opening(question, session.takes_tools)
    session.run.conversations.append(conversation)
    history, corrections = conversation.history, 0
    budget = session.endpoint.budget - estimate_tokens(repr(conversation.offer))
    for _ in range(MOST_ROUNDS):
        reply = session.send(conversation, fit(history, budget))
        if reply.cut_short:
            raise ModelError(
                f"The model's reply was cut off at {session.endpoint.max_output:,} tokens.",
                "Raise model.max_output, or use a stronger model.",
            )
        calls = reply.message.calls
        final = next((call for call in calls if call.tool == ANSWER), None)
        objection = ""
        if final or not calls:
            text = final.arguments if final else _FENCED.sub(r"\1", reply.message.text)
            answer, objection = _parse_answer(question, text)
            if answer is not None and (not objection or corrections == MOST_CORRECTIONS):
                return answer
            if answer is None and session.takes_tools and not _has_called_tools(session):
                raise _NoToolCallsError
            if corrections == MOST_CORRECTIONS:
                raise ModelError(
                    f"The model's answer was still malformed after {corrections} corrections.",
                    f"See `skillman runs show {session.run.id}`, or use a stronger model.",
                )
            corrections += 1
            objection = _sendable(f"Not accepted: {objection}\nAnswer again.")
        for call in calls:
            result = objection if call.tool == ANSWER else _run_tool(question, call, budget // 2)
            history.append(Message("tool", result, answers=call.id))
        if not calls:
            history.append(Message("user", objection))
    raise ModelError(
        f"The model gave no answer in {MOST_ROUNDS} rounds.",
        f"See `skillman runs show {session.run.id}`.",
    )


def _has_called_tools(session: Session) -> bool:
    return any(reply.message.calls for reply in session.run.replies)


def _parse_answer(question: Question[T], text: str) -> tuple[T | None, str]:
    """Parse and check an answer. Return it, or None if it is malformed, and any objection to it."""
    from pydantic import ValidationError

    try:
        answer: T = _adapter(question.answer).validate_json(text)
    except ValidationError as error:
        return None, f"it does not fit the schema: {_faults(error)}"
    objection = question.check(answer) if question.check else ""
    return answer, objection


def _run_tool(question: Question[T], call: Call, most_tokens: int) -> str:
    """Run one tool call, and return the text of its result.

    An error is returned as the result too, so that the model can correct its call.
    """
    from pydantic import ValidationError

    tools = {tool.__name__: tool for tool in question.tools}
    if call.tool not in tools:
        return f"There is no such tool. There are: {', '.join([*tools, ANSWER])}."
    try:
        result = _sendable(_adapter(tools[call.tool]).validate_json(call.arguments))
    except ValidationError as error:
        return f"Wrong arguments: {_faults(error)}."
    except SkillmanError as error:
        return _sendable(f"{error.message} {error.hint}")
    head = head_within(result, most_tokens)
    if head != result:
        return f"{head}\n[The rest is too long to show.]"
    return result or "(empty)"


def _sendable(text: str) -> str:
    """Return a text as valid Unicode, with secrets taken out."""
    return redact(text.encode(errors="replace").decode())


def _faults(error: Any) -> str:
    """Describe the first few faults in one of pydantic's validation errors."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))} {fault['msg']}" for fault in error.errors()[:5]
    )


def _spec(tool: Tool) -> ToolSpec:
    return ToolSpec(tool.__name__, inspect.getdoc(tool) or "", _schema(tool))


def _schema(subject: Any) -> str:
    return json.dumps(_adapter(subject).json_schema())


def _adapter(subject: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(subject)
