"""Find and check a character's picture."""

import io
import re
import warnings
from hashlib import sha256
from pathlib import Path
from threading import Lock

from cachetools import LRUCache, cached

from memekin.config.validation import Validator
from memekin.config.yamlfile import Node
from memekin.core.errors import FileFaults
from memekin.core.text import did_you_mean, shown
from memekin.core.textfile import read_bytes
from memekin.core.traits import EMOTIONS, Emotion

MAX_BYTES = 8 * 1024 * 1024
MAX_SIDE = 4096
_MOST_CHECKED = 1_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
MEDIA_TYPES = tuple(f"image/{name.lower()}" for name in _FORMATS)
_STARTS = (rb"\x89PNG", rb"\xff\xd8\xff", rb"GIF8", rb"(?s)RIFF....WEBP")
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


def read_mood_pictures(validator: Validator, node: Node) -> tuple[tuple[Emotion, Path], ...]:
    keys = validator.keys(node, "`moodPictures`", EMOTIONS)
    found = ((mood, read_picture(validator, keys[mood], mood)) for mood in EMOTIONS if mood in keys)
    return tuple((mood, path) for mood, path in found if path)


def read_picture(validator: Validator, node: Node, key: str = "picture") -> Path | None:
    """The picture's real path. It is uploaded, so it must be a picture and in the file's folder."""
    if not (written := validator.text(node, f"`{key}`")):
        return None
    if not validator.may_refer(node.line, "path", written):
        return None
    what = f"the picture {shown(written)}"
    folder = validator.path.parent.resolve()
    try:
        path = (folder / written.replace("\\", "/")).resolve()
        if "://" in written or written.startswith("~/") or not path.is_relative_to(folder):
            remedy = "Save a copy beside this file, and give that name"
            validator.fault(node.line, f"{what} is outside this file's folder", remedy)
        elif not path.exists():
            others = (other.name for other in folder.iterdir() if other.suffix.lower() in _SUFFIXES)
            problem = f"{what} does not exist{did_you_mean(written, others)}"
            validator.fault(node.line, problem, f"Put it beside this file, or remove `{key}`")
        elif reason := _problem_with(read_bytes(path, MAX_BYTES)):
            validator.fault(
                node.line, f"{what} {reason}", "Save it again as a PNG of about 512 pixels"
            )
        else:
            return path
    except FileFaults as error:
        [fault] = error.faults
        validator.fault(node.line, f"{what} cannot be used: {fault.problem}", fault.remedy)
    except (OSError, RuntimeError, ValueError):
        validator.fault(
            node.line, f"{what} cannot be reached", "Check its name and its permissions"
        )
    return None


def contents_of(path: Path) -> tuple[bytes, str] | None:
    """A picture's bytes and media type. None if it has since gone, or become something else."""
    try:
        data = read_bytes(path, MAX_BYTES)
    except FileFaults:
        return None
    return (data, kind) if (kind := media_type_of(data)) else None


def media_type_of(data: bytes) -> str | None:
    kinds = zip(MEDIA_TYPES, _STARTS, strict=True)
    return next((kind for kind, start in kinds if re.match(start, data)), None)


@cached(LRUCache(_MOST_CHECKED), key=lambda data: sha256(data).digest(), lock=Lock())
def _problem_with(data: bytes) -> str | None:
    """A picture that several share, or whose character was edited, is not decoded again."""
    from PIL import Image, UnidentifiedImageError

    too_large = f"is more than {MAX_SIDE} pixels wide or high"
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = Image.open(io.BytesIO(data), formats=_FORMATS)
            if max(picture.size) > MAX_SIDE:
                return too_large
            picture.load()
            if picture.format == "PNG":  # loading skips its checksums, which browsers read
                Image.open(io.BytesIO(data), formats=_FORMATS).verify()
    except Image.DecompressionBombError:
        return too_large
    except UnidentifiedImageError:
        return "is not a PNG, JPEG, GIF or WebP file"
    except (OSError, SyntaxError, ValueError):
        return "is damaged or cut short"
    return None
