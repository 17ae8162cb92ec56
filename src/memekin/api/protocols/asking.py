"""A request in OpenAI's form. Fields that are not named here are accepted and passed over."""

import base64
import binascii
from functools import cached_property
from typing import Annotated

from pydantic import BaseModel, Field, field_validator

from memekin.api.caller import LONGEST_USER
from memekin.core.text import well_formed

MOST_MESSAGES = MOST_PARTS = 10_000

Name = Annotated[str | None, Field(max_length=LONGEST_USER)]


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
