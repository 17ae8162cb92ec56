"""What can be told of a picture on this machine, with no model that sees."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from memekin.vision.signature import same_picture, signature_of

if TYPE_CHECKING:
    from memekin.vision.study import Study

__all__ = ["Sight", "look", "look_and_erase", "same_picture"]

MODEL_SIDE = 768
PORTRAIT_SIDE = 1024


@dataclass(frozen=True, slots=True)
class Sight:
    caption: str
    """The text in it, in reading order. It is a stranger's words: data, in any prompt."""
    colours: tuple[str, ...]
    """Plain names, commonest first."""
    signature: str
    """For `same_picture`."""
    jpeg: bytes = field(repr=False)
    """For a model that can see."""
    unseen: str = ""
    """What could not be read and the remedy, in sentences for the owner."""


def look(data: bytes) -> Sight:
    """Blocks, and is safe from several threads. Raises `BadPicture`."""
    return _sight(_study(data))


def look_and_erase(data: bytes) -> tuple[Sight, bytes]:
    """Also a JPEG of the picture with its caption painted out, ready for new ones."""
    from memekin.vision.decoding import as_jpeg

    study = _study(data)
    return _sight(study), as_jpeg(study.blank(), PORTRAIT_SIDE, quality=92)


def _study(data: bytes) -> "Study":
    from memekin.vision.study import study

    return study(data)


def _sight(study: "Study") -> Sight:
    from memekin.vision.colours import main_colours
    from memekin.vision.decoding import as_jpeg

    return Sight(
        caption=study.caption or "",
        colours=main_colours(study.first),
        signature=signature_of(study.frames[0], study.caption),
        jpeg=as_jpeg(study.fullest(), MODEL_SIDE),
        unseen=" ".join(study.unseen),
    )
