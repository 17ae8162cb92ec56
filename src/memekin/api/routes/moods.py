"""How the characters feel. A DM's mood tells of one person, so it takes an admin to see it."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from memekin.analytics.report import days_between
from memekin.api.auth.access import Reader
from memekin.api.auth.audit import AuditLog
from memekin.api.auth.keys import Caller, Scope
from memekin.api.dependencies import Injected, Page, Paged
from memekin.api.errors import ApiError
from memekin.api.lookup.visible_names import NAME, InjectedNames
from memekin.characters import Cast, Character
from memekin.core.clock import Clock
from memekin.core.traits import Emotion
from memekin.emotion.chart import MoodChart
from memekin.emotion.mood import Mood, MoodKey, MoodSample, MoodStore

router = APIRouter(tags=["moods"])

Id = Annotated[str, Query(max_length=300)]
Private = Annotated[bool, Query(description="Also DMs, and rooms on X. It needs `admin`.")]


class MoodShown(BaseModel):
    mood: Emotion
    words: str = Field(examples=["a little sad"])
    levels: dict[Emotion, float] = Field(description="Each from 0 to 1.")


class PresentMood(MoodShown):
    character: str
    community: str = Field(description="A server's id, or else a room's.")
    community_name: str | None = Field(description=NAME)
    private: bool
    stirred: datetime = Field(description="When a message last moved it.")


class MoodPoint(MoodShown):
    at: datetime


class MoodHistory(BaseModel):
    character: str
    community: str
    community_name: str | None = Field(description=NAME)
    points: list[MoodPoint] = Field(description="Evenly spaced, the oldest first.")


@router.get("/v1/moods")
async def list_moods(
    audit: Injected[AuditLog],
    cast: Injected[Cast],
    moods: Injected[MoodStore],
    names: InjectedNames,
    caller: Reader,
    paging: Paged,
    character: Id = "",
    private: Private = False,
) -> Page[PresentMood]:
    """Gives each character's present mood in each community.

    Only the communities that have moved it lately are listed. The mood in a DM or on X tells of one
    person, so it is left out unless an admin gives `private=true`, which is audited.
    """
    shown = {each.id: each for each in cast.values() if caller.sees(each.id)}
    if character:
        shown = {(one := caller.character(cast, character)).id: one}
    if private:
        await _admit_to_private(audit, caller, ",".join(shown))
    latest = [
        moment
        for id_ in shown
        for personal in {False, private}
        for moment in await moods.last_changed(id_, personal=personal)
    ]
    latest.sort(key=lambda moment: (moment.at, moment.character), reverse=True)
    moments, following = paging.of(latest)
    called = await names.of(caller, (moment.community for moment in moments))
    data = [await _present(moods, shown[m.character], m, called.get(m.community)) for m in moments]
    return Page(data=data, next=following)


@router.get("/v1/moods/history")
async def get_mood_history(
    audit: Injected[AuditLog],
    cast: Injected[Cast],
    clock: Injected[Clock],
    moods: Injected[MoodStore],
    names: InjectedNames,
    caller: Reader,
    character: Id,
    community: Id,
    since: date | None = None,
    until: date | None = None,
    private: Private = False,
) -> MoodHistory:
    """Gives one mood's history.

    It covers days in UTC, by default the last 30, in 96 even steps. A step is the mean of its
    changes, or what is left of the last one.
    """
    whose, now = caller.character(cast, character), clock.now()
    first, last = days_between(since, until, now.date())
    if private:
        await _admit_to_private(audit, caller, f"{whose.id} {community}")
    start, end = (datetime.combine(day, time(), UTC) for day in (first, last + timedelta(1)))
    course = MoodChart(whose.temperament, start, min(end, now + timedelta(seconds=1)))
    moments = moods.between(_onlookers_key(whose, community), course.felt_since, course.end)
    steps = await course.through(each async for each in moments if private or not each.person)
    points = [MoodPoint(at=at, **_shown(mood)) for at, mood in steps.items()]
    if private:
        name = (await names.of(caller, [community])).get(community)
    else:
        name = await names.of_group(caller, community)
    return MoodHistory(character=whose.id, community=community, community_name=name, points=points)


async def _admit_to_private(audit: AuditLog, caller: Caller, subject: str) -> None:
    if not caller.may(Scope.ADMIN):
        message = "A private mood tells of one person. Use a key with the scope admin."
        raise ApiError(403, "forbidden", message, param="private")
    await audit.note(caller, "moods.read", subject)


async def _present(
    moods: MoodStore, character: Character, latest: MoodSample, name: str | None
) -> PresentMood:
    stance = await moods.stance(_onlookers_key(character, latest.community))
    return PresentMood(
        character=character.id,
        community=latest.community,
        community_name=name,
        private=latest.person is not None,
        stirred=latest.at,
        **_shown(stance.mood),
    )


def _onlookers_key(character: Character, community: str) -> MoodKey:
    temperament = character.temperament
    return MoodKey(character=character.id, temperament=temperament, community=community, person="")


def _shown(mood: Mood) -> dict[str, Any]:
    levels = {emotion: round(level, 3) for emotion, level in mood.levels.items()}
    return {"mood": mood.name, "words": mood.words, "levels": levels}
