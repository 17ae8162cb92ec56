"""Pictures, as every stand-in tells them apart."""

from memekin.core.messages import Attachment

_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}


def format_of(data: bytes) -> str | None:
    return next((name for start, name in _SIGNATURES.items() if data.startswith(start)), None)


def as_file(picture: bytes) -> Attachment:
    """Named for its format, and as a PNG if it has none."""
    return Attachment(f"image.{format_of(picture) or 'png'}", picture)
