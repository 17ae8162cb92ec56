"""What every adapter does alike with pictures."""

import re
from dataclasses import replace
from pathlib import PurePath

from memekin.core.messages import Attachment, Part, Picture
from memekin.core.text import well_formed

MOST_PICTURES = 4
"""In one message."""
SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")

_LONGEST_LABEL = 300
_LONGEST_NAME = 100


def label(text: str | None) -> str:
    """A name or alternative text as one short line."""
    return " ".join(well_formed(text or "").split())[:_LONGEST_LABEL]


def placeholder(picture: Picture) -> str:
    return f"[a {picture.kind}]"


def is_picture(name: str, media_type: str | None = None) -> bool:
    """Whether a file is a picture made of pixels: by its media type, or failing that its name."""
    if media_type and media_type != "application/octet-stream":
        return media_type.startswith("image/") and not media_type.startswith("image/svg")
    return PurePath(name).suffix.lower() in SUFFIXES


def picture_in(part: Part) -> Attachment | None:
    """A part's picture, under a name that is safe in an upload's headers."""
    if not (part.file and is_picture(part.file.name)):
        return None
    name = re.sub(r"[^A-Za-z0-9._-]", "_", part.file.name)[-_LONGEST_NAME:]
    return replace(part.file, name=name)


def without_picture(part: Part) -> Part:
    """What is sent in place of a part whose picture cannot be."""
    return replace(part, text=part.text if part.text.strip() else "[a picture]", file=None)
