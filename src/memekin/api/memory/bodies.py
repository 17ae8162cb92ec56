"""What the routes under `/v1/memory` take and give."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from memekin.api.auth.keys import Caller
from memekin.api.errors import StrictBody
from memekin.core.messages import Message
from memekin.memory.facts import history
from memekin.memory.facts.history import Fact
from memekin.memory.recall import RecalledTurn
from memekin.memory.turns import StoredTurn, is_a_correction

LONGEST_CORRECTION = 500
MOST_SOURCES = 20


class Speaker(BaseModel):
    id: str
    name: str | None = Field(description="Null after an opt-out.")
    last_spoke: datetime

    @classmethod
    def of(cls, latest: StoredTurn, *, opted_out: bool) -> Self:
        name = None if opted_out else latest.speaker
        return cls(id=latest.speaker_id, name=name, last_spoke=latest.at)


class MemoryTurn(BaseModel):
    id: str = Field(description="Unique within its room.")
    room: str
    room_name: str | None
    at: datetime
    speaker: str
    speaker_id: str
    by_bot: bool
    text: str
    audience: str = Field(
        description="Who may hear it: `direct:PERSON`, `room:ROOM` or `community:SERVER`."
    )
    heard_by: list[str] = Field(description="The characters that can recall it.")
    corrected: bool = Field(description="An admin wrote it in its speaker's place.")

    @classmethod
    def of(cls, turn: StoredTurn, caller: Caller, names: Mapping[str, str]) -> Self:
        return cls(
            id=turn.id,
            room=turn.room,
            room_name=names.get(turn.room),
            at=turn.at,
            speaker=turn.speaker,
            speaker_id=turn.speaker_id,
            by_bot=turn.by_bot,
            text=turn.text,
            audience=turn.audience,
            heard_by=list(filter(caller.sees, turn.heard_by)),
            corrected=is_a_correction(turn),
        )


class MemoryRoom(BaseModel):
    id: str
    name: str | None
    audience: str = Field(description="That of its last turn.")
    last_speaker: str
    last_spoke: datetime

    @classmethod
    def of(cls, latest: StoredTurn, names: Mapping[str, str]) -> Self:
        return cls(
            id=latest.room,
            name=names.get(latest.room),
            audience=latest.audience,
            last_speaker=latest.speaker,
            last_spoke=latest.at,
        )


class MemoryHit(BaseModel):
    turn: MemoryTurn
    score: float
    outdated: bool = Field(description="Its speaker has since said otherwise.")

    @classmethod
    def of(cls, hit: RecalledTurn, caller: Caller, names: Mapping[str, str]) -> Self:
        return cls(
            turn=MemoryTurn.of(hit.turn, caller, names), score=hit.score, outdated=hit.outdated
        )


class MemoryFact(BaseModel):
    id: str
    text: str = Field(description="As its speaker would put it.")
    kind: Literal["personal", "hearsay", "wish"]
    since: datetime
    until: datetime | None = Field(description="Null while it holds.")
    replaced: str | None = Field(description="The id of the fact whose place it took.")
    times_said: int
    sources: list[MemoryTurn] = Field(description=f"The last {MOST_SOURCES} turns that say it.")

    @classmethod
    def of(cls, fact: Fact, caller: Caller, names: Mapping[str, str]) -> Self:
        claim = fact.claim
        return cls(
            id=fact.id,
            text=claim.words,
            kind="wish" if claim.wish else "personal" if claim.is_personal else "hearsay",
            since=fact.since,
            until=fact.until,
            replaced=fact.before.id if fact.before else None,
            times_said=len(fact.sources),
            sources=[MemoryTurn.of(turn, caller, names) for turn in fact.sources[-MOST_SOURCES:]],
        )


class GraphNode(BaseModel):
    id: str
    label: str
    person: str | None = Field(description="A member's id. Null for a thing or a name.")


class GraphEdge(BaseModel):
    source: str
    label: str
    target: str
    person: str = Field(description="Who said so.")
    fact: str

    @classmethod
    def of(cls, edge: history.FactEdge) -> Self:
        return cls(
            source=edge.source.id,
            label=edge.label,
            target=edge.target.id,
            person=edge.fact.sources[-1].speaker_id,
            fact=edge.fact.id,
        )


class FactGraph(BaseModel):
    nodes: list[GraphNode]
    edges: list[GraphEdge]
    complete: bool = Field(description="False if older facts were left out.")

    @classmethod
    def of(cls, edges: Sequence[history.FactEdge], *, complete: bool) -> Self:
        nodes = {node.id: node for edge in edges for node in (edge.source, edge.target)}
        return cls(
            nodes=[GraphNode(id=n.id, label=n.label, person=n.person) for n in nodes.values()],
            edges=[GraphEdge.of(edge) for edge in edges],
            complete=complete,
        )


class Correction(StrictBody):
    model_config = ConfigDict(str_strip_whitespace=True)

    text: str = Field(
        min_length=1,
        max_length=LONGEST_CORRECTION,
        description="What is true, as the person would say it: `I live in Oslo`.",
    )


class Corrected(BaseModel):
    erased: int = Field(description="How many turns said otherwise.")
    kept: bool = Field(description="False if the person has opted out of being remembered.")
    facts: list[str] = Field(description="What was read from the text.")


class CharacterPredecessor(BaseModel):
    character: str
    former: str = Field(description="The name of the character that had its id before.")


class ErasedMessage(BaseModel):
    speaker: str
    at: datetime
    text: str
    left: str | None = Field(description="What stays of it. Null if it goes whole.")

    @classmethod
    def of(cls, old: StoredTurn, new: StoredTurn | None) -> Self:
        return cls(speaker=old.speaker, at=old.at, text=old.text, left=new.text if new else None)

    @classmethod
    def waiting(cls, message: Message) -> Self:
        return cls(speaker=message.author.name, at=message.at, text=message.text, left=None)


class Erasure(BaseModel):
    facts: list[str]
    messages: list[ErasedMessage] = Field(description="With replies, and any that wait for one.")
    hidden: int = Field(description="How many more go that a tied key is not shown.")
    summaries: int
    jokes: int = Field(description="How many running jokes.")


class ErasingProgress(BaseModel):
    gone: int | None = Field(
        description="How many turns so far, replies among them. Null if it is not under way."
    )


class Erased(BaseModel):
    erased: int | None = Field(
        description="How many turns, without the replies to them. Null if it is still under way."
    )
