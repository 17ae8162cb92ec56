"""Reading a server's answer, in the many shapes that servers give it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memekin.core.errors import ModelError, ModelUnavailable, PromptRefused
from memekin.core.models import ChatMessage, Completion, estimate_tokens
from memekin.models.endpoints import Endpoint

_QUOTE_CHARACTERS = 240
_ECHO_CHARACTERS = 20
_NO_CREDIT = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}


class Unreachable(Exception):
    """No HTTP answer came. The text says why."""


class WrongCapField(ModelError):
    """The server wants `max_completion_tokens` in place of `max_tokens`."""


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    body: bytes
    retry_after: float | None = None


def read_body(response: Response, endpoint: Endpoint, sent: Sequence[str]) -> Any:
    """The JSON of an answer that reports no failure; None if it is not JSON."""
    try:
        body = json.loads(response.body.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        body = None
    if response.status >= 300:
        raise _failure(response.status, body, endpoint, sent)
    if isinstance(body, dict) and body.get("error"):
        raise _failure(response.status, {"error": body["error"]}, endpoint, sent)
    return body


def read_completion(
    response: Response, endpoint: Endpoint, prompt: Sequence[ChatMessage]
) -> Completion:
    """Raises `ModelUnavailable` if the same request may yet succeed, else `ModelError`."""
    sent = [turn.text for turn in prompt]
    body = read_body(response, endpoint, sent)
    match body:
        case {"choices": [{"error": error}, *_]} if error:
            raise _failure(response.status, {"error": error}, endpoint, sent)
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            finish = choice.get("finish_reason")
            if finish != "error":
                text = _text(message.get("content"))
                tokens = _counted(body.get("usage")) or _estimated(prompt, text, message)
                return Completion(text, tokens, truncated=finish == "length")
    what = "a body that is not JSON" if body is None else "no completion"
    raise ModelUnavailable(
        f"The model {endpoint.name} answered with {what}. {endpoint.check_server}."
    )


def _text(content: object) -> str:
    match content:
        case str():
            return content
        case list():
            return "".join(map(_text, content))
        case {"type": "text", "text": str(text)}:
            return text
    return ""


def _counted(usage: object) -> int:
    match usage:
        case {"total_tokens": int(total)} if total > 0:
            return total
        case {"prompt_tokens": int(read), "completion_tokens": int(written)}:
            return max(0, read + written)
    return 0


def _estimated(prompt: Sequence[ChatMessage], text: str, message: dict[str, Any]) -> int:
    reasoning = _text(message.get("reasoning") or message.get("reasoning_content"))
    return sum(map(estimate_tokens, [*(turn.text for turn in prompt), reasoning, text]))


def _failure(http_status: int, body: object, endpoint: Endpoint, sent: Sequence[str]) -> ModelError:
    error = _error_object(body)
    code, message = str(error.get("code")), _text(error.get("message") or error.get("detail"))
    status, answered = http_status, str(http_status)
    if http_status < 300:
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
        answered = f"{http_status} with an error"
    if _NO_CREDIT & {code, str(error.get("type"))}:
        status = 402
    kind, cause, remedy = _diagnose(status, endpoint)
    if status == 400 and "max_tokens" in message and "max_completion_tokens" in message:
        kind = WrongCapField
    # A refusal of the key tends to show a part of it.
    quote = "" if status == 401 else _quotable(message, endpoint.key, sent)
    said = f' It said: "{quote}".' if quote else ""
    return kind(f"The model {endpoint.name} answered {answered}: {cause}.{said} {remedy}.")


def _error_object(body: object) -> dict[str, Any]:
    match body:
        case [dict(only)]:
            return _error_object(only)
        case {"error": dict(error)}:
            return error
        case {"error": str(message)}:
            return {"message": message}
    return body if isinstance(body, dict) else {}


def _diagnose(status: int, endpoint: Endpoint) -> tuple[type[ModelError], str, str]:
    if status >= 500 or status == 408:
        return ModelUnavailable, "the server failed", "If it goes on, see the server's status"
    if status < 400:
        return ModelError, "the server redirects elsewhere", "Give the final address as `base_url`"
    match status:
        case 401:
            return ModelError, "the key is missing or wrong", endpoint.check_key
        case 402:
            return ModelError, "the credit or quota is used up", "Add credit with the provider"
        case 403:
            return ModelError, "access was refused", f"{endpoint.check_key}, and what it may use"
        case 404 | 405:
            return ModelError, "there is no such model or address", endpoint.check_name
        case 429:
            return ModelUnavailable, "too many requests", endpoint.check_rate
    return PromptRefused, "the request was refused", endpoint.check_request


def _quotable(message: str, key: str | None, sent: Sequence[str]) -> str:
    """The server's words on one short line, or nothing if they echo what was sent."""
    if key:
        message = message.replace(key, "[key]")
    printable = "".join(c if c.isprintable() else " " for c in message[:_QUOTE_CHARACTERS])
    quote = " ".join(printable.split()).rstrip(".")
    pieces = (quote[i : i + _ECHO_CHARACTERS] for i in range(len(quote) - _ECHO_CHARACTERS + 1))
    whole = "\n".join(sent)
    return "" if any(piece in whole for piece in pieces) else quote
