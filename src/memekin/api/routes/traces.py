"""The reason for each reply and silence."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from memekin.api.auth.access import Anybody, Reader
from memekin.api.auth.audit import AuditLog
from memekin.api.auth.keys import Caller, Scope
from memekin.api.chat.talks import ApiChats
from memekin.api.dependencies import Injected, Page, Paged
from memekin.api.errors import ApiError
from memekin.api.lookup.directory import Directory, words_in
from memekin.api.lookup.records import During, search
from memekin.api.lookup.traces import TraceNames, TraceSearch
from memekin.api.lookup.visible_names import NAME
from memekin.api.memory.user_fields import CharacterId
from memekin.characters import Cast
from memekin.core.platform import platform_of
from memekin.core.traits import Emotion
from memekin.memory.episodes import EPISODES, Episode
from memekin.memory.memory import Memory
from memekin.memory.turns import TURNS, StoredTurn, turn_key
from memekin.runtime.records.traces import KEPT_FOR, TRACES, Excerpt, Outcome, Trace, trace_with
from memekin.store import Store

router = APIRouter(tags=["traces"])
AdminId = Annotated[str | None, Query(min_length=1, max_length=1000, description="For `admin`.")]
WORDS = (
    "Each must be in the reason or the character's name or, for `admin`, the person's or room's."
)


def _names_for(caller: Caller, memory: Memory, store: Store) -> TraceNames:
    return TraceNames(Directory(caller, memory, store) if caller.may(Scope.ADMIN) else None)


class TraceEntry(BaseModel):
    id: str
    at: datetime
    platform: str = Field(description="`api` for a key's users, and `local` for the owner.")
    room: str | None = Field(description="It needs `admin`. Null once it was forgotten.")
    room_name: str | None = Field(description=NAME)
    person: str | None = Field(description="It needs `admin`. Null once they were forgotten.")
    person_name: str | None = Field(description=f"{NAME} So it is after an opt-out.")
    character: str | None
    outcome: Outcome
    reason: str
    mood: Emotion | None
    actions: list[str]
    tokens: int
    prompt_tokens: int = Field(description="Those of `tokens` that were read.")
    dollars: float
    is_free: bool = Field(description="If not, `tokens` with no `dollars` have no known price.")

    @classmethod
    async def of(cls, trace: Trace, caller: Caller, names: TraceNames) -> Self:
        """A room's id may tell whose DM it was, and a reason that they were in distress."""
        decision, is_admin = trace.decision, caller.may(Scope.ADMIN)
        return cls(
            id=trace.id,
            at=trace.received,
            platform=platform_of(trace.account),
            room=trace.room if trace.room and is_admin else None,
            room_name=await names.room(trace) or None,
            person=trace.person if trace.person and is_admin else None,
            person_name=await names.person(trace) or None,
            character=decision.character,
            outcome=decision.outcome,
            reason=decision.reason,
            mood=decision.mood,
            actions=list(decision.actions),
            tokens=decision.tokens,
            prompt_tokens=decision.prompt_tokens,
            dollars=decision.dollars,
            is_free=decision.is_free,
        )


class Quotation(BaseModel):
    kind: Literal["member", "character", "action", "summary"] = Field(description="Who said it.")
    at: datetime
    speaker: str | None = Field(description="Null for a summary.")
    text: str

    @classmethod
    def of(cls, source: StoredTurn | Episode) -> Self:
        if isinstance(source, Episode):
            return cls(kind="summary", at=source.began, speaker=None, text=source.summary or "")
        namespace = source.speaker_id.partition(":")[0]
        kind = namespace if namespace in ("character", "action") else "member"
        return cls.model_validate(
            {"kind": kind, "at": source.at, "speaker": source.speaker, "text": source.text}
        )


class TraceTexts(BaseModel):
    exchange: list[Quotation] = Field(description="What was said, and the reply.")
    memories: list[Quotation] = Field(description="Those in the prompt, less any since forgotten.")
    knowledge: list[Excerpt]


class TraceDetails(TraceEntry):
    words: TraceTexts | None = Field(
        description="It needs `admin`, unless the trace is the caller's."
    )


@router.get("/v1/traces")
async def list_traces(
    audit: Injected[AuditLog],
    cast: Injected[Cast],
    store: Injected[Store],
    memory: Injected[Memory],
    caller: Reader,
    paging: Paged,
    period: During,
    q: Annotated[str, Query(max_length=500, description=WORDS)] = "",
    person: AdminId = None,
    room: AdminId = None,
    character: CharacterId | None = None,
    outcome: Outcome | None = None,
    chatter: Annotated[bool, Query(description="With what was not meant for the cast.")] = True,
) -> Page[TraceEntry]:
    """Lists the last week's replies and silences with their reasons.

    An entry holds nobody's words. Only an admin gets its person and room, or may filter by them,
    and that look is audited. `chatter=false` keeps what was meant for the cast. Times are in UTC
    unless they have an offset. A key that is tied to characters sees only their traces.

    A request reads at most 5,000 traces, so go on past an empty page that has a `next`. A forgotten
    member's entries have the reason `forgotten`.
    """
    character = character.lower() if character else None
    names = _names_for(caller, memory, store)
    if directory := names.directory:
        await audit.note_look(caller, "trace.list", person, room)
    elif person or room:
        message = "Those traces may tell of one person. Use a key with the scope admin."
        raise ApiError(403, "forbidden", message, param="person" if person else "room")
    asked = TraceSearch(
        caller=caller,
        names=names,
        characters={each.id: each.name for each in cast.values()},
        person=person,
        rooms=await directory.ids_of(room) if directory and room else (),
        character=character,
        outcome=outcome,
        chatter=chatter,
        period=period,
        words=words_in(q),
    )
    traces, cursor = await search(
        store, TRACES, paging, tags=await asked.tags(), period=period, wanted=asked.wants
    )
    if character and not (traces or paging.cursor):  # one that has left the cast still has traces
        caller.character(cast, character)
    return Page(data=[await TraceEntry.of(trace, caller, names) for trace in traces], next=cursor)


@router.get("/v1/traces/{id}")
async def get_trace(
    audit: Injected[AuditLog],
    store: Injected[Store],
    talks: Injected[ApiChats],
    memory: Injected[Memory],
    caller: Anybody,
    id: str,
) -> TraceDetails:
    """Explains one reply or silence.

    `words` holds the exchange, and the memories and knowledge that were in the prompt, but for what
    has been forgotten since. The key whose conversation it was gets them, and so does an admin,
    which is audited. For another `read` key they are null, and any other key gets 404.
    """
    trace = await trace_with(store, id)
    is_own = trace is not None and talks.is_own(caller, trace)
    if not trace or not (
        is_own or (caller.may(Scope.READ) and caller.sees(trace.decision.character))
    ):
        message = f"There is no such trace. Each is kept for {KEPT_FOR.days} days."
        raise ApiError(404, "not_found", message, param="id")
    words = None
    if is_own or caller.may(Scope.ADMIN):
        if not is_own:
            await audit.note(caller, "trace.read", trace.id)
        words = await _words(store, trace)
    entry = await TraceEntry.of(trace, caller, _names_for(caller, memory, store))
    return TraceDetails(**dict(entry), words=words)


async def _words(store: Store, trace: Trace) -> TraceTexts:
    decision = trace.decision
    return TraceTexts(
        exchange=await _quoted(store, decision.turns or [turn_key(trace.room, trace.message)]),
        memories=await _quoted(store, decision.recalled),
        knowledge=list(decision.knowledge),
    )


async def _quoted(store: Store, keys: Sequence[str]) -> list[Quotation]:
    turns, episodes = await store.get_many(TURNS, keys), await store.get_many(EPISODES, keys)
    sources = (turns.get(key) or episodes.get(key) for key in keys)
    return [Quotation.of(source) for source in sources if source]
