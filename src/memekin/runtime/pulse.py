"""How much of an open room's talk the cast has had, and how long ago."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

from memekin.core.clock import microseconds
from memekin.core.messages import Room
from memekin.store import Filing, Table

MOST_CREDIT, MOST_DEBT = 3, 20
LONG_AGO = 100
KEPT_FOR = timedelta(days=45)
UNREVIVED = ("state", "unrevived")


@dataclass(frozen=True, slots=True)
class Pulse:
    """Members' lines earn the cast credit, and each message of its own costs one."""

    room: Room
    last_line: datetime
    """When a member last spoke."""
    credit: float = MOST_CREDIT
    since_spoken: int = LONG_AGO
    """Members' lines since the cast last spoke."""
    since_reacted: int = LONG_AGO
    revived: bool = False

    def after_lines(self, count: int, at: datetime, share: float) -> Self:
        if not count:
            return self
        return replace(
            self,
            last_line=at,
            credit=min(self.credit + count * share / (1 - share), MOST_CREDIT),
            since_spoken=self.since_spoken + count,
            since_reacted=self.since_reacted + count,
            revived=False,
        )

    def after_speaking(self, messages: int) -> Self:
        return replace(self, credit=max(self.credit - messages, -MOST_DEBT), since_spoken=0)

    def after_reacting(self) -> Self:
        return replace(self, since_reacted=0)

    @property
    def may_join_in(self) -> bool:
        return self.credit >= 1

    @property
    def may_go_on(self) -> bool:
        """A conversation that is under way may run a little into debt."""
        return self.credit > -2


def _filing(pulse: Pulse) -> Filing:
    tags = [] if pulse.revived else [UNREVIVED]
    return Filing(pulse.room.id, microseconds(pulse.last_line), tags, pulse.last_line + KEPT_FOR)


PULSES = Table("pulses", Pulse, _filing)
