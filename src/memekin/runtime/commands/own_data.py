"""Commands by which members see, correct and erase what is known of them."""

import asyncio
import re
from collections.abc import Sequence

from memekin.core.messages import Attachment
from memekin.core.text import counted
from memekin.emotion.moods import Moods
from memekin.memory.audience import direct
from memekin.memory.facts.ledger import Fact
from memekin.memory.facts.reading import claims_in
from memekin.memory.memory import Memory
from memekin.memory.personal import Dossier
from memekin.memory.turns import StoredTurn
from memekin.runtime.commands.menu import Request, Response
from memekin.runtime.exports import encoded, export_of
from memekin.runtime.forgetting import Forgetting
from memekin.store import Store

MOST_LISTED, LAST_SHOWN, SHOWN_CHARACTERS = 15, 3, 80
EXPORT_BYTES = 7 * 2**20
EVERYTHING = {"all", "everything", "me", "all my data", "everything about me", "all about me"}


class OwnData:
    def __init__(self, memory: Memory, moods: Moods, forgetting: Forgetting, store: Store) -> None:
        self._memory = memory
        self._moods = moods
        self._forgetting = forgetting
        self._store = store

    async def memory(self, request: Request) -> str:
        dossier = await self._dossier(request)
        if not dossier.said:
            return "The characters remember nothing that you have said."
        holding = [fact for fact in reversed(dossier.facts) if not fact.ended_by]
        facts = [fact for fact in holding if not fact.claim.wish]
        last = [f"· {_short(turn.text)}" for turn in dossier.said[-LAST_SHOWN:]]
        lines = (
            f"The characters remember {counted(len(dossier.said), 'message')} of yours.",
            *_listed("About you:", [fact for fact in facts if fact.claim.is_personal]),
            *_listed("Your wishes:", [fact for fact in holding if fact.claim.wish]),
            *_listed("What you said of others:", [f for f in facts if not f.claim.is_personal]),
            *("Lately:", *last),
            "/correct and /forget change this, and /export gives you all of it.",
        )
        return "\n".join(lines)

    async def correct(self, request: Request) -> str:
        old, arrow, new = re.sub(r"=>|→", "->", request.argument).rpartition("->")
        if not (new := new.strip()):
            return 'Say what is true: "/correct I live in Oslo". "/correct OLD -> NEW" works too.'
        dossier = await self._dossier(request)
        wrong = dossier.mentioning(old) if arrow else dossier.contradicting(claims_in(new))
        await self._erase(wrong)
        hearers = {id_ for turn in wrong for id_ in turn.heard_by}
        kept = await self._memory.record([_correction(request, new, hearers)])
        erased = (
            f"Erased {counted(len(wrong), 'message')} that said otherwise."
            if wrong
            else "Nothing was found that says otherwise; /forget erases by words."
        )
        return f"{erased} {'Your words are kept for your DMs.' if kept else ''}".strip()

    async def forget(self, request: Request) -> str:
        if not request.argument:
            return 'Say what to forget: "/forget my address", or "/forget all".'
        if erases_everything(request):
            await self._forgetting.person(request.person, request.order)
            return "Done: all that you said is erased. /optout stops new memories too."
        gone = await self._forgetting.words(request.person, request.argument)
        if not (gone.said or gone.replies or gone.kept):
            return (
                "Nothing that you said has all of those words. "
                "Try fewer, see /memory, or erase everything with /forget all."
            )
        also = " What actions kept with those words is gone too." * bool(gone.kept)
        erased = counted(len(gone.said), "message")
        return f"Erased {erased} of yours, and the replies that drew on them.{also}"

    async def export(self, request: Request) -> Response:
        export = await export_of(self._memory, self._moods, self._store, request.person)
        data, left_out = await asyncio.to_thread(encoded, export, EXPORT_BYTES)
        short = f" The oldest {left_out} messages did not fit; the bot's owner can send them."
        text = "Here is all that is kept of you." + (short if left_out else "")
        return Response(text, Attachment("memekin-export.json", data))

    async def _dossier(self, request: Request) -> Dossier:
        accounts = await self._memory.members.accounts_of(request.person)
        return await self._memory.dossiers.of([account.id for account in accounts])

    async def _erase(self, turns: Sequence[StoredTurn]) -> None:
        await self._memory.eraser.erase(turns)
        await self._store.sweep()


def erases_everything(request: Request) -> bool:
    return request.argument.lower().strip(" .!\"'") in EVERYTHING


def _correction(request: Request, text: str, hearers: set[str]) -> StoredTurn:
    """It was said in private, so only the member's DMs hear it, wherever the mistake was."""
    message = request.message
    return StoredTurn(
        id=message.id,
        room=f"corrections:{request.person}",
        audience=direct(request.person),
        heard_by=tuple(sorted(hearers or {each.id for each in request.present})),
        order=request.order,
        received=request.order,
        at=message.at,
        speaker_id=request.person,
        speaker=message.author.name,
        text=text,
    )


def _listed(heading: str, facts: Sequence[Fact]) -> list[str]:
    lines = [
        f"· {fact.claim.words}" + (f" (before: {fact.before.claim.object})" if fact.before else "")
        for fact in facts[:MOST_LISTED]
    ]
    more = [f"· and {len(facts) - MOST_LISTED} more"] * (len(facts) > MOST_LISTED)
    return [heading, *lines, *more] if facts else []


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "…"
