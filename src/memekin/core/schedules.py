"""When and where a character posts."""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from memekin.core.hours import QuietHours
from memekin.core.targets import Target


class PostMode(StrEnum):
    LIVE = "live"
    DRY_RUN = "dry-run"
    APPROVE = "approve"


class PostForm(StrEnum):
    TEXT = "text"
    MEME = "meme"
    MIXED = "mixed"


@dataclass(frozen=True, slots=True, kw_only=True)
class Schedule:
    """It has either `cron` or `every`."""

    to: Target
    cron: str = ""
    every: timedelta | None = None
    jitter: timedelta = timedelta()
    timezone: str = ""
    """The one in the settings, if empty."""
    quiet_hours: QuietHours | None = None
    grace: timedelta = timedelta(hours=1)
    """How late a post may be."""
    about: tuple[str, ...] = ()
    """Its topics. The character's, if there are none."""
    form: PostForm = PostForm.TEXT
    mode: PostMode = PostMode.LIVE
