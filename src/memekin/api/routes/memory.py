"""What is remembered. Every route needs `admin`, and is audited."""

import asyncio
import json
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from memekin.api.auth.access import Admin, WholeCastAdmin
from memekin.api.auth.audit import AuditLog
from memekin.api.dependencies import MOST_SCANNED, Injected, Page, Paged, Paging
from memekin.api.errors import ApiError, bad_request, not_found
from memekin.api.lookup.directory import Finder
from memekin.api.lookup.records import During
from memekin.api.lookup.visible_names import InjectedNames
from memekin.api.memory.admin import AdminMemory, ErasingsUnderWay, edges_among, waited_for
from memekin.api.memory.bodies import (
    LONGEST_CORRECTION,
    CharacterPredecessor,
    Corrected,
    Correction,
    Erased,
    ErasingProgress,
    Erasure,
    FactGraph,
    MemoryFact,
    MemoryHit,
    MemoryRoom,
    MemoryTurn,
    Speaker,
)
from memekin.api.memory.user_fields import CharacterId
from memekin.characters import Cast
from memekin.core.tasks import Tasks
from memekin.core.text import well_formed
from memekin.emotion.mood import MoodStore
from memekin.memory.audience import Place, RecallContext, direct
from memekin.memory.facts.history import edges_from
from memekin.memory.memory import Memory
from memekin.memory.turns import StoredTurn
from memekin.memory.user_data import mentioning
from memekin.memory.words import folded
from memekin.runtime.privacy.exports import export_of
from memekin.runtime.privacy.forgetting import Forgetting
from memekin.runtime.privacy.succession import CharacterIdentities
from memekin.store import Store

MOST_EDGES = 1_000
INHERITING_SECONDS = 0.5
router = APIRouter(tags=["memory"])
Id = Annotated[str, Query(min_length=1, max_length=1_000)]
OptionalId = Annotated[str | None, Query(min_length=1, max_length=1_000)]
Words = Annotated[str, Query(max_length=500)]


async def _admin_memory(
    caller: Admin,
    forgetting: Injected[Forgetting],
    memory: Injected[Memory],
    store: Injected[Store],
    tasks: Injected[Tasks],
) -> AdminMemory:
    return AdminMemory(caller, forgetting, memory, store, tasks)


AsAdmin = Annotated[AdminMemory, Depends(_admin_memory)]


@router.get("/v1/memory/people")
async def list_people(
    admin: AsAdmin, directory: Finder, caller: Admin, paging: Paged, q: Words = ""
) -> Page[Speaker]:
    """Lists who has spoken, latest first.

    `q` is part of a name or an id. A person may come again on a later page.

    Each use of the routes under `/v1/memory` is audited. A key that is tied to characters sees the
    turns that one of them heard. It may correct or erase only turns that no other character heard,
    and may not export or erase a whole person or room.
    """
    await caller.audit("memory.read", "people")
    part = folded(q.strip())

    def person(turn: StoredTurn) -> str:
        is_wanted = not turn.by_bot and part in folded(f"{turn.speaker}\n{turn.speaker_id}")
        return turn.speaker_id if is_wanted else ""

    turns, next_ = await admin.page(paging, admin.first_of_each(person))
    if part and next_ and not paging.cursor:  # the index of names reaches further back
        named = await directory.people(q, paging.limit)
        older = [id_ for id_ in named if id_ not in {turn.speaker_id for turn in turns}]
        turns += await admin.latest("speaker", older[: paging.limit - len(turns)])
    members = await admin.memory.members.get(turn.speaker_id for turn in turns)
    nameless = {id_ for id_, member in members.items() if member.opted_out}
    people = [
        Speaker.of(turn, opted_out=turn.speaker_id in nameless)
        for turn in turns
        if turn.speaker_id not in nameless or part in folded(turn.speaker_id)
    ]
    return Page(data=people, next=next_)


@router.get("/v1/memory/rooms")
async def list_rooms(
    admin: AsAdmin,
    directory: Finder,
    names: InjectedNames,
    caller: Admin,
    paging: Paged,
    q: Words = "",
) -> Page[MemoryRoom]:
    """Lists where people have spoken, latest first.

    `q` is part of a name or an id, and a DM is called after its member. A room may come again on a
    later page.
    """
    await caller.audit("memory.read", "rooms")
    part = folded(q.strip())
    named = list(await directory.rooms(q, paging.limit)) if part else []
    by_name = {*named, *await admin.memory.rooms.called(part)} if part else set()
    wanted = admin.first_of_each(lambda t: t.room * (t.room in by_name or part in folded(t.room)))
    turns, next_ = await admin.page(paging, wanted)
    if next_ and not paging.cursor:
        older = [id_ for id_ in named if id_ not in {turn.room for turn in turns}]
        turns += await admin.latest("room", older[: paging.limit - len(turns)])
    called = await names.of_rooms(caller, (turn.room for turn in turns))
    return Page(data=[MemoryRoom.of(turn, called) for turn in turns], next=next_)


@router.get("/v1/memory/turns")
async def list_turns(
    admin: AsAdmin,
    names: InjectedNames,
    caller: Admin,
    paging: Paged,
    period: During,
    person: OptionalId = None,
    room: OptionalId = None,
    character: Annotated[CharacterId | None, Query(description="One that heard it.")] = None,
    q: Words = "",
) -> Page[MemoryTurn]:
    """Lists what was said, newest first.

    `character` keeps the turns that it heard, and `q` those with all of its words. A request reads
    at most 5,000 turns, so go on past an empty page that has a `next`. `until` misses a message
    that reached Memekin over an hour after that time.
    """
    await caller.audit("memory.read", "turns", person, room)
    has_the_words = mentioning(q) if q.strip() else bool

    hearer = character.lower() if character else None
    if hearer and not caller.sees(hearer):
        raise not_found("character", "/v1/characters")

    def wanted(turn: StoredTurn) -> bool:
        return (
            room in (None, turn.room) and hearer in (None, *turn.heard_by) and has_the_words(turn)
        )

    tag = ("speaker", person) if person else ("room", room) if room else None
    turns, next_ = await admin.page(paging, wanted, tag, period)
    called = await names.of_rooms(caller, (turn.room for turn in turns))
    return Page(data=[MemoryTurn.of(turn, caller, called) for turn in turns], next=next_)


@router.get("/v1/memory/recall")
async def recall_turns(
    cast: Injected[Cast],
    memory: Injected[Memory],
    names: InjectedNames,
    caller: Admin,
    character: Id,
    q: Id,
    person: OptionalId = None,
    room: OptionalId = None,
    limit: Annotated[int, Query(ge=1, le=50)] = 10,
) -> Page[MemoryHit]:
    """Shows what a character would recall for a question.

    It ranks the turns as if `person` asked `q` in `room`, or with no room in their DM.
    """
    hearer = caller.character(cast, character)
    if room:
        place = await memory.rooms.named(room)
    elif person:
        place = Place("", direct(person), owner=person)
    else:
        raise _neither()
    await caller.audit("memory.read", "recall", person, room)
    found = await memory.search(
        RecallContext(hearer.id, place, person, hearer.memory), q, limit=limit
    )
    called = await names.of_rooms(caller, (hit.turn.room for hit in found.turns))
    return Page(data=[MemoryHit.of(hit, caller, called) for hit in found.turns], next=None)


@router.get("/v1/memory/facts")
async def list_facts(
    admin: AsAdmin, names: InjectedNames, caller: Admin, paging: Paged, person: Id
) -> Page[MemoryFact]:
    """Lists a person's facts, past and present.

    They come from all linked accounts, the newest first, each with its source turns.
    """
    await caller.audit("memory.read", "facts", person)
    facts, next_ = paging.of((await admin.facts(person))[::-1])
    called = await names.of_rooms(caller, (turn.room for fact in facts for turn in fact.sources))
    return Page(data=[MemoryFact.of(fact, caller, called) for fact in facts], next=next_)


@router.get("/v1/memory/graph")
async def get_fact_graph(
    admin: AsAdmin, caller: Admin, person: OptionalId = None, room: OptionalId = None
) -> FactGraph:
    """Gives a person's or a room's facts as a graph.

    It has the facts that still hold, in up to 1,000 edges. People who name the same thing share its
    node. A room's graph comes from its last 5,000 turns.
    """
    if not (person or room):
        raise _neither()
    await caller.audit("memory.read", "graph", person, room)
    more = None
    if person:
        facts = (await admin.facts(person))[::-1]
        edges = list(edges_from(person, facts[0].sources[-1].speaker, facts)) if facts else []
    else:
        turns, more = await admin.page(
            Paging(MOST_SCANNED, None), lambda turn: bool(turn.claims), ("room", room or "")
        )
        edges = await asyncio.to_thread(edges_among, turns)
    return FactGraph.of(edges[:MOST_EDGES], complete=not more and len(edges) <= MOST_EDGES)


@router.get("/v1/memory/export", response_model=dict[str, object])
async def export_person(
    moods: Injected[MoodStore],
    memory: Injected[Memory],
    store: Injected[Store],
    caller: WholeCastAdmin,
    person: Id,
) -> Response:
    """Gives a person's `/export` file.

    There is no limit on its size.
    """
    await caller.audit("memory.export", person)
    export = await export_of(memory, moods, store, person)
    text = await asyncio.to_thread(json.dumps, export, ensure_ascii=False, indent=1)
    headers = {"Content-Disposition": 'attachment; filename="memekin-export.json"'}
    return Response(text, media_type="application/json", headers=headers)


@router.get("/v1/memory/former")
async def list_former_memories(
    cast: Injected[Cast], identities: Injected[CharacterIdentities], caller: Admin
) -> Page[CharacterPredecessor]:
    """Lists the characters that started afresh under a used id."""
    await caller.audit("memory.read", "former characters")
    formers = await identities.formers()
    ids = [id_ for id_ in sorted(formers) if id_ in cast and caller.sees(id_)]
    return Page(
        data=[CharacterPredecessor(character=id_, former=formers[id_]) for id_ in ids], next=None
    )


@router.post("/v1/memory/former", status_code=204, responses={202: {"description": "It goes on."}})
async def inherit_memory(
    cast: Injected[Cast],
    identities: Injected[CharacterIdentities],
    tasks: Injected[Tasks],
    caller: WholeCastAdmin,
    character: Id,
) -> Response:
    """Gives a character its predecessor's memory.

    If that takes over half a second, it answers 202 and goes on, even after a restart.
    """
    id_ = caller.character(cast, character).id
    if id_ not in await identities.formers():
        raise not_found("former character", "/v1/memory/former")
    await caller.audit("memory.inherit", id_)
    task = await waited_for(tasks, identities.inherit(id_), INHERITING_SECONDS, "inheriting")
    if not task.done():
        return Response(status_code=202)
    task.result()
    return Response(status_code=204)


@router.get("/v1/memory/facts/preview")
async def preview_fact(
    admin: AsAdmin,
    audit: Injected[AuditLog],
    caller: Admin,
    person: Id,
    id: Id,
    text: Annotated[str, Query(max_length=LONGEST_CORRECTION)] = "",
) -> Erasure:
    """Shows what forgetting or correcting a fact would erase.

    Give `text` for a correction. It lists messages and replies with what stays of each, facts,
    summaries and running jokes. Nothing is changed.
    """
    await audit.note_look(caller, "memory.read", "fact", person, id)
    if words := well_formed(text.strip()):
        return await admin.preview(lambda draft: draft.correct(person, id, words))
    return await admin.preview(lambda draft: draft.forget_fact(person, id))


@router.get("/v1/memory/turns/preview")
async def preview_turn(
    admin: AsAdmin, audit: Injected[AuditLog], caller: Admin, room: Id, id: Id
) -> Erasure:
    """Shows what forgetting a turn would erase.

    Nothing is changed.
    """
    await audit.note_look(caller, "memory.read", "turn", room, id)
    return await admin.preview(lambda draft: draft.forget_turn(room, id))


@router.put("/v1/memory/facts")
async def correct_fact(
    admin: AsAdmin, tasks: Injected[Tasks], caller: Admin, person: Id, id: Id, body: Correction
) -> Corrected:
    """Corrects a fact.

    Word `text` as the person would say it, such as "I live in Oslo". Words that state no fact get
    400, and change nothing. The old fact is taken out of its turns, as is any present fact that
    contradicts the new words. The new words take the old turns' room, time and audience.
    """
    await caller.audit("memory.correct", "fact", person, id)
    text = well_formed(body.text)
    correcting = tasks.start(admin.correct(person, id, text))
    erased, kept, claims = await asyncio.shield(correcting)
    facts = [claim.words for claim in claims if not claim.ended]
    return Corrected(erased=erased, kept=kept, facts=facts)


@router.delete("/v1/memory/facts")
async def forget_fact(admin: AsAdmin, caller: Admin, person: Id, id: Id) -> Erased:
    """Erases a fact from the turns that state it.

    A fact that it had replaced stays in the past.
    """
    await caller.audit("memory.forget", "fact", person, id)
    return Erased(erased=await admin.seen_through(admin.forget_fact(person, id)))


@router.delete("/v1/memory/turns")
async def forget_turn(admin: AsAdmin, caller: Admin, room: Id, id: Id) -> Erased:
    """Erases a turn and the replies that drew on it.

    The message stays on the platform.
    """
    await caller.audit("memory.forget", "turn", room, id)
    return Erased(erased=await admin.seen_through(admin.forget_turn(room, id)))


@router.delete("/v1/memory/rooms")
async def forget_room(
    admin: AsAdmin, erasings: Injected[ErasingsUnderWay], caller: WholeCastAdmin, id: Id
) -> Erased:
    """Erases all that was said in a room.

    After ten seconds it answers `{"erased": null}` and goes on. If Memekin stops first, ask again.
    An unknown room gives `"erased": 0`.
    """
    await caller.audit("memory.forget", "room", id)
    erase = partial(admin.forgetting.room, id)
    return Erased(erased=await admin.seen_through(erasings.counting(id, erase)))


@router.delete("/v1/memory/people")
async def forget_person(
    admin: AsAdmin, erasings: Injected[ErasingsUnderWay], caller: WholeCastAdmin, id: Id
) -> Erased:
    """Erases a person, as their `/forget all` does.

    That covers all their linked accounts. After ten seconds it answers `{"erased": null}` and goes
    on. If Memekin stops first, ask again. An unknown person gives `"erased": 0`.
    """
    await caller.audit("memory.forget", "person", id)
    erase = partial(admin.forgetting.matching, person=id)
    return Erased(erased=await admin.seen_through(erasings.counting(id, erase)))


@router.get("/v1/memory/erasing")
async def get_erasing_progress(
    erasings: Injected[ErasingsUnderWay], audit: Injected[AuditLog], caller: WholeCastAdmin, id: Id
) -> ErasingProgress:
    """Shows how far the erasing of a person or a room has come."""
    await audit.note_look(caller, "memory.read", "erasing", id)
    return ErasingProgress(gone=erasings.gone.get(id))


def _neither() -> ApiError:
    return bad_request("Give `person` or `room`.", "person")
