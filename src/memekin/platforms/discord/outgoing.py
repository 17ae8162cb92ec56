"""Sending a part in the best way that its room allows, finding it again, and taking it back."""

import base64
import contextlib
import logging
from dataclasses import replace
from datetime import datetime, timedelta

import discord

from memekin.core.errors import PlatformError, RetryLater, SendRefused, SendUncertain
from memekin.core.messages import POLL_LASTS, Part, Persona, Poll, Room, VoiceNote
from memekin.platforms.common import AccountCast, picture_in, without_picture
from memekin.platforms.discord.client import ORIGINAL, DiscordClient, Json, OutgoingMessage
from memekin.platforms.discord.commands import EPHEMERAL, rows_of
from memekin.platforms.discord.errors import ChannelGone, ErrorCode, RequestRefused
from memekin.platforms.discord.ids import RoomAddress, WebhookKey, namespaced, snowflake
from memekin.platforms.discord.rooms import DiscordRooms, FetchedChannelCache
from memekin.platforms.discord.text import (
    HEADING_CHARACTERS,
    MAX_CHARACTERS,
    webhook_name,
    with_addressee,
    with_emoji,
    with_speaker,
    without_addressee,
    without_tags,
)
from memekin.platforms.discord.webhooks import AvatarUploads, ChannelWebhooks

VOICE_MESSAGE = 1 << 13
PAGE = 100
MOST_PAGES = 10
MARGIN = timedelta(minutes=1)
"""Discord's servers may differ on the time."""
MESSAGES = "/channels/{channel_id}/messages"
MESSAGE = MESSAGES + "/{message_id}"
_REACTION = "/channels/{channel_id}/messages/{message_id}/reactions/{emoji_name}/@me"
_LOADING = 1 << 7
_PLACEHOLDER = "…"

log = logging.getLogger(__name__)


class DiscordSender:
    def __init__(
        self,
        client: DiscordClient,
        rooms: DiscordRooms,
        channels: FetchedChannelCache,
        webhooks: ChannelWebhooks,
        avatars: AvatarUploads,
        account_cast: AccountCast,
    ) -> None:
        self._client = client
        self._rooms = rooms
        self._channels = channels
        self._webhooks = webhooks
        self._avatars = avatars
        self._account_cast = account_cast

    @property
    def text_limit(self) -> int:
        return _text_limit(is_headed=self._account_cast.is_shared)

    async def send(self, part: Part) -> str:
        await self._client.open()
        granted = await self._granted(part)
        if part.reaction:
            await self._react(part, granted)
            return ""
        if part.voice:
            return await self._speak(replace(part, file=part.voice.file), part.voice, granted)
        if part.poll:
            return await self._ask(part, part.poll, granted)
        if (picture := picture_in(part)) is None:
            return await self._deliver(part, granted)
        # A command's answer does not go by the bot's permissions.
        if granted.attach_files or (part.answers and part.answers.from_a_menu):
            try:
                return await self._deliver(replace(part, file=picture), granted)
            except ChannelGone:
                raise
            except RequestRefused as error:
                log.info("A picture was left out in %s. %s", part.room.id, error)
        return await self._deliver(without_picture(part), granted)

    async def _granted(self, part: Part) -> discord.Permissions:
        """A webhook ignores the bot's permissions. In doubt, Discord is left to refuse."""
        granted = self._rooms.granted(part.room)
        is_named = self._account_cast.named_in(part) is not None
        is_a_named_post = is_named and part.answers is None
        if not self._client.has_listened and _goes_by_permissions(part):
            granted = await self._channels.granted(
                part.room, matters=is_named or bool(part.reaction), afresh=is_a_named_post
            )
        elif granted is None and is_a_named_post:
            granted = await self._rooms.ask_granted(part.room)
        return discord.Permissions.all() if granted is None else granted

    async def _speak(self, part: Part, voice: VoiceNote, granted: discord.Permissions) -> str:
        """A voice message has no text and no webhook, so one that needs a name is a plain file."""
        if not granted.attach_files:
            raise SendRefused("The bot may not send a voice note there without Attach Files")
        is_named = part.room.community and self._account_cast.named_in(part)
        if (granted.send_voice_messages and not is_named) or not part.room.community:
            waveform = base64.b64encode(bytes(voice.waveform)).decode()
            file = {"id": "0", "filename": voice.file.name, "duration_secs": voice.seconds}
            body = {"flags": VOICE_MESSAGE, "attachments": [file | {"waveform": waveform}]}
            with contextlib.suppress(RequestRefused):
                sent = await self._post(part, OutgoingMessage(body, voice.file))
                return namespaced(sent["id"])
        return await self._deliver(part, granted)

    async def _ask(self, part: Part, poll: Poll, granted: discord.Permissions) -> str:
        """Without the permission for a poll, it goes in its plain form."""
        if poll.as_buttons:
            return await self._deliver(replace(part, text=poll.question), granted)
        answers = [{"poll_media": {"text": option}} for option in poll.options]
        hours = POLL_LASTS // timedelta(hours=1)
        outgoing = _outgoing(part, "").adding(
            poll={"question": {"text": poll.question}, "answers": answers, "duration": hours}
        )
        try:
            sent = await self._post(part, outgoing)
        except ChannelGone:
            raise
        except RequestRefused as error:
            log.info("A poll is sent as text in %s. %s", part.room.id, error)
            return await self._deliver(part, granted)
        return namespaced(sent["id"])

    async def _react(self, part: Part, granted: discord.Permissions) -> None:
        if part.answers is None or not part.answers.ref.isdecimal():
            raise SendRefused("There is no message on Discord to react to")
        if not granted.send_messages:
            raise SendRefused("The bot may not speak there, so it does not react either")
        await self._client.call(
            "PUT",
            _REACTION,
            channel_id=RoomAddress.of(part.room).target,
            message_id=part.answers.ref,
            emoji_name=part.reaction,
        )

    async def _deliver(self, part: Part, granted: discord.Permissions) -> str:
        persona = self._account_cast.named_in(part)
        tags, limit = self._channels.emoji(part.room), _text_limit(is_headed=bool(persona))
        part = replace(part, text=with_emoji(part.text, tags, limit))
        labelled = with_speaker(persona.name, part.text) if persona else part.text
        message = None
        if part.answers and (hook := WebhookKey.in_ref(part.answers.ref)):
            outgoing, discreet = _outgoing(part, labelled), part.answers.discreet
            message = await _answer_command(self._client, hook, outgoing, discreet=discreet)
        elif persona and part.room.community and granted.send_messages and granted.manage_webhooks:
            message = await self._as_character(part, persona)
        return namespaced((message or await self._as_bot(part, labelled))["id"])

    async def _as_character(self, part: Part, persona: Persona) -> Json | None:
        # Without the intent, a reply to a webhook's message would reach the bot blank.
        if not self._client.reads_content:
            return None
        text = part.text
        if part.crowded and part.answers:
            text = with_addressee(part.answers.author.name, text)
        outgoing = _outgoing(part, text).adding(username=webhook_name(persona))
        if persona.picture and (avatar := await self._avatars.url(persona.picture)):
            outgoing = outgoing.adding(avatar_url=avatar)
        return await self._webhooks.post(part.room, outgoing)

    async def _as_bot(self, part: Part, text: str) -> Json:
        outgoing = _outgoing(part, text)
        if part.answers and part.answers.ref.isdecimal():
            reference = {"message_id": part.answers.ref, "fail_if_not_exists": False}
            try:
                return await self._post(part, outgoing.adding(message_reference=reference))
            except RequestRefused as error:
                if error.code != ErrorCode.REPLY_NEEDS_HISTORY:
                    raise
        return await self._post(part, outgoing)

    async def _post(self, part: Part, outgoing: OutgoingMessage) -> Json:
        outgoing = outgoing.adding(nonce=part.nonce, enforce_nonce=True)
        return await self._client.post(RoomAddress.of(part.room).target, outgoing)


def _goes_by_permissions(part: Part) -> bool:
    """A character's words or reaction, unless they follow up a command."""
    return bool(part.persona or part.reaction) and not (part.answers and part.answers.from_a_menu)


def _text_limit(*, is_headed: bool) -> int:
    return MAX_CHARACTERS - (HEADING_CHARACTERS if is_headed else 0)


def _outgoing(part: Part, text: str) -> OutgoingMessage:
    allowed: Json = {"parse": [], "replied_user": False}
    if part.pings:
        user = snowflake(part.pings)
        text, allowed["users"] = f"{text} <@{user}>", [str(user)]
    body = {"content": text, "allowed_mentions": allowed}
    outgoing = OutgoingMessage(body, part.file, once=part.answers is None)
    return outgoing.adding(components=rows_of(part.buttons)) if part.buttons else outgoing


async def _answer_command(
    client: DiscordClient, hook: WebhookKey, outgoing: OutgoingMessage, *, discreet: bool
) -> Json | None:
    """The first answer edits the deferral, and the rest follow up.

    Returns the message that was sent, or None for a public answer that is too late.
    """
    try:
        original = await _original(client, hook)
        if discreet and hook.is_public:
            return await _answer_aside(client, hook, outgoing, original)
        if _is_waiting(original):
            return await client.edit_original(hook, outgoing)
        return await client.execute(hook, outgoing.adding(flags=EPHEMERAL * discreet))
    except RequestRefused as error:
        if error.code not in (ErrorCode.UNKNOWN_WEBHOOK, ErrorCode.INVALID_WEBHOOK_TOKEN):
            raise
        if discreet:
            raise SendRefused("Discord no longer takes answers to this command") from None
        return None


async def _original(client: DiscordClient, hook: WebhookKey) -> Json | None:
    """None if it was deleted. Discord is asked, since another process may have answered."""
    try:
        original: Json = await client.call(
            "GET", ORIGINAL, webhook_id=hook.id, webhook_token=hook.token
        )
    except SendUncertain as error:  # nothing has been sent yet
        raise RetryLater(str(error)) from None
    except RequestRefused as error:
        if error.code != ErrorCode.UNKNOWN_MESSAGE:
            raise
        return None
    return original


def _is_waiting(original: Json | None) -> bool:
    return bool(original and original.get("flags", 0) & _LOADING)


async def _answer_aside(
    client: DiscordClient, hook: WebhookKey, outgoing: OutgoingMessage, original: Json | None
) -> Json:
    """A public deferral cannot become private, so it is filled and then deleted."""
    if _is_waiting(original):
        original = await client.edit_original(hook, OutgoingMessage({"content": _PLACEHOLDER}))
    message = await client.execute(hook, outgoing.adding(flags=EPHEMERAL))
    if original and original["content"] == _PLACEHOLDER:
        with contextlib.suppress(PlatformError):
            await client.call("DELETE", ORIGINAL, webhook_id=hook.id, webhook_token=hook.token)
    return message


class SentMessages:
    def __init__(
        self, client: DiscordClient, rooms: DiscordRooms, webhooks: ChannelWebhooks
    ) -> None:
        self._client = client
        self._rooms = rooms
        self._webhooks = webhooks

    async def find(self, part: Part, since: datetime) -> str | None:
        """History has no nonces, so this goes by the speaker and the words."""
        if part.reaction or (part.answers and WebhookKey.in_ref(part.answers.ref)):
            raise PlatformError("Discord's history does not show whether that arrived")
        # Without the permission, Discord answers as if the channel were empty.
        granted = await self._rooms.ask_granted(part.room)
        if granted is not None and not granted.read_message_history:
            raise PlatformError("The bot cannot look for it there without Read Message History")
        channel = RoomAddress.of(part.room).target
        after = max(discord.utils.time_snowflake(since - MARGIN), 0)
        for _ in range(MOST_PAGES):
            query = {"after": after, "limit": PAGE}
            page = await self._client.call("GET", MESSAGES, query=query, channel_id=channel)
            if found := next((each for each in page if self._shows(each, part)), None):
                return namespaced(found["id"])
            if len(page) < PAGE:
                return None
            after = max(int(each["id"]) for each in page)
        raise PlatformError(f"It is not among the {MOST_PAGES * PAGE:,} messages that followed")

    async def delete(self, room: Room, id_: str) -> None:
        address, message = RoomAddress.of(room), snowflake(id_)
        try:
            await self._client.call(
                "DELETE", MESSAGE, channel_id=address.target, message_id=message
            )
        except RequestRefused as error:
            if error.code in (ErrorCode.UNKNOWN_MESSAGE, ErrorCode.UNKNOWN_CHANNEL):
                return
            # Without Manage Messages, only the webhook may delete what it sent.
            is_barred = error.code == ErrorCode.MISSING_PERMISSIONS
            if not (is_barred and await self._webhooks.delete(address, message)):
                raise

    def _shows(self, message: Json, part: Part) -> bool:
        text, persona = message["content"], part.persona
        if message.get("webhook_id") is None:
            is_ours = int(message["author"]["id"]) == self._client.own_id
        else:
            is_ours = (
                persona is not None
                and message.get("application_id") == str(self._client.application_id)
                and _plain(message["author"]["username"]) == _plain(webhook_name(persona))
            )
            if is_ours and not self._client.reads_content:
                raise PlatformError("The bot cannot read it without the message-content intent")
            text = without_addressee(text)
        if not is_ours:
            return False
        if part.voice:
            return any(it["size"] == len(part.voice.file.data) for it in message["attachments"])
        if part.poll and (shown := message.get("poll")):
            return bool(shown["question"].get("text") == part.poll.question)
        if part.poll and part.poll.as_buttons:
            part = replace(part, text=part.poll.question)
        if part.file and not message["attachments"]:
            if picture_in(part) is None:
                return False
            part = without_picture(part)
        forms = [part.text, *([with_speaker(persona.name, part.text)] if persona else ())]
        return _plain(text) in map(_plain, forms)


def _plain(text: str) -> str:
    """Less what sending changes: emoji become tags, and Discord trims white space."""
    return "".join(without_tags(text).split())
