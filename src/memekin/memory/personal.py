"""One person's own data: seeing it, correcting it and taking it away."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from memekin.memory.audience import direct
from memekin.memory.episodes import EPISODES, Episode
from memekin.memory.facts.claims import Claim
from memekin.memory.facts.ledger import Fact, facts_from
from memekin.memory.facts.reading import claims_in
from memekin.memory.facts.statements import holds_one_at_a_time
from memekin.memory.turns import TURNS, StoredTurn
from memekin.memory.words import terms
from memekin.store import Store

CORRECTION = "correction/"
"""Begins the id of a turn that an admin wrote."""


@dataclass(frozen=True, slots=True)
class Dossier:
    """What a person's own DM may hear of them. Others' words are never in it."""

    accounts: tuple[str, ...]
    said: Sequence[StoredTurn]
    """Their own words, wherever they said them, in order."""

    @property
    def facts(self) -> list[Fact]:
        return facts_from(self.said)

    def mentioning(self, text: str) -> list[StoredTurn]:
        return list(filter(mentioning(text), self.said))

    def contradicting(self, claims: Sequence[Claim]) -> list[StoredTurn]:
        """The turns behind the facts that cannot hold if these claims do.

        That includes those which a wrong fact superseded, since they would hold again without it.
        """
        return [
            turn
            for holding in self.facts
            if not holding.ended_by
            for fact in _with_forerunners(holding, claims)
            for turn in fact.sources
        ]

    def overruled_with(self, fact: Fact, text: str) -> list[StoredTurn]:
        """The turns that must go if a text is true in a fact's place.

        A past fact is corrected alone, since what holds now may rightly say otherwise.
        """
        others = [] if fact.ended_by else self.contradicting(claims_in(text))
        return list({turn.key: turn for turn in (*fact.sources, *others)}.values())


class Dossiers:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def of(
        self, accounts: Sequence[str], wanted: Callable[[StoredTurn], bool] = bool
    ) -> Dossier:
        said: list[StoredTurn] = []
        for id_ in accounts:
            async for page in self._store.pages(TURNS, ("speaker", id_)):
                said += filter(wanted, page)
        return Dossier(tuple(accounts), sorted(said, key=lambda turn: turn.order))

    async def replies_in_dms(self, accounts: Sequence[str]) -> list[StoredTurn]:
        shelves = [await self._store.all(TURNS, ("shelf", direct(id_))) for id_ in accounts]
        return [turn for shelf in shelves for turn in shelf if turn.answers]

    async def replies_mentioning(self, accounts: Sequence[str], text: str) -> list[StoredTurn]:
        """Among the replies to them or drawn from their words."""
        replies = [await self._store.all(TURNS, ("involves", id_)) for id_ in accounts]
        return [reply for each in replies for reply in each if mentions(reply, text)]

    async def summaries_of_dms(self, accounts: Sequence[str]) -> list[Episode]:
        return [
            episode
            for id_ in accounts
            for episode in await self._store.all(EPISODES, ("person", id_))
            if episode.summary and episode.audience == direct(id_)
        ]


def mentions(turn: StoredTurn, text: str) -> bool:
    """Whether the turn, or a fact in it, has all the words of a text."""
    return mentioning(text)(turn)


def mentioning(text: str) -> Callable[[StoredTurn], bool]:
    """`mentions`, for trying one text on many turns."""
    if wanted := set(terms(text)):
        return lambda turn: wanted.issubset(
            terms(" ".join((turn.text, *(claim.words for claim in turn.claims))))
        )
    return lambda turn: text.casefold().split() == turn.text.casefold().split()


def corrected(fact: Fact, text: str, tick: int) -> list[StoredTurn]:
    """New words in the place of a fact's, heard just where and by whom those were."""
    places = {(turn.room, turn.audience, turn.heard_by): turn for turn in fact.sources}
    return [
        StoredTurn(
            id=f"{CORRECTION}{tick}/{number}",
            room=turn.room,
            audience=turn.audience,
            heard_by=turn.heard_by,
            order=turn.order,
            received=tick,
            at=turn.at,
            speaker_id=turn.speaker_id,
            speaker=turn.speaker,
            text=text,
        )
        for number, turn in enumerate(places.values())
    ]


def _with_forerunners(fact: Fact | None, claims: Sequence[Claim]) -> Iterator[Fact]:
    while fact and any(_contradicts(claim, fact.claim) for claim in claims):
        yield fact
        fact = fact.before


def _contradicts(claim: Claim, held: Claim) -> bool:
    if (claim.slot, claim.relation) != (held.slot, held.relation):
        return False
    same = claim.object.casefold() == held.object.casefold()
    if claim.ended:
        return same or not claim.object
    return not same and (holds_one_at_a_time(claim) or claim.relation.endswith(("called", "me")))
