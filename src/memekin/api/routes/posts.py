"""The calendar of posts, and their approval."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Path, Query, Response
from pydantic import AwareDatetime, BaseModel, Field

from memekin.api.auth.access import Admin, Reader
from memekin.api.auth.keys import Caller, Scope
from memekin.api.dependencies import Injected, Page, Paged
from memekin.api.errors import ApiError, StrictBody, not_found
from memekin.api.lookup.visible_names import NAME, InjectedNames, VisibleNames
from memekin.characters import Cast
from memekin.core.clock import Clock, microseconds
from memekin.core.text import LONGEST_MESSAGE, plain_name, well_formed
from memekin.runtime.posts.commands import NoSuchDraft
from memekin.runtime.posts.post_log import CharacterSchedule, Post, PostState
from memekin.runtime.posts.posts import Posts
from memekin.runtime.posts.schedules import PostCalendar, SlotRange, position_of
from memekin.schedule.schedules import PostMode

WATCHED_SECONDS = 10
WEEK = timedelta(days=7)
EARLIEST, LATEST = datetime(2000, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
router = APIRouter(tags=["posts"])
Handle = Annotated[str, Path(description="The `handle` of a draft.")]
_HANDLE = re.compile(r"([0-9a-f]{12})-[0-9]{1,9}")


class PostSlot(BaseModel):
    id: str
    character: str
    schedule: str
    to: str
    to_name: str | None = Field(description=NAME)
    mode: PostMode
    at: datetime = Field(description="The time of its slot, without the jitter.")
    sent_at: datetime | None = Field(description="For one that was posted: when it went out.")
    state: PostState | Literal["coming"]
    reason: str = Field(description="Why it is in that state, or why a coming one may be skipped.")
    text: str
    caption: str = Field(description="What its picture shows, if it has or had one.")
    handle: str | None = Field(description="For a draft: the name of this wording of it.")
    picture: str | None = Field(description="For a draft: the path of its picture.")
    expires: datetime | None = Field(description="For a draft: when it is too old to send.")

    @classmethod
    async def of(cls, post: Post, caller: Caller, names: VisibleNames) -> Self:
        entry, is_draft = post.entry, post.state is PostState.DRAFT
        names_a_member = post.state is PostState.REJECTED and not caller.may(Scope.ADMIN)
        picture = f"/v1/posts/drafts/{post.handle}/picture"
        return cls(
            id=post.id,
            character=entry.character,
            schedule=entry.id,
            to=str(entry.schedule.to),
            to_name=await names.of_group(caller, str(entry.schedule.to)),
            mode=entry.schedule.mode,
            at=post.at,
            sent_at=post.went_out,
            state=post.state,
            reason="It was turned down." if names_a_member else post.reason,
            text=post.words.text,
            caption=post.words.note,
            handle=post.handle if is_draft else None,
            picture=picture if is_draft and post.words.picture else None,
            expires=post.deadline if is_draft else None,
        )

    def coming(self, reason: str) -> Self:
        return self.model_copy(update={"state": "coming", "reason": reason})


class DraftEdit(StrictBody):
    text: str = Field(
        min_length=1,
        max_length=LONGEST_MESSAGE,
        description="The new text. For a meme, its new caption, as `top | bottom`.",
    )


@router.get("/v1/posts")
async def list_posts(
    cast: Injected[Cast],
    clock: Injected[Clock],
    posts: Injected[Posts],
    names: InjectedNames,
    caller: Reader,
    paging: Paged,
    since: Annotated[AwareDatetime | None, Query(description="Default: a week ago.")] = None,
    until: Annotated[AwareDatetime | None, Query(description="Default: two weeks later.")] = None,
    character: Annotated[str | None, Query(max_length=200)] = None,
) -> Page[PostSlot]:
    """Lists past and coming posts in order of time.

    Past slots are kept for 90 days, and those to come have the state `coming`. `at` is a post's
    slot, and `sent_at` is when it went out.
    """
    since = _bounded(since or clock.now() - WEEK)
    until = _bounded(until or since + 2 * WEEK)
    after = min(max((microseconds(since), ""), paging.place or (0, "")), (microseconds(until), ""))
    only = [caller.character(cast, character).id] if character else caller.characters
    stretch = SlotRange(after, until, paging.limit + 1, only)
    found = await PostCalendar(posts.post_log, posts.schedules).within(stretch)
    entries = {post.entry for post, on_record in found if not on_record}
    pauses = {entry: await posts.steps.destinations.why_paused(entry) for entry in entries}
    slots = []
    for post, on_record in found[: paging.limit]:
        slot = await PostSlot.of(post, caller, names)
        slots.append(slot if on_record else slot.coming(pauses[post.entry]))
    has_more = len(found) > paging.limit
    return Page(data=slots, next="{}.{}".format(*position_of(found[-2][0])) if has_more else None)


@router.get("/v1/posts/drafts")
async def list_drafts(
    posts: Injected[Posts], names: InjectedNames, caller: Reader, paging: Paged
) -> Page[PostSlot]:
    """Lists the drafts that wait for approval.

    The oldest come first. A `handle` names one wording, and gets 409 `draft_changed` once the draft
    has been reworded or settled.
    """
    open_ = await posts.post_log.open()
    drafts = [p for p in open_ if p.state is PostState.DRAFT and caller.sees(p.entry.character)]
    drafts, next_ = paging.of(sorted(drafts, key=position_of))
    return Page(data=[await PostSlot.of(draft, caller, names) for draft in drafts], next=next_)


@router.get(
    "/v1/posts/drafts/{handle}/picture",
    response_class=Response,
    responses={200: {"content": {"image/*": {}}}},
)
async def get_draft_picture(posts: Injected[Posts], caller: Reader, handle: Handle) -> Response:
    """Gives a draft's meme."""
    async with _draft(posts, caller, handle) as draft:
        if (picture := draft.words.picture) is None:
            raise ApiError(404, "not_found", "That draft has no picture.")
    return Response(picture.data, media_type=picture.media_type)


@router.put("/v1/posts/drafts/{handle}")
async def edit_draft(
    posts: Injected[Posts], names: InjectedNames, caller: Admin, handle: Handle, body: DraftEdit
) -> PostSlot:
    """Rewords a draft.

    `text` is the new text, or a meme's caption. The draft gets a new `handle`, and the staff room
    is shown it.
    """
    async with _draft(posts, caller, handle) as draft:
        await caller.audit("post.edit", subject_of(draft.entry))
        edited = await posts.drafts.edit(draft, well_formed(body.text), tell=True)
    return await PostSlot.of(edited, caller, names)


@router.post("/v1/posts/drafts/{handle}/approve")
async def approve_draft(
    posts: Injected[Posts], names: InjectedNames, caller: Admin, handle: Handle
) -> PostSlot:
    """Sends a draft.

    It waits up to ten seconds and gives the post as it then is, so read its `state`. A draft that
    has changed gets 409.
    """
    async with _draft(posts, caller, handle) as draft:
        await caller.audit("post.approve", subject_of(draft.entry))
        ready = await posts.drafts.release(draft)
    posts.drafts.wake()
    return await PostSlot.of(await posts.watched(ready, WATCHED_SECONDS), caller, names)


@router.post("/v1/posts/drafts/{handle}/redo", status_code=202)
async def redo_draft(
    posts: Injected[Posts], names: InjectedNames, caller: Admin, handle: Handle
) -> PostSlot:
    """Has the model write a draft again.

    It waits up to ten seconds. If the model cannot write another, the draft stays.
    """
    async with _draft(posts, caller, handle) as draft:
        await caller.audit("post.redo", subject_of(draft.entry))
        due = await posts.drafts.redo(draft)
    return await PostSlot.of(await posts.watched(due, WATCHED_SECONDS), caller, names)


@router.post("/v1/posts/drafts/{handle}/reject")
async def reject_draft(
    posts: Injected[Posts], names: InjectedNames, caller: Admin, handle: Handle
) -> PostSlot:
    """Drops a draft."""
    who = "The owner" if caller.owner else f"The key {plain_name(caller.name)}"
    async with _draft(posts, caller, handle) as draft:
        await caller.audit("post.reject", subject_of(draft.entry))
        return await PostSlot.of(await posts.drafts.reject(draft, who), caller, names)


def subject_of(entry: CharacterSchedule) -> str:
    """For the audit log, which shows the room by name."""
    return f"{entry.character} {entry.schedule.to} {entry.schedule.in_words()}"


@asynccontextmanager
async def _draft(posts: Posts, caller: Caller, handle: str) -> AsyncIterator[Post]:
    """Somebody else may reword or settle it before the act, or during it."""
    match = _HANDLE.fullmatch(handle)
    post = await posts.post_log.get(match[1]) if match else None
    if post is None or not caller.sees(post.entry.character):
        raise not_found("draft", "/v1/posts/drafts")
    try:
        yield await posts.drafts.named(handle)
    except NoSuchDraft as error:
        # What became of it may name a moderator.
        reason = str(error) if caller.may(Scope.ADMIN) else "That wording is no draft now."
        raise ApiError(409, "draft_changed", reason) from None


def _bounded(moment: datetime) -> datetime:
    return min(max(moment, EARLIEST), LATEST)
