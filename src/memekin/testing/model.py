"""A stand-in for an OpenAI-compatible model server, as strict as the strictest real ones."""

import asyncio
import base64
import re
import zlib
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from aiohttp import web

from memekin.testing.server import StandIn

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_DIMENSIONS = 256
_PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,([A-Za-z0-9+/]+={0,2})")


@dataclass(frozen=True, slots=True)
class ModelRequest:
    body: dict[str, Any]
    headers: Mapping[str, str]

    @property
    def messages(self) -> list[dict[str, Any]]:
        return list(self.body["messages"])

    @property
    def text(self) -> str:
        """The contents of all the messages, one after another."""
        return "\n".join(part["text"] for part in self._parts("text"))

    @property
    def pictures(self) -> list[bytes]:
        """The files in the messages' `image_url` parts, in order."""
        urls = (part["image_url"]["url"] for part in self._parts("image_url"))
        return [base64.b64decode(url.partition(",")[2]) for url in urls]

    def _parts(self, kind: str) -> list[dict[str, Any]]:
        parts: list[dict[str, Any]] = []
        for content in (message["content"] for message in self.messages):
            parts += [{"type": "text", "text": content}] if isinstance(content, str) else content
        return [part for part in parts if part["type"] == kind]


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


Answer: TypeAlias = str | Truncated | Failure | Raw

_WRONG_KEY = Failure(401, "Incorrect API key provided", "invalid_api_key")
_BLIND = Failure(400, "Invalid content type. image_url is only supported by certain models.")


class ModelServer(StandIn):
    """Answers with `reply`, which may be a function of the request. Checks `key` if given."""

    def __init__(
        self, reply: Answer | Callable[[ModelRequest], Answer] = "gm", *, key: str | None = None
    ) -> None:
        super().__init__()
        self.reply = reply
        self.key = key
        self.fail_with: int | None = None
        """A status for every request until it is None again. Scripted answers wait meanwhile."""
        self.requests: list[ModelRequest] = []
        """Every well-formed request, in order of arrival."""
        self.embed: Callable[[str], list[float]] = _hashed_words
        self.embedding_requests: list[ModelRequest] = []
        self.sees: bool = True
        """If not, a request with a picture is recorded and refused, as by a text-only model."""
        self.moderate: Callable[[str], bool | Failure | Raw] = lambda text: False
        """Whether `/moderations` flags a text. `hold` keeps that route waiting too."""
        self.moderation_requests: list[ModelRequest] = []
        self.waiting = 0
        """How many requests `hold` is keeping now."""
        self._script: deque[Answer] = deque()
        self._embedding_script: deque[Failure | Raw] = deque()
        self._released = asyncio.Event()
        self._released.set()

    @property
    def base_url(self) -> str:
        return f"{self.origin}/v1"

    def script(self, *answers: Answer) -> None:
        """Queue answers that are each given once, ahead of `reply`."""
        self._script.extend(answers)

    def script_embeddings(self, *answers: Failure | Raw) -> None:
        """Like `script`, for `/embeddings`. `fail_with` and `hold` leave that route alone."""
        self._embedding_script.extend(answers)

    def hold(self) -> None:
        """Keep requests unanswered until `release`."""
        self._released.clear()

    def release(self) -> None:
        self._released.set()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/chat/completions", self._complete),
            web.post("/v1/embeddings", self._embeddings),
            web.post("/v1/moderations", self._moderations),
        ]

    async def _complete(self, http: web.Request) -> web.Response:
        body = await _json(http)
        if fault := _fault(body):
            return _error(Failure(400, fault))
        request = ModelRequest(body, http.headers)
        self.requests.append(request)
        self.changed()
        if not self._admits(request):
            return _error(_WRONG_KEY)
        if not self.sees and request.pictures:
            return _error(_BLIND)
        if not self._released.is_set():
            await self._wait()
        return _respond(request, self._answer(request))

    async def _embeddings(self, http: web.Request) -> web.Response:
        body = await _json(http)
        if not (texts := _inputs(body)):
            return _error(Failure(400, "Give `model`, and as `input` 1 to 2048 texts, none empty"))
        request = ModelRequest(body, http.headers)
        self.embedding_requests.append(request)
        self.changed()
        if not self._admits(request):
            return _error(_WRONG_KEY)
        if self._embedding_script:
            return _respond(request, self._embedding_script.popleft())
        data = [
            {"object": "embedding", "index": index, "embedding": self.embed(text)}
            for index, text in enumerate(texts)
        ]
        return web.json_response({"object": "list", "model": body["model"], "data": data})

    async def _moderations(self, http: web.Request) -> web.Response:
        body = await _json(http)
        if not isinstance(body, dict) or not isinstance(body.get("input"), str):
            return _error(Failure(400, "Give a text as `input`"))
        request = ModelRequest(body, http.headers)
        self.moderation_requests.append(request)
        self.changed()
        if not self._admits(request):
            return _error(_WRONG_KEY)
        if not self._released.is_set():
            await self._wait()
        if not isinstance(flagged := self.moderate(body["input"]), bool):
            return _respond(request, flagged)
        result = {"flagged": flagged, "categories": {"harassment": flagged}}
        return web.json_response({"id": "modr-stand-in", "model": "stand-in", "results": [result]})

    def _admits(self, request: ModelRequest) -> bool:
        return not self.key or request.headers.get("Authorization") == f"Bearer {self.key}"

    async def _wait(self) -> None:
        self.waiting += 1
        self.changed()
        try:
            await self._released.wait()
        finally:
            self.waiting -= 1
            self.changed()

    def _answer(self, request: ModelRequest) -> Answer:
        if self.fail_with is not None:
            return Failure(self.fail_with)
        if self._script:
            return self._script.popleft()
        return self.reply(request) if callable(self.reply) else self.reply


async def _json(http: web.Request) -> Any:
    try:
        return await http.json()
    except ValueError:
        return None


def _inputs(body: Any) -> list[str]:
    """The texts to embed; none if a real server would refuse them."""
    match body:
        case {"model": str(), "input": str(text)} if text:
            return [text]
        case {"model": str(), "input": [*texts]} if len(texts) <= 2048:
            return texts if all(isinstance(text, str) and text for text in texts) else []
    return []


def _hashed_words(text: str) -> list[float]:
    """A vector, not of unit length, that lies close to those of texts with the same words."""
    vector = [0.0] * _DIMENSIONS
    for word in re.findall(r"\w+", text.lower()) or [text]:
        vector[zlib.crc32(word.encode()) % _DIMENSIONS] += 1
    return vector


def _fault(body: Any) -> str | None:
    """Why some real server would refuse this request."""
    match body:
        case {"model": str(), "messages": [*messages]}:
            pass
        case _:
            return "The body must be a JSON object with `model` and `messages`"
    if not all(map(_has_content, messages)):
        return "Every message must have text as its `content`, or a user's text and picture parts"
    if not all(_NAME.fullmatch(str(m["name"])) for m in messages if "name" in m):
        return f"A message's `name` must match {_NAME.pattern}"
    roles = [message.get("role") for message in messages]
    turns = roles[1:] if roles[:1] == ["system"] else roles
    if "system" in turns:
        return "Only the first message may be a system message"
    if turns[:1] != ["user"]:
        return "The conversation must begin with a user turn"
    if any(role != ("user", "assistant")[index % 2] for index, role in enumerate(turns)):
        return "Roles must alternate between user and assistant"
    return None


def _has_content(message: object) -> bool:
    match message:
        case {"content": str()}:
            return True
        case {"role": "user", "content": [*parts]}:
            return bool(parts) and all(map(_is_part, parts))
    return False


def _is_part(part: object) -> bool:
    match part:
        case {"type": "text", "text": str()}:
            return True
        case {"type": "image_url", "image_url": {"url": str(url)}}:
            picture = _PICTURE.fullmatch(url)
            return bool(picture and len(picture[1]) % 4 == 0)
    return False


def _respond(request: ModelRequest, answer: Answer) -> web.Response:
    match answer:
        case Failure():
            return _error(answer)
        case Raw(str(page), status):
            return web.Response(text=page, status=status, content_type="text/html")
        case Raw(body, status):
            return web.json_response(body, status=status)
        case Truncated(text):
            return _completion(request, text, "length")
        case _:
            return _completion(request, answer, "stop")


def _completion(request: ModelRequest, text: str, finish_reason: str) -> web.Response:
    read, written = len(request.text) // 4 + 1, len(text) // 4 + 1
    message = {"role": "assistant", "content": text}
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


def _error(failure: Failure) -> web.Response:
    wait = failure.retry_after
    return web.json_response(
        {"error": {"message": failure.message, "code": failure.code}},
        status=failure.status,
        headers=None if wait is None else {"Retry-After": f"{wait:g}"},
    )
