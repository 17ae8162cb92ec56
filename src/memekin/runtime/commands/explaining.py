"""`/why`: as much of a message's trace as its asker may know."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from memekin.characters import Cast
from memekin.core.messages import Quote
from memekin.runtime.commands.menu import Request
from memekin.runtime.commands.quoted import quoted_sent
from memekin.runtime.traces import TRACES, Outcome, Trace, Verdict
from memekin.store import Store

MOST_READ = 100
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
    def __init__(self, accounts: Collection[str], cast: Cast, store: Store) -> None:
        self._accounts = accounts
        self._cast = cast
        self._store = store

    async def why(self, request: Request) -> str:
        message = request.message
        if message.quote:
            events = await self._meant(message.quote, request)
            traces = list((await self._store.get_many(TRACES, events)).values())
        else:
            traces = await self._store.newest(TRACES, ("room", message.room.id), limit=MOST_READ)
        if trace := _last(
            t for t in traces if t.room == message.room.id and t.order < request.order
        ):
            return self._told(
                trace.verdict, own=request.is_private and trace.person == request.person
            )
        return UNTOLD if message.quote else "Nothing has been said here lately."

    async def _meant(self, quote: Quote, request: Request) -> set[str]:
        """The quoted message's events; or, for a reply, the one that it came of."""
        if sent := await quoted_sent(self._store, request):
            return {sent.event}
        return {f"{account}\n{quote.id}" for account in self._accounts}

    def _told(self, verdict: Verdict, *, own: bool) -> str:
        if verdict.outcome is Outcome.FAILED:
            return f"A reply was due, and something went wrong. {ASK_THE_OWNER}"
        character = self._cast.get(verdict.character or "")
        who = character.name if character else "A character"
        what = "No reply" if verdict.outcome is Outcome.SILENT else f"{who} {verdict.outcome}"
        if verdict.tellable or own:
            return (
                replace(verdict, reason=verdict.reason.partition("; kept out")[0]).after(what) + "."
            )
        return UNTOLD if verdict.outcome is Outcome.SILENT else f"{what}. {ASK_THE_OWNER}"


def _last(traces: Iterable[Trace]) -> Trace | None:
    """Where two accounts saw the last message, the one that was called on tells what happened."""
    telling = [
        trace
        for trace in sorted(traces, key=lambda trace: -trace.order)
        if not (trace.is_of_an_amendment or trace.verdict.reason.startswith(BESIDE_THE_POINT))
    ]
    sightings = (trace for trace in telling if trace.message == telling[0].message)
    return max(sightings, key=lambda trace: trace.verdict.called, default=None)
