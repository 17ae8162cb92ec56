"""Time zones and quiet hours, as owners write them."""

import re
from dataclasses import dataclass
from datetime import datetime, time
from typing import Self
from zoneinfo import ZoneInfo

from memekin.core.errors import Invalid


def zone_named(name: str) -> ZoneInfo:
    """Raises `Invalid`."""
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise Invalid("is not a time zone", "Name one such as `Europe/Berlin`") from None


@dataclass(frozen=True, slots=True)
class QuietHours:
    start: time
    end: time

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises `Invalid`."""
        try:
            start, end = (time.fromisoformat(each) for each in re.split(r"\s*-\s*", text))
        except ValueError:
            raise Invalid("is not a span of hours", "Write it as `22:00-08:00`") from None
        return cls(start, end)

    def covers(self, moment: datetime, zone: ZoneInfo) -> bool:
        now = moment.astimezone(zone).time()
        if self.start < self.end:
            return self.start <= now < self.end
        return now >= self.start or now < self.end

    def __str__(self) -> str:
        return f"{self.start:%H:%M}-{self.end:%H:%M}"
