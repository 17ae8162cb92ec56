"""Talking to a character or to the room."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Container
from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Response, WebSocket
from pydantic import BaseModel, Field, StringConstraints

from memekin.api.auth.access import Talker
from memekin.api.auth.keys import Caller, Scope
from memekin.api.chat.openai_format import file_in
from memekin.api.chat.talks import ApiChats, Talk, may_be_retried, pieces_of, waiting_in
from memekin.api.dependencies import Injected, Page, Paged
from memekin.api.errors import PLAIN_NAME, ApiError, StrictBody, bad_request
from memekin.api.memory.user_fields import CharacterId, User
from memekin.api.serving.middleware import refusal_of
from memekin.api.serving.sockets import JsonSocket, opened
from memekin.characters import Cast
from memekin.core.alerts import News
from memekin.core.errors import MemekinError
from memekin.core.messages import Attachment
from memekin.core.tasks import together
from memekin.core.text import LONGEST_MESSAGE, in_base64
from memekin.memory.turns import TURNS, StoredTurn, character_id, is_an_outcome
from memekin.runtime.chat import ChatNews, ChatResult, Stored
from memekin.runtime.commands.command import parse_command
from memekin.runtime.commands.meeting import greeting_of
from memekin.runtime.direct_platform import Typing
from memekin.runtime.records.events import ChatOptions
from memekin.runtime.records.traces import Outcome, Trace, trace_with, traces_behind
from memekin.runtime.turn.perceive import MOST_PICTURES
from memekin.store import Store

MessageId = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$", max_length=64)]
RoomName = Annotated[str, StringConstraints(pattern=PLAIN_NAME, max_length=100)]
router = APIRouter(tags=["chat"])


class Conversation(StrictBody):
    character: str | None = Field(
        None, max_length=200, description="For a DM with it. Without one, all may answer."
    )
    user: User = None
    room: RoomName | None = Field(
        None, description="A room that this key's users share. Without one, each has their own."
    )

    def talk(self, cast: Cast, talks: ApiChats, caller: Caller) -> Talk:
        if self.character is not None and self.room is not None:
            message = "A DM has no room. Give `character` or `room`, and call on one by its name."
            raise bad_request(message, "room")
        partner = None if self.character is None else caller.character(cast, self.character)
        return talks.talk(caller, partner, self.user, self.room)


class ChatRequest(Conversation):
    text: str = Field("", max_length=LONGEST_MESSAGE, description="Blank only beside a file.")
    pictures: list[str] = Field([], max_length=MOST_PICTURES, description="As `data:` URLs.")
    voice: str | None = Field(None, description="A voice note, as a `data:` URL.")
    voice_is_own: bool = Field(True, description="If false, no fact about the user is taken.")

    async def options(self, id: str = "") -> ChatOptions:
        has_files = bool(self.pictures) or self.voice is not None
        if not (has_files or self.text.strip()):
            raise bad_request("`text`: It is blank. Give some words, or a file.", "text")
        if has_files and parse_command(self.text):
            raise bad_request("A command takes no picture or voice note. Send it alone.", "text")
        return ChatOptions(
            id=id,
            pictures=tuple([await _file_in(url, "pictures") for url in self.pictures]),
            voice=None if self.voice is None else await _file_in(self.voice, "voice"),
            voice_is_own=self.voice_is_own,
        )


class NewMessage(ChatRequest):
    id: MessageId | None = Field(
        None, description="Your own. Sent again with it, a message is kept and answered once."
    )


class Receipt(BaseModel):
    id: str
    waiting: bool = Field(description="False if this `id` has had its answer already.")


class ChatRequestFrame(ChatRequest):
    type: Literal["message"] = "message"


class ChatFile(BaseModel):
    name: str
    media_type: str
    data: str = Field(description="In base64.")

    @classmethod
    def of(cls, file: Attachment, **more: str) -> Self:
        return cls(name=file.name, media_type=file.media_type, data=in_base64(file.data), **more)


class Picture(ChatFile):
    description: str


class ChatReply(BaseModel):
    character: str | None = Field(description="Null for Memekin's own answer to a command.")
    text: str = Field(description="Empty for a silence, or for a picture alone.")
    picture: Picture | None
    voice: ChatFile | None = Field(description="The reply to a voice note, spoken.")
    file: ChatFile | None = Field(description="A command's file, on `/v1/chat/watch`.")
    heard: str | None = Field(description="The message, with its files put into words.")
    reaction: str | None = Field(description="An emoji that it put on the message.")
    notice: str | None = Field(description="Reminders, and the line that says that it remembers.")
    outcome: Outcome
    reason: str
    trace: str = Field(description="The `id` for `/v1/traces/{id}`.")

    @classmethod
    def of(cls, said: ChatResult) -> Self:
        reply, file = said.reply, said.reply.picture
        is_a_picture = file and file.media_type.startswith("image/")
        return cls(
            character=said.decision.character,
            text="" if reply.text == said.note else reply.text,
            picture=Picture.of(file, description=said.note) if file and is_a_picture else None,
            voice=ChatFile.of(said.voice) if said.voice else None,
            file=ChatFile.of(file) if file and not is_a_picture else None,
            heard=said.heard or None,
            reaction=said.reaction or None,
            notice=reply.notice or None,
            outcome=said.decision.outcome,
            reason=reply.reason,
            trace=said.trace,
        )


class ChatAnswer(ChatReply):
    banter: list[ChatReply] = Field(description="What the other characters said to that.")


class WaitingLine(BaseModel):
    id: str
    text: str


class ChatLine(BaseModel):
    id: str
    at: datetime
    character: str | None = Field(description="Null for a user's message.")
    speaker: str
    text: str
    trace: str | None = Field(description="Null once it has expired.")
    silence: str | None = Field(description="Why a user's message got no reply.")
    may_retry: bool = Field(description="Sent again with its `id`, it may get one.")
    picture: str | None = Field(description="The path of a reply's picture, while that is held.")

    @classmethod
    def of(
        cls, turn: StoredTurn, trace: Trace | None, talk: Talk, pictures: Container[str]
    ) -> Self:
        is_unanswered = trace and trace.decision.outcome in (Outcome.SILENT, Outcome.FAILED)
        id_ = talk.id_of(turn.id)
        has_its_own_id = id_ != turn.id and not turn.by_bot
        return cls(
            id=id_,
            at=turn.at,
            character=turn.speaker_id.removeprefix(character_id("")) if turn.by_bot else None,
            speaker=turn.speaker,
            text=turn.text,
            trace=trace.id if trace else None,
            silence=trace.decision.reason if trace and is_unanswered else None,
            may_retry=bool(trace and has_its_own_id and may_be_retried(trace.decision)),
            picture=f"/v1/chat/pictures/{trace.id}" if trace and turn.key in pictures else None,
        )


class ChatHistory(Page[ChatLine]):
    greeting: str | None = Field(description="How the character opens a DM.")
    waiting: list[str] = Field(description="The user's messages that are being answered now.")
    unanswered: list[WaitingLine] = Field(description="The same, with their ids.")


@router.post("/v1/chat")
async def chat(
    body: ChatRequest, cast: Injected[Cast], talks: Injected[ApiChats], caller: Talker
) -> ChatAnswer:
    """Sends a message and waits for the reply.

    With `character`, the conversation is the user's DM with it. With `room`, it is shared by all of
    the key's users who give that name. With neither, it is the user's own room with the whole cast.
    In a room, the character who is called by name answers, and goes on until another is called.

    A key's users and rooms are its own, and are never members on a platform. They have a member's
    limits and commands, but for `/retry` and `/link`, and all of them together have one room's
    share of the caps. A request with no `user` is a stranger's, whose words are kept for six hours
    and never recalled, unless the key is personal.

    Show `notice` to the user: nothing is sent unasked, so reminders that are due come in it.
    Pictures and sound are not stored, only their description and transcript. The body may have 1
    MiB.

    A limit, a cap or too many waiting messages give 429 with `Retry-After`, and a failed model
    gives 502. The message is stored first, so it is answered and remembered even if you disconnect
    or Memekin restarts. One that got 503 is not kept.
    """
    first, *banter = [
        ChatReply.of(news)
        async for news in _news(cast, talks, caller, body)
        if isinstance(news, ChatResult)
    ]
    return ChatAnswer(**dict(first), banter=banter)


@router.post("/v1/chat/messages", status_code=202)
async def send_message(
    body: NewMessage,
    cast: Injected[Cast],
    store: Injected[Store],
    talks: Injected[ApiChats],
    caller: Talker,
) -> Receipt:
    """Sends a message without waiting for the reply.

    It takes the body of `POST /v1/chat`, of up to 20 MiB, and answers 202 once the message is
    stored. The reply is told on `/v1/chat/watch`, and is in the conversation's history. It needs a
    `user` or a personal key, since a stranger could not find the reply.

    Give your own `id`, and it is safe to send a message again. One that waits is not added twice.
    One that was answered gets `"waiting": false`, if it is among the conversation's last 100. One
    that met a model's failure, a limit or a paused character is tried again.
    """
    talk, id_ = _lasting(body, cast, talks, caller), body.id or secrets.token_hex(12)
    options = await body.options(talk.turn_id(id_))
    return Receipt(id=id_, waiting=await talks.accept(talk, body.text, options, store))


@router.websocket("/v1/chat/watch")
async def watch_chat(
    socket: WebSocket,
    cast: Injected[Cast],
    talks: Injected[ApiChats],
    character: CharacterId | None = None,
    user: User = None,
    room: RoomName | None = None,
) -> None:
    """Reports what becomes of one user's messages.

    It takes the query of `/v1/chat/history`, and needs the scope `chat`. Nothing is replayed, so
    read the history after the frame `ready`. In a cluster, it tells only of the messages that the
    same process took.

    The frames `stored`, `typing`, `reply`, and `end` or `error` each have the message's `id`. A
    limit is a `reply` with its reason. `erased` means that the user gave `/forget` or `/correct`,
    so read the history again.
    """
    async with opened(socket, Scope.CHAT) as client:
        which = Conversation(character=character, user=user, room=room)
        talk = _lasting(which, cast, talks, client.caller)
        with talks.feed_of(talk.person.id).watched() as unread:
            await client.send({"type": "ready"})
            await together(_pass_on(unread, talk, client), client.wait_closed())


@router.websocket("/v1/chat/stream")
async def stream_chat(socket: WebSocket, cast: Injected[Cast], talks: Injected[ApiChats]) -> None:
    """Takes messages, and answers each in pieces.

    A message is the body of `POST /v1/chat`. It needs the scope `chat`.

    The frames are `typing`, several of `piece` with `text` to append, and `reply` with the whole.
    In banter, `typing` follows again. The last is `end` or `error`, and the socket stays open. A
    reply is screened whole, so its first piece comes no sooner than `POST /v1/chat` would answer.
    """
    async with opened(socket, Scope.CHAT) as client:
        while True:
            request = await client.receive(ChatRequestFrame)
            try:
                async for news in _news(cast, talks, client.caller, request):
                    await _tell(client, news)
            except MemekinError as error:
                await client.refuse(error)
            else:
                await client.send({"type": "end"})


@router.get("/v1/chat/history")
async def get_chat_history(
    cast: Injected[Cast],
    store: Injected[Store],
    talks: Injected[ApiChats],
    caller: Talker,
    paging: Paged,
    character: CharacterId | None = None,
    user: User = None,
    room: RoomName | None = None,
) -> ChatHistory:
    """Gives one of this key's conversations, newest line first.

    History is read from memory. It lacks what was forgotten, commands, and whatever a user says
    after `/optout`. A picture appears as its description, and a voice note as its transcript.
    """
    talk = Conversation(character=character, user=user, room=room).talk(cast, talks, caller)
    waiting = await waiting_in(talk, store)  # first, or one that is answered meanwhile is missed
    turns, cursor = await paging.newest(
        store, TURNS, ("room", talk.room.id), wanted=lambda turn: not is_an_outcome(turn)
    )
    traces = await traces_behind(store, turns)
    partner = cast.get(talk.cast[0]) if character else None
    return ChatHistory(
        data=[ChatLine.of(turn, traces.get(turn.key), talk, talks.pictures) for turn in turns],
        next=cursor,
        greeting=(greeting_of(partner, talk.person) or None) if partner else None,
        waiting=[event.message.text for event in waiting],
        unanswered=[WaitingLine(id=talk.id_of(e.turn_id), text=e.message.text) for e in waiting],
    )


@router.get(
    "/v1/chat/pictures/{id}", response_class=Response, responses={200: {"content": {"image/*": {}}}}
)
async def get_chat_picture(
    id: str, store: Injected[Store], talks: Injected[ApiChats], caller: Talker
) -> Response:
    """Gives the picture of a reply.

    The `id` is the reply's trace. A meme that answered `POST /v1/chat/messages` is held in this
    process for up to six hours, or until its line is erased.
    """
    trace = await trace_with(store, id)
    keys = trace.decision.turns[-1:] if trace and talks.is_own(caller, trace) else ()
    for key in await store.present(TURNS, keys):  # or it has been erased
        if picture := talks.pictures.get(key):
            return Response(picture.data, media_type=picture.media_type)
    raise ApiError(404, "not_found", "That picture is no longer held. Ask for a new one.")


async def _file_in(url: str, field: str) -> bytes:
    if data := await asyncio.to_thread(file_in, url):
        return data
    message = "A file is empty, or is not a data: URL in base64. Nothing is fetched for you."
    raise bad_request(message, field)


def _lasting(which: Conversation, cast: Cast, talks: ApiChats, caller: Caller) -> Talk:
    """A stranger's next request could not find the reply."""
    talk = which.talk(cast, talks, caller)
    if not talk.is_remembered:
        caller.require_memory(which.user)
    return talk


async def _news(
    cast: Cast, talks: ApiChats, caller: Caller, request: ChatRequest
) -> AsyncIterator[Typing | ChatResult]:
    talk, options = request.talk(cast, talks, caller), await request.options()
    if is_a_dm := request.character is not None:
        yield Typing(talk.cast[0])
    async for news in talks.ask(talk, request.text, options):
        if isinstance(news, ChatResult) or (isinstance(news, Typing) and not is_a_dm):
            yield news


async def _tell(client: JsonSocket, news: Typing | ChatResult) -> None:
    if isinstance(news, Typing):
        return await client.send({"type": "typing", "character": news.character})
    reply = ChatReply.of(news)
    for piece in pieces_of(reply.text):
        await client.send({"type": "piece", "character": reply.character, "text": piece})
    return await client.send({"type": "reply", **dict(reply)})


async def _pass_on(unread: asyncio.Queue[News], talk: Talk, client: JsonSocket) -> None:
    while True:
        told = await unread.get()
        await client.recheck()
        if told["type"] == "erased":  # in whichever of the user's conversations
            await client.send({"type": "erased"})
        elif talk.has(told["event"]):
            await client.send(_frame_of(told) | {"id": talk.id_of(told["event"].turn_id)})


def _frame_of(told: News) -> News:
    news: ChatNews | None = told.get("news")
    match news:
        case Stored():
            return {"type": "stored", "text": told["event"].message.text}
        case Typing(character):
            return {"type": "typing", "character": character}
        case ChatResult():
            may_retry = may_be_retried(news.decision)
            return {"type": "reply", **dict(ChatReply.of(news)), "may_retry": may_retry}
    return {"type": told["type"], **(refusal_of(told["error"]).body if "error" in told else {})}
