"""What every kind of chat model shares: a call's form, its bill, and asking only for what the
model turns out to support."""

import json
import logging
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

from memekin.core.clock import Clock
from memekin.core.errors import PromptRefused
from memekin.core.models import (
    RESULTS_SHARE,
    ChatMessage,
    Completion,
    Price,
    Sampling,
    Tool,
    ToolCall,
    estimate_tokens,
)
from memekin.core.text import data_url
from memekin.models.chat.calls import calls_in, in_plain_turns, json_object, with_own_ids
from memekin.models.chat.markup import (
    MAY_HOLD_MARKUP,
    NEEDS_DEFUSING,
    defuse_call_tags,
    defuse_template_tokens,
    without_reasoning,
)
from memekin.models.endpoints import TINY_BELOW_TOKENS, Endpoint
from memekin.models.retries import within_timeout

Prompt: TypeAlias = Sequence[ChatMessage]

ALL_REASONING = "The model {} spent its output on reasoning. Raise `reply_tokens`."
LEAST_GUESSED_BUDGET = 1000

log = logging.getLogger(__name__)


class ServerQuirk(Enum):
    """What a server has said that it wants, by refusing a request."""

    NEW_CAP = auto()
    """`max_completion_tokens` in place of `max_tokens`."""
    TOOLS_WITHOUT_REASONING = auto()
    ALWAYS_REASONS = auto()
    """It does not take `reasoning_effort: none`."""
    REASONING_IN_EVERY_TURN = auto()
    """With tools, each of the assistant's turns has `reasoning_content`."""


class QuirkFound(PromptRefused):
    """The server may take the request once it has this quirk too."""

    def __init__(self, text: str, quirk: ServerQuirk) -> None:
        super().__init__(text)
        self.quirk = quirk


class PromptTooLong(PromptRefused):
    """The server may take a shorter one."""

    def __init__(self, text: str, context: int | None) -> None:
        super().__init__(text)
        self.context = context
        """The tokens that it has for a prompt and its reply, if it said so."""


class CallsRefused(PromptRefused):
    """The server will not be shown earlier calls without reasoning of its own to go with them."""


class ToolsRefused(PromptRefused):
    """The server may take the request without its tools."""


class ShapeRefused(PromptRefused):
    """The server may take the request without its shape."""


@dataclass(frozen=True, slots=True)
class CallOptions:
    """All that a call asks for beside its prompt, with its forms in OpenAI's API."""

    sampling: Sampling | None = None
    tools: Sequence[Tool] = ()
    shape: Mapping[str, Any] | None = None
    quirks: frozenset[ServerQuirk] = frozenset()

    def messages(self, prompt: Prompt) -> list[dict[str, Any]]:
        messages = [_message(turn) for turn in prompt]
        if self.tools and ServerQuirk.REASONING_IN_EVERY_TURN in self.quirks:
            for message in messages:
                if message["role"] == "assistant":
                    message.setdefault("reasoning_content", " ")  # Kimi refuses an empty one.
        return messages

    def extra_body(self, endpoint: Endpoint) -> dict[str, object]:
        """The model's own, with reasoning turned off as far as its server needs and allows."""
        options = dict(endpoint.extra_body)
        if ServerQuirk.ALWAYS_REASONS in self.quirks:
            if options.get("reasoning_effort") == "none":
                del options["reasoning_effort"]
        elif self.tools and ServerQuirk.TOOLS_WITHOUT_REASONING in self.quirks:
            options["reasoning_effort"] = "none"
        return options

    def functions(self) -> list[dict[str, Any]]:
        return [{"type": "function", "function": _described(tool)} for tool in self.tools]

    def response_format(self) -> dict[str, Any]:
        schema = {"name": "answer", "schema": dict(self.shape or {})}
        return {"type": "json_schema", "json_schema": schema}

    def numbers(self, endpoint: Endpoint) -> dict[str, Any]:
        """The caller's wishes over the model's settings. `max_tokens` is always among them."""
        settled = {"temperature": endpoint.temperature, "max_tokens": endpoint.reply_tokens}
        wishes = {key: getattr(self.sampling, key, None) for key in Sampling.__match_args__}
        pairs = (*settled.items(), *wishes.items())
        return {key: value for key, value in pairs if value is not None}

    def tokens_read(self, prompt: Prompt) -> int:
        """An estimate, for when the server does not say."""
        return sum(map(estimate_tokens, [*texts_in(prompt), *map(json.dumps, self.functions())]))


class ChatModel(ABC):
    """One model, asked only for what it turns out to support. A subclass sends one request.

    A prompt must fit `prompt_tokens`. `concurrency` is kept by the `FallbackChain` around it.
    """

    def __init__(self, endpoint: Endpoint, clock: Clock) -> None:
        self.name, self.price, self.may_see = endpoint.name, endpoint.price, endpoint.vision
        self.concurrency = endpoint.concurrency
        self.tools_refusal: str | None = None
        """Why tools are described in its prompt, if that is because its server refused them."""
        self._endpoint, self._clock = endpoint, clock
        self._quirks: frozenset[ServerQuirk] = frozenset()
        self._learned_budget = sys.maxsize

    @property
    def prompt_tokens(self) -> int:
        return min(self._endpoint.prompt_tokens, self._learned_budget)

    @property
    def reply_tokens(self) -> int:
        return self._endpoint.reply_tokens

    @property
    def is_tiny(self) -> bool:
        """Whether it needs the simpler prompts and forms, and can be offered no tools."""
        tiny = self._endpoint.tiny
        return self._endpoint.prompt_tokens < TINY_BELOW_TOKENS if tiny is None else tiny

    def set_price(self, price: Price) -> None:
        self.price, self._endpoint = price, replace(self._endpoint, price=price)

    def shrink(self, context: int | None, guess: int) -> bool:
        """Lower the budget to suit the server's context, or to a `guess` if it did not name one.

        Says whether that changed anything.
        """
        before = self.prompt_tokens, self.reply_tokens
        budget = max(guess, LEAST_GUESSED_BUDGET)
        if context:
            if self.reply_tokens > context // 4:
                self._endpoint = replace(self._endpoint, reply_tokens=context // 4)
            budget = int((context - self.reply_tokens) / (1 + RESULTS_SHARE))
        self._learned_budget = min(self._learned_budget, budget)
        return (self.prompt_tokens, self.reply_tokens) != before

    async def complete(
        self,
        prompt: Prompt,
        sampling: Sampling | None = None,
        *,
        tools: Sequence[Tool] = (),
        shape: Mapping[str, Any] | None = None,
    ) -> Completion:
        """Raises `ModelUnavailable` once its quick tries are spent, or `ModelError`.

        Every model takes `tools`, and a prompt with earlier calls in it even without them. `shape`
        is a JSON Schema to which the text is held, where the server can do that.
        """
        await self.start()
        prompt = [self._fit_to_send(turn) for turn in prompt]
        try:
            completion = await self._with_tools(prompt, CallOptions(sampling, tools, shape))
        except ShapeRefused:
            completion = await self._with_tools(prompt, CallOptions(sampling, tools))
        if is_all_reasoning(completion):
            log.warning(ALL_REASONING.format(self.name))
        return completion if shape and not tools else _with_written_calls(completion, prompt, tools)

    @abstractmethod
    async def start(self) -> None:
        """Download and load what is needed. `complete` does so itself if nobody did."""

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def _send(self, prompt: Prompt, options: CallOptions) -> Completion:
        """One try."""

    async def _with_tools(self, prompt: Prompt, options: CallOptions) -> Completion:
        if not options.tools or self._endpoint.tools is False or self.tools_refusal:
            return await self._prompted(prompt, options)
        try:
            return await self._natively(prompt, options)
        except ToolsRefused as error:
            if self._endpoint.tools:
                raise
            refusal = str(error)
        completion = await self._prompted(prompt, options)
        if not self.tools_refusal:  # Only now is it plain that the tools were the trouble.
            self.tools_refusal = refusal
            log.info("The model %s takes no tools, so its prompt will describe them.", self.name)
        return completion

    async def _natively(self, prompt: Prompt, options: CallOptions) -> Completion:
        try:
            return await self._with_quirks(prompt, options)
        except CallsRefused:  # They were another model's, or were made before a crash.
            return await self._with_quirks(in_plain_turns(prompt), options)

    async def _prompted(self, prompt: Prompt, options: CallOptions) -> Completion:
        has_repeats = any(one.role == other.role for one, other in pairwise(prompt))
        if options.tools or has_repeats or any(turn.calls for turn in prompt):
            prompt = in_plain_turns(prompt, [_described(tool) for tool in options.tools])
            options = replace(options, tools=())
        return await self._with_quirks(prompt, options)

    async def _with_quirks(self, prompt: Prompt, options: CallOptions) -> Completion:
        """It ends, because a request never finds a quirk that it has."""
        while True:
            if self._quirks:
                options = replace(options, quirks=self._quirks)
            try:
                send = partial(self._send, prompt, options)
                return await within_timeout(send, self._endpoint, self._clock)
            except QuirkFound as found:
                self._quirks |= {found.quirk}

    def _fit_to_send(self, turn: ChatMessage) -> ChatMessage:
        text = defuse_call_tags(turn.text) if NEEDS_DEFUSING.search(turn.text) else turn.text
        if not turn.calls and text == turn.text:
            return turn
        calls = (
            call
            if call.reasoning and call.reasoning.source is self._endpoint
            else replace(call, reasoning=None)
            for call in turn.calls
        )
        return replace(turn, text=text, calls=tuple(calls))


def is_all_reasoning(completion: Completion) -> bool:
    if not completion.truncated or completion.calls:
        return False
    return not without_reasoning(completion.text)[0].strip()


def _described(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": dict(tool.schema)}


def texts_in(prompt: Prompt) -> list[str]:
    """All that may hold a member's words."""
    arguments = (call.arguments for turn in prompt for call in turn.calls)
    return [*(turn.text for turn in prompt), *arguments]


def text_of(content: object) -> str:
    """A message's content may be a text, or a list of parts."""
    match content:
        case str():
            return content
        case list():
            return "".join(map(text_of, content))
        case {"type": "text", "text": str(text)}:
            return text
    return ""


def billed(
    answer: Completion,
    usage: object,
    endpoint: Endpoint,
    prompt: Prompt,
    options: CallOptions,
    reasoning: str = "",
) -> Completion:
    """With its tokens and its cost, from OpenAI's form of `usage` as far as that goes."""
    figures = usage if isinstance(usage, dict) else {}
    read, written, total = (
        int(_figure(figures.get(f"{part}_tokens")) or 0)
        for part in ("prompt", "completion", "total")
    )
    if not read:
        read = options.tokens_read(prompt)
        read = min(read, total or read)
    if total:
        written = max(0, total - read)  # Some servers count reasoning in the total alone.
    elif not written:
        calls = (call.name + call.arguments for call in answer.calls)
        written = sum(map(estimate_tokens, [reasoning, answer.text, *calls]))
    cost = _figure(figures.get("cost"))
    dollars = endpoint.price.of(read, written) if cost is None else cost
    return replace(answer, tokens=read + written, dollars=dollars, prompt_tokens=read)


def _figure(value: object) -> float | None:
    return value if isinstance(value, int | float) and 0 <= value < 1e12 else None


def _with_written_calls(
    completion: Completion, prompt: Prompt, tools: Sequence[Tool]
) -> Completion:
    """Calls move out of the text. They are dropped if no tool was offered."""
    if not (completion.calls or MAY_HOLD_MARKUP.search(completion.text)):
        return completion
    names = {tool.name for tool in tools}
    names.update(call.name for turn in prompt for call in turn.calls)
    if not names:
        return replace(completion, calls=())
    text, written = calls_in(completion.text, names)
    calls = (completion.calls or written) if tools else ()
    return replace(completion, text=text, calls=with_own_ids(calls, prompt))


def _message(turn: ChatMessage) -> dict[str, Any]:
    message = {"role": turn.role, "content": _content(turn)}
    if turn.role == "tool":
        return message | {"tool_call_id": turn.calls[0].id}
    if turn.calls:
        if (reasoning := turn.calls[0].reasoning) and isinstance(reasoning.of_message, dict):
            message |= reasoning.of_message
        return message | {"tool_calls": [_call(call) for call in turn.calls]}
    return message


def _call(call: ToolCall) -> dict[str, Any]:
    """Mended, since servers refuse to be shown a bad call even when their own model made it."""
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64] or "_"
    arguments = json.dumps(json_object(call.arguments) or {}, ensure_ascii=False)
    function = {"name": name, "arguments": defuse_template_tokens(arguments)}
    signed = call.reasoning.of_call if call.reasoning else {}
    return {**signed, "id": call.id, "type": "function", "function": function}


def _content(turn: ChatMessage) -> object:
    text = defuse_template_tokens(turn.text) if NEEDS_DEFUSING.search(turn.text) else turn.text
    if not turn.pictures:
        return text
    urls = (data_url(jpeg, "image/jpeg") for jpeg in turn.pictures)
    pictures = ({"type": "image_url", "image_url": {"url": url}} for url in urls)
    return [{"type": "text", "text": text}, *pictures]
