"""A meme, as every route hands it over."""

import base64
from pathlib import PurePath

from memekin.core.messages import Attachment


def media_type_of(picture: Attachment) -> str:
    suffix = PurePath(picture.name).suffix.lower().removeprefix(".") or "png"
    return f"image/{'jpeg' if suffix == 'jpg' else suffix}"


def in_base64(picture: Attachment) -> str:
    return base64.b64encode(picture.data).decode()
