"""A request in OpenAI's form. Fields that are not named here are accepted and passed over."""

import base64
import binascii
from typing import Annotated

from pydantic import BaseModel, Field

from memekin.api.caller import LONGEST_USER
from memekin.core.text import well_formed

Name = Annotated[str | None, Field(max_length=LONGEST_USER)]


class ImageUrl(BaseModel):
    url: str = Field(description="A `data:` URL. No other is fetched.")


class ContentPart(BaseModel):
    type: str
    text: str | None = None
    image_url: ImageUrl | str | None = None

    @property
    def url(self) -> str | None:
        return self.image_url.url if isinstance(self.image_url, ImageUrl) else self.image_url


class ClientMessage(BaseModel):
    role: str = Field(description="Only `user` and `assistant` messages are read.")
    content: str | Annotated[list[ContentPart], Field(max_length=100)] | None = None
    name: Name = None

    @property
    def text(self) -> str:
        """Sounds and documents leave a placeholder, as on the platforms."""
        parts = self.content or ""
        if not isinstance(parts, str):
            parts = "\n".join(p.text or "[a file]" * (p.type != "text") for p in parts if not p.url)
        return well_formed(parts).strip()

    @property
    def urls(self) -> list[str]:
        parts = self.content if isinstance(self.content, list) else []
        return [part.url for part in parts if part.url]


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class CompletionRequest(BaseModel):
    model: str = Field(max_length=200, description="A character's id.")
    messages: list[ClientMessage] = Field(
        min_length=1, max_length=10_000, examples=[[{"role": "user", "content": "hi"}]]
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


def file_in(url: str) -> bytes:
    """Empty unless the URL holds it. Nothing is fetched."""
    kind, _, data = url.partition(",")
    if not (kind.startswith("data:") and kind.endswith(";base64") and data.isascii()):
        return b""
    try:
        return base64.b64decode(data + "==")
    except binascii.Error:
        return b""
