"""Following members' edits and deletions."""

from dataclasses import replace

from memekin.core.messages import Action, Message
from memekin.memory.memory import Memory
from memekin.memory.turns import TURNS, turn_key
from memekin.runtime.outbox import SENT
from memekin.runtime.traces import Verdict
from memekin.store import Store


async def amend(message: Message, memory: Memory, store: Store) -> Verdict:
    """Bring memory into line with a message that was edited or deleted."""
    place = await memory.rooms.place(message.room, message.author.id)
    sent = await store.get(SENT, message.id)
    turn = await store.get(TURNS, sent.turn if sent else turn_key(place.room, message.id))
    if turn is None:
        return Verdict.silent(f"{message.action}, and it was not remembered")
    edited = message.action is Action.EDITED and message.text.strip()
    # An edit that may not be stored still takes the old words away.
    anew = replace(turn, text=message.text, vector=b"", embedder="", emotions=())
    if not (edited and await memory.record([anew])):
        await memory.eraser.erase([turn])
    return Verdict.silent(f"{message.action}, and memory followed")
