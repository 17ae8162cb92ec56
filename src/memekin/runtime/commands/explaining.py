"""`/why`: as much of a message's trace as its asker may know."""

from collections.abc import Collection

from memekin.characters import Cast
from memekin.memory.turns import TURNS
from memekin.runtime.commands.menu import Request
from memekin.runtime.commands.quoted import quoted_sent
from memekin.runtime.traces import TRACES, Outcome, Trace
from memekin.store import Store

MOST_READ, MOST_SEARCHED = 100, 2_000
"""Of a room's latest traces: for its last message, and for one that is quoted."""
BESIDE_THE_POINT = (
    "the command /",
    "not a command of ours",
    "too many commands",
    "already dealt with",
    "sent by one of the owner's own accounts",
)
"""How the reasons begin for what nobody takes for a reply or a silence."""
ASK_THE_OWNER = "The bot's owner can look up why."
UNTOLD = f"No reason can be given here. {ASK_THE_OWNER}"
"""For a silence with a private reason and for one with no trace alike, so that neither shows."""


class Explaining:
    def __init__(self, cast: Cast, store: Store) -> None:
        self._cast = cast
        self._store = store

    async def why(self, request: Request) -> str:
        message = request.message
        ids = await self._meant(request)
        room, limit = ("room", message.room.id), MOST_SEARCHED if ids else MOST_READ
        for size in dict.fromkeys((MOST_READ, limit)):
            traces = await self._store.newest(TRACES, room, limit=size)
            if trace := _chosen([t for t in traces if t.order < request.order], ids):
                own = request.is_private and trace.person == request.person
                return self._told(trace, own=own)
        return UNTOLD if ids else "Nothing has been said here lately."

    async def _meant(self, request: Request) -> set[str]:
        """The id of the quoted message; or, for a reply, of those that it answered."""
        if (quote := request.message.quote) is None:
            return set()
        if (sent := await quoted_sent(self._store, request)) is None:
            return {quote.id}
        turn = await self._store.get(TURNS, sent.turn)
        keys = (turn and turn.answers) or [sent.turn.removesuffix("/reply")]
        return {key.partition("\n")[2] for key in keys}

    def _told(self, trace: Trace, *, own: bool) -> str:
        verdict = trace.verdict
        if verdict.outcome is Outcome.FAILED:
            return f"A reply was due, and something went wrong. {ASK_THE_OWNER}"
        character = self._cast.get(verdict.character or "")
        who = character.name if character else "A character"
        what = "No reply" if verdict.outcome is Outcome.SILENT else f"{who} {verdict.outcome}"
        if verdict.tellable or own:
            return f"{what}: {verdict.reason.partition('; kept out')[0]}."
        return UNTOLD if verdict.outcome is Outcome.SILENT else f"{what}. {ASK_THE_OWNER}"


def _chosen(traces: list[Trace], ids: Collection[str]) -> Trace | None:
    """The newest that is of a message. Where two accounts saw it, the one that was called on."""
    telling = [
        trace
        for trace in traces
        if not (trace.is_of_an_amendment or trace.verdict.reason.startswith(BESIDE_THE_POINT))
        and (not ids or trace.message in ids or trace.event.rpartition("\n")[2] in ids)
    ]
    sightings = (trace for trace in telling if trace.message == telling[0].message)
    return max(sightings, key=lambda trace: trace.verdict.called, default=None)
