"""Requests and replies in OpenAI's form. Fields not named here are accepted and passed over."""

import asyncio
import base64
import binascii
import json
from collections.abc import AsyncIterator, Iterator
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, field_validator

from memekin.api.auth.keys import LONGEST_USER
from memekin.api.chat.talks import pieces_of
from memekin.api.errors import ApiError
from memekin.core.errors import MemekinError
from memekin.core.messages import Attachment
from memekin.core.text import data_url, well_formed
from memekin.runtime.chat import ChatResult

MOST_MESSAGES = MOST_PARTS = 10_000
Name = Annotated[str | None, Field(max_length=LONGEST_USER)]
QUIET_SECONDS = 5.0
"""The longest that a stream says nothing. A failure before its first word keeps its status."""


class ImageUrl(BaseModel):
    url: str = Field(description="A `data:` URL. No other is fetched.")


class ContentPart(BaseModel):
    type: str
    text: str | None = None
    image_url: ImageUrl | None = None

    @field_validator("image_url", mode="before", json_schema_input_type=ImageUrl | str | None)
    @classmethod
    def _from_a_bare_url(cls, given: object) -> object:
        return {"url": given} if isinstance(given, str) else given

    @property
    def url(self) -> str | None:
        return self.image_url.url if self.image_url else None


Parts = Annotated[list[ContentPart], Field(max_length=100, fail_fast=True)]


class ClientMessage(BaseModel):
    role: str = Field(description="Only `user` and `assistant` messages are read.")
    content: Parts = []
    name: Name = None

    @field_validator("content", mode="before", json_schema_input_type=str | Parts | None)
    @classmethod
    def _as_parts(cls, given: object) -> object:
        """With a union, a fault would be told once for each of its kinds."""
        if isinstance(given, list):
            return given
        if isinstance(given, str | None):
            return [{"type": "text", "text": given}]
        raise ValueError("Input should be a string or a list of parts")

    @cached_property
    def text(self) -> str:
        """Sounds and documents leave a placeholder, as on the platforms."""
        texts = (p.text or "[a file]" * (p.type != "text") for p in self.content if not p.url)
        return well_formed("\n".join(texts)).strip()

    @property
    def urls(self) -> list[str]:
        return [part.url for part in self.content if part.url]


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionRequest(BaseModel):
    model: str = Field(max_length=200, description="A character's id.")
    messages: list[ClientMessage] = Field(
        min_length=1,
        max_length=MOST_MESSAGES,
        fail_fast=True,
        examples=[[{"role": "user", "content": "hi"}]],
    )
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: int | None = Field(None, ge=1, le=1, description="A character gives one reply.")
    user: Name = Field(None, description="Whose memory. Each key has users of its own.")
    safety_identifier: Name = Field(None, description="In place of `user`.")
    remember: bool = Field(
        True,
        description="If false, nothing is kept and no action runs. It is not OpenAI's `store`, "
        "which some clients always turn off.",
    )
    show_notice: bool | None = Field(
        None,
        description="Whether the notice that the characters remember follows a user's first reply "
        "in `content`. By default only if Open WebUI names the user.",
    )

    @field_validator("messages", mode="before")
    @classmethod
    def _has_few_parts(cls, given: object) -> object:
        """They are counted before they are read, which the whole cast would wait for."""
        if isinstance(given, list):
            contents = (each.get("content") for each in given if isinstance(each, dict))
            if sum(len(each) for each in contents if isinstance(each, list)) > MOST_PARTS:
                raise ValueError(f"They have over {MOST_PARTS:,} parts. Start a new chat")
        return given


def file_in(url: str) -> bytes:
    """Empty unless the URL holds it. Nothing is fetched."""
    kind, _, data = url.partition(",")
    if not (kind.startswith("data:") and kind.endswith(";base64") and data.isascii()):
        return b""
    try:
        return base64.b64decode(data + "==")
    except binascii.Error:
        return b""


class ImagePart(BaseModel):
    type: Literal["image_url"] = "image_url"
    image_url: ImageUrl

    @classmethod
    def of(cls, file: Attachment) -> Self:
        return cls(image_url=ImageUrl(url=data_url(file.data, file.media_type)))


class AssistantMessage(BaseModel):
    role: Literal["assistant"] = "assistant"
    content: str = Field(description="With any reminders that are due. Empty for a silence.")
    images: list[ImagePart] | None = Field(description="A meme, if it made one.")


class Choice(BaseModel):
    index: Literal[0] = 0
    message: AssistantMessage
    finish_reason: Literal["stop"] = "stop"


class Usage(BaseModel):
    """What the character's own model read and wrote for the reply."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class ReplyDetails(BaseModel):
    trace: str
    reason: str = Field(description="Why it answered, or why not.")
    notice: str | None = Field(
        description="With a user's first reply, unless `content` has it: that they are remembered."
    )


class ChatCompletion(BaseModel):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[Choice]
    usage: Usage
    memekin: ReplyDetails

    @classmethod
    def of(cls, said: ChatResult, created: int, owners_notice: str) -> Self:
        """`owners_notice` is what to keep out of `content`. It may be empty."""
        reply, total, read = said.reply, said.decision.tokens, said.decision.prompt_tokens
        reminders = reply.notice.removesuffix(owners_notice)
        notice = reply.notice.removeprefix(reminders)
        message = AssistantMessage(
            content="\n\n".join(filter(None, (reply.text, reminders.strip()))),
            images=[ImagePart.of(reply.picture)] if reply.picture else None,
        )
        return cls(
            id=f"chatcmpl-{said.trace}",
            created=created,
            model=reply.character,
            choices=[Choice(message=message)],
            usage=Usage(prompt_tokens=read, completion_tokens=total - read, total_tokens=total),
            memekin=ReplyDetails(trace=said.trace, reason=reply.reason, notice=notice or None),
        )

    def chunks(self, *, with_usage: bool) -> Iterator[dict[str, Any]]:
        head = self.model_dump(include={"id", "created", "model"})
        head["object"], message = "chat.completion.chunk", self.choices[0].message

        def chunk(delta: dict[str, Any], finish: str | None = None) -> dict[str, Any]:
            return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

        yield chunk(message.model_dump(exclude_none=True) | {"content": ""})
        yield from (chunk({"content": piece}) for piece in pieces_of(message.content))
        yield chunk({}, "stop") | self.model_dump(include={"memekin"})
        if with_usage:
            yield head | {"choices": [], "usage": self.usage.model_dump()}


async def events(answer: asyncio.Task[ChatCompletion], *, with_usage: bool) -> AsyncIterator[str]:
    """Comments keep the connection open until the reply has been written and screened."""
    while not answer.done():
        yield ": thinking\n\n"
        await asyncio.wait([answer], timeout=QUIET_SECONDS)
    try:
        chunks = [*answer.result().chunks(with_usage=with_usage)]
    except MemekinError as error:
        chunks = [ApiError.of(error).body]
    for chunk in chunks:
        yield f"data: {json.dumps(chunk)}\n\n"
    yield "data: [DONE]\n\n"
