"""Schedules, wherever they are kept: listing, trying, changing and pausing them."""

import asyncio
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from memekin.api.auth.access import Admin, Reader
from memekin.api.auth.keys import Caller, Scope
from memekin.api.dependencies import Injected, Page, Paged
from memekin.api.editors.characters import CharacterEditor
from memekin.api.editors.schedule_fields import NewSchedule, ScheduleFields, ScheduleTrial
from memekin.api.editors.schedules import ScheduleEditor
from memekin.api.errors import ApiError
from memekin.api.lookup.visible_names import NAME, InjectedNames, VisibleNames
from memekin.api.routes.posts import WATCHED_SECONDS, PostSlot, subject_of
from memekin.api.routes.uploads import out_of_budget
from memekin.core.clock import Clock
from memekin.core.text import data_url
from memekin.runtime.accounts import API
from memekin.runtime.posts.post_log import CharacterSchedule, Post
from memekin.runtime.posts.posts import Posts
from memekin.runtime.recaps.periods import is_a_recap
from memekin.schedule.schedules import PostForm, PostMode
from memekin.schedule.zones import zone_in_words
from memekin.spending.caps import CapReached

PREVIEWED_SLOTS = 5
PAUSED_BY_HAND = "An admin paused it."
router = APIRouter(tags=["posts"])


async def _editor(posts: Injected[Posts], characters: Injected[CharacterEditor]) -> ScheduleEditor:
    return ScheduleEditor(posts, characters)


Editor = Annotated[ScheduleEditor, Depends(_editor)]


class PostSchedule(BaseModel):
    id: str
    character: str
    to: str
    to_name: str | None = Field(description=NAME)
    when: str = Field(description="Its timing and zone, in words.")
    timing: str = Field(description="The same without the zone, as the field `when` takes it.")
    timezone: str
    mode: PostMode
    form: PostForm
    about: list[str] = Field(description="If it is in no file, only `admin` sees its topics.")
    recap: bool
    source: Literal["file", "chat", "api"]
    made_in_chat: bool = Field(description="Or through this API: it is in no character's file.")
    paused: bool
    reason: str = Field(description="Why it is paused, if it is.")
    character_paused: bool
    has_account: bool = Field(description="Whether a bot on its platform has the character.")
    next_at: datetime | None = Field(description="Its next slot. Null while it would be skipped.")

    @classmethod
    async def of(
        cls, entry: CharacterSchedule, posts: Posts, caller: Caller, names: VisibleNames
    ) -> Self:
        schedules, destinations = posts.schedules, posts.steps.destinations
        schedule, reason = schedules.zoned(entry).schedule, await schedules.paused(entry)
        character_paused = await destinations.pauses.has(entry.character)
        zone = zone_in_words(schedule.timezone)
        return cls(
            id=entry.id,
            character=entry.character,
            to=str(schedule.to),
            to_name=await names.of_group(caller, str(schedule.to)),
            when=schedule.in_words(),
            timing=schedule.in_words().removesuffix(f" ({zone})").replace("`", ""),
            timezone=zone,
            mode=schedule.mode,
            form=schedule.form,
            about=list(schedule.about) if caller.may(Scope.ADMIN) or not entry.account else [],
            recap=is_a_recap(schedule),
            source="api" if entry.account == API else "chat" if entry.account else "file",
            made_in_chat=bool(entry.account),
            paused=bool(reason),
            reason=reason,
            character_paused=character_paused,
            has_account=await destinations.account_of(entry) is not None,
            next_at=None if reason or character_paused else schedules.next_due(entry),
        )


class SchedulePreview(PostSchedule):
    slots: list[datetime] = Field(description="The next five, in the schedule's zone.")


class SamplePost(BaseModel):
    text: str
    caption: str
    picture: str | None = Field(description="A meme, as a `data:` URL.")


@router.get("/v1/posts/schedules")
async def list_schedules(
    posts: Injected[Posts], names: InjectedNames, caller: Reader, paging: Paged
) -> Page[PostSchedule]:
    """Lists the schedules.

    Each has its next slot, and a `source` of `file`, `chat` or `api`.
    """
    coming = await posts.schedules.coming()
    entries, next_ = paging.of([entry for entry in coming if caller.sees(entry.character)])
    return Page(data=[await PostSchedule.of(e, posts, caller, names) for e in entries], next=next_)


@router.post("/v1/posts/schedules", status_code=201)
async def add_schedule(
    editor: Editor, names: InjectedNames, caller: Admin, body: NewSchedule
) -> PostSchedule:
    """Adds a schedule.

    `when` takes the words of `/schedule`, such as `daily 09:00`, or `cron` followed by a cron line.
    A character may have 50 that were made here. A room's moderators cannot change them.
    """
    entry = editor.proposed(caller, body.character, body)
    await caller.audit("schedule.create", subject_of(entry))
    await editor.save(entry)
    return await PostSchedule.of(entry, editor.posts, caller, names)


@router.patch("/v1/posts/schedules/{id}")
async def edit_schedule(
    editor: Editor, names: InjectedNames, caller: Admin, id: str, body: ScheduleFields
) -> PostSchedule:
    """Changes a schedule.

    What is left out stays. One from a character's file is changed in that file. Another time, zone
    or room gives it a new `id`.
    """
    old = await editor.named(caller, id)
    entry = editor.proposed(caller, old.character, body, old)
    await caller.audit("schedule.edit", subject_of(entry))
    await editor.save(entry, old)
    return await PostSchedule.of(entry, editor.posts, caller, names)


@router.delete("/v1/posts/schedules/{id}", status_code=204)
async def remove_schedule(editor: Editor, caller: Admin, id: str) -> None:
    """Removes a schedule.

    One from a character's file is removed from that file. Its drafts stay.
    """
    entry = await editor.named(caller, id)
    await caller.audit("schedule.delete", subject_of(entry))
    await editor.remove(entry)


@router.post("/v1/posts/schedules/{id}/now")
async def post_now(editor: Editor, names: InjectedNames, caller: Admin, id: str) -> PostSlot:
    """Makes an extra post at once.

    The schedule's mode holds. It waits up to ten seconds and gives the post as it then is, so read
    its `state`.
    """
    posts, entry = editor.posts, await editor.named(caller, id)
    await caller.audit("post.create", subject_of(entry))
    post = await posts.watched(await posts.extra(entry), WATCHED_SECONDS)
    return await PostSlot.of(post, caller, names)


@router.post("/v1/posts/schedules/{id}/pause")
async def pause_schedule(
    editor: Editor, names: InjectedNames, caller: Admin, id: str
) -> PostSchedule:
    """Pauses a schedule.

    Its slots are skipped until it is resumed.
    """
    entry = await editor.named(caller, id)
    await caller.audit("schedule.pause", subject_of(entry))
    await editor.pause(entry, PAUSED_BY_HAND)
    return await PostSchedule.of(entry, editor.posts, caller, names)


@router.post("/v1/posts/schedules/{id}/resume")
async def resume_schedule(
    editor: Editor, names: InjectedNames, caller: Admin, id: str
) -> PostSchedule:
    """Resumes a paused schedule.

    It may have been paused by hand, or because its room had gone.
    """
    entry = await editor.named(caller, id)
    await caller.audit("schedule.resume", subject_of(entry))
    await editor.posts.schedules.resume(entry)
    return await PostSchedule.of(entry, editor.posts, caller, names)


@router.post("/v1/posts/preview")
async def preview_schedule(
    clock: Injected[Clock], editor: Editor, names: InjectedNames, caller: Admin, body: ScheduleTrial
) -> SchedulePreview:
    """Gives an unsaved schedule's next five times.

    It takes the fields of a new schedule, or `schedule` and changes to that one.
    """
    entry = await _tried(editor, caller, body)
    slots = islice(editor.posts.schedules.timetable(entry).after(clock.now()), PREVIEWED_SLOTS)
    schedule = await PostSchedule.of(entry, editor.posts, caller, names)
    due = await asyncio.to_thread(lambda: [slot.due for slot in slots])
    return SchedulePreview(**dict(schedule), slots=due)


@router.post("/v1/posts/sample")
async def sample_post(
    clock: Injected[Clock], editor: Editor, caller: Admin, body: ScheduleTrial
) -> SamplePost:
    """Writes a sample post without sending it.

    It takes the same fields as a preview. The post is not kept, but the model is paid for it.
    """
    entry, now = await _tried(editor, caller, body), clock.now()
    if is_a_recap(entry.schedule):
        message = "A recap has no sample: it is written as it is sent, from what the room has said."
        raise ApiError(400, "no_sample", message)
    await caller.audit("post.sample", entry.character)
    post = replace(Post.of(entry, now, now, now), version=clock.tick())
    try:
        written, _ = await editor.posts.steps.composer.attempt(post, None)
    except CapReached as cap:
        raise out_of_budget(clock, cap.refusal) from None
    words, picture = written.words, written.words.picture
    url = data_url(picture.data, picture.media_type) if picture else None
    return SamplePost(text=words.text, caption=words.note, picture=url)


async def _tried(editor: ScheduleEditor, caller: Caller, body: ScheduleTrial) -> CharacterSchedule:
    old = await editor.named(caller, body.schedule) if body.schedule else None
    return editor.proposed(caller, old.character if old else body.character, body, old)
