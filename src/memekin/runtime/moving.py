"""Following a room that the platform gave a new id. Its memory and rules stay under the first."""

from dataclasses import replace

from memekin.core.messages import Room
from memekin.runtime.acting.belongings import ERRANDS
from memekin.runtime.appointments import APPOINTMENTS
from memekin.runtime.partners import PARTNERS, TALKS
from memekin.runtime.pulse import PULSES
from memekin.store import Change, Store


async def move(store: Store, old: Room, new: Room) -> None:
    """Doing so twice is harmless."""
    there = ("room", old.id)
    changes: list[Change] = []
    if pulse := await store.get(PULSES, old.id):
        changes += PULSES.put(replace(pulse, room=new)), PULSES.delete(old.id)
    for table in (PARTNERS, TALKS):
        for partner in await store.all(table, there):
            changes += table.put(replace(partner, room=new.id)), table.delete(partner.id)
    for appointment in await store.all(APPOINTMENTS, there):
        changes.append(APPOINTMENTS.put(replace(appointment, event=appointment.event.in_(new))))
    for errand in await store.all(ERRANDS, there):
        message = replace(errand.message, room=new, ref="")
        changes.append(ERRANDS.put(replace(errand, message=message)))
    await store.write(*changes)
