"""Events that are put by until their time."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from memekin.core.clock import microseconds
from memekin.runtime.events import Event
from memekin.store import Filing, Table

WAITS_FOR = timedelta(days=2)
"""How long one that is due may be held back, by quiet hours, a cap or downtime."""


@dataclass(frozen=True, slots=True)
class Appointment:
    event: Event
    due: datetime


def _filing(appointment: Appointment) -> Filing:
    event, due = appointment.event, appointment.due
    tags = [("person", event.message.author.id), ("room", event.message.room.id)]
    return Filing(event.id, microseconds(due), tags, due + WAITS_FOR)


APPOINTMENTS = Table("appointments", Appointment, _filing)
