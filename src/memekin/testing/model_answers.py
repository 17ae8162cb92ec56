"""What the stand-in model server can be told to answer."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from aiohttp import web

from memekin.testing.model_requests import ModelRequest


class Call:
    """An answer that calls a tool. A tuple or list of them makes several calls at once."""

    def __init__(self, name: str, /, **arguments: object) -> None:
        self.name = name
        self.arguments = json.dumps(arguments)

    @classmethod
    def raw(cls, name: str, arguments: str) -> Self:
        """With its arguments as text, which need not be JSON."""
        call = cls(name)
        call.arguments = arguments
        return call


@dataclass(frozen=True, slots=True)
class Truncated:
    """An answer that the output cap stopped."""

    text: str


@dataclass(frozen=True, slots=True)
class Failure:
    """An error body. With status 200, it is how OpenRouter reports a failed generation."""

    status: int
    message: str = "The stand-in was told to fail"
    code: str | int | None = None
    retry_after: float | None = None


@dataclass(frozen=True, slots=True)
class Raw:
    """A body sent as it is: a string as HTML, anything else as JSON."""

    body: object
    status: int = 200


Answer: TypeAlias = str | Call | Sequence[Call] | Truncated | Failure | Raw


def respond(request: ModelRequest, answer: Answer) -> web.Response:
    match answer:
        case Failure():
            return error(answer)
        case Raw(str(page), status):
            return web.Response(text=page, status=status, content_type="text/html")
        case Raw(body, status):
            return web.json_response(body, status=status)
        case Truncated(text):
            return _completion(request, text, "length")
        case str():
            return _completion(request, answer, "stop")
        case _:
            return _calling(request, [answer] if isinstance(answer, Call) else answer)


def _calling(request: ModelRequest, calls: Sequence[Call]) -> web.Response:
    """Natively if the request has tools; else in the text, as a model without them would."""
    if request.tools:
        return _completion(request, None, "tool_calls", calls)
    if "response_format" in request.body:
        return _completion(request, calls[0].arguments, "stop")
    written = (f'{{"name": {json.dumps(c.name)}, "arguments": {c.arguments}}}' for c in calls)
    return _completion(request, "".join(f"<tool_call>{w}</tool_call>" for w in written), "stop")


def _completion(
    request: ModelRequest, text: str | None, finish_reason: str, calls: Sequence[Call] = ()
) -> web.Response:
    said = text or "".join(call.name + call.arguments for call in calls)
    read, written = len(request.text) // 4 + 1, len(said) // 4 + 1
    message: dict[str, Any] = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {
                "id": f"call_{len(request.messages)}_{number}",
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for number, call in enumerate(calls)
        ]
    return web.json_response(
        {
            "id": "chatcmpl-stand-in",
            "object": "chat.completion",
            "created": 0,
            "model": request.body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": read + written,
            },
        }
    )


def error(failure: Failure) -> web.Response:
    wait = failure.retry_after
    return web.json_response(
        {"error": {"message": failure.message, "code": failure.code}},
        status=failure.status,
        headers=None if wait is None else {"Retry-After": f"{wait:g}"},
    )
