"""Discord's part of `memekin doctor --live`. It opens no gateway session."""

import asyncio
import contextlib
import tempfile
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import discord

from memekin.core.clock import Clock
from memekin.core.errors import PlatformError
from memekin.core.messages import REACTIONS, Part, Picture, VoiceNote
from memekin.core.platform import Platform
from memekin.platforms.common import ApiCall, is_picture
from memekin.platforms.discord.client import DiscordClient, Json
from memekin.platforms.discord.commands import COMMANDS
from memekin.platforms.discord.doctor import PERMISSION_LABELS
from memekin.platforms.discord.errors import CAUSES, ErrorCode, RequestRefused, bad_token
from memekin.platforms.discord.gateway import NO_CONTENT_REMEDY
from memekin.platforms.discord.ids import RoomAddress, namespaced, snowflake
from memekin.platforms.discord.outgoing import MESSAGE, MESSAGES, VOICE_MESSAGE
from memekin.platforms.discord.pictures import PictureSource
from memekin.platforms.discord.rooms import DiscordRooms
from memekin.platforms.discord.text import webhook_name
from memekin.platforms.discord.webhooks import EMOJIS, WEBHOOKS, AvatarUploads, emoji_name
from memekin.platforms.live.check import Arrived, FileKind, Made, Step
from memekin.platforms.live.pictures import look_alike, marked
from memekin.platforms.live.results import StepFailed, StepSkipped, expect
from memekin.platforms.live.steps import MARKDOWN, SharedSteps

AVATAR_WAITS = (0.0, 1.0, 2.0, 4.0)
"""In seconds. Discord fetches a new avatar only after it has answered."""
_SENDS = (f"POST {MESSAGES}", "POST /webhooks/{webhook_id}/{webhook_token}")
_NEEDS = {
    "Reply": ("read_message_history",),
    "Reaction": ("read_message_history", "add_reactions"),
    "Picture": ("attach_files",),
    "File": ("attach_files",),
    "Poll": ("send_polls",),
    "Voice note": ("attach_files", "send_voice_messages"),
    "Webhook": ("manage_webhooks",),
    "Avatar": ("read_message_history",),
    "Character's voice note": ("attach_files",),
    "Reading back": ("read_message_history",),
}
"""The permissions of each step, besides the one to speak."""


class DiscordLiveCheck(SharedSteps):
    def __init__(
        self,
        platform: Platform,
        client: DiscordClient,
        rooms: DiscordRooms,
        avatars: AvatarUploads,
        voice: VoiceNote | str,
        clock: Clock,
    ) -> None:
        super().__init__(platform, client.keep_calls(), voice, clock)
        self._client = client
        self._rooms = rooms
        self._avatars = avatars
        self._granted = discord.Permissions.all()
        self._began = clock.now()
        self._has_webhook = False
        self._emoji = ""
        """The name of the avatar's upload, once that has begun."""

    @property
    def _channel(self) -> int:
        return RoomAddress.of(self.room).target

    async def describe_room(self) -> str:
        if (granted := await self._rooms.ask_granted(self.room)) is not None:
            self._granted = granted
        self._began = self._client.time.now()
        kind = "thread" if self.room.is_a_thread else "channel" if self.room.community else "DM"
        intent = "on" if self._client.reads_content else "off"
        return f"A {kind}. The message-content intent is {intent}."

    def steps(self) -> Sequence[Step]:
        return (
            *super().steps(),
            Step("Avatar", self.avatar),
            Step("Character's voice note", self.characters_voice_note),
            Step("Repeated send", self.repeated_send),
            Step("Reading back", self.reading_back),
        )

    def naming(self) -> Step:
        return Step("Webhook", self.webhook)

    async def reaction(self) -> None:
        await super().reaction()
        shown = await self._fetch(self.first.number)
        expect(REACTIONS[0] in shown.reactions, "The message does not show it.")

    async def webhook(self) -> str:
        if not self.room.community:
            raise StepSkipped("A DM has no webhooks.")
        if not self.is_shared:
            raise StepSkipped("The bot has one character, who speaks under the bot's name.")
        arrived = await self.send(self.part("a name", persona=self.character))
        if not arrived.speaker:
            remedy = "" if self._client.reads_content else f"{NO_CONTENT_REMEDY}."
            raise StepFailed("The character spoke under the bot's name.", remedy)
        self._has_webhook = True
        is_named = arrived.speaker.split() == webhook_name(self.character).split()
        expect(is_named, "The message shows another name than the character's.")
        return "The message shows the character's name."

    async def avatar(self) -> str:
        self._need_webhook()
        png = await asyncio.to_thread(marked, self.platform.cast[0].picture)
        with tempfile.TemporaryDirectory() as folder:
            (picture := Path(folder, "avatar.png")).write_bytes(png)
            self._emoji = await asyncio.to_thread(emoji_name, picture)
            if (url := await self._avatars.url(picture, patient=True)) is None:
                raise StepFailed("The picture could not be uploaded as the application's emoji.")
            persona = replace(self.character, picture=picture)
            arrived = await self.send(self.part("an avatar", persona=persona))
        source = PictureSource(self._channel, arrived.number, "avatar", url)
        is_alike = look_alike(png, await self.platform.fetch(Picture(str(source))))
        expect(is_alike, "The upload that was downloaded again looks different.")
        for wait in AVATAR_WAITS:
            await self.clock.sleep(wait)
            if arrived.has_avatar or (await self._fetch(arrived.number)).has_avatar:
                return "The message shows one, and its upload looks the same."
        raise StepFailed("The message shows no avatar.")

    async def characters_voice_note(self) -> str:
        self._need_webhook()
        expect((await self.speak(self.character)).speaker, "It arrived under the bot's name.")
        return "It is a file, since a webhook cannot send a voice message."

    async def repeated_send(self) -> str:
        """The outbox counts on this after a send that got no answer."""
        part = self.part("sent twice")
        numbers = {(await self.send(part)).number for _ in range(2)}
        expect(len(numbers) == 1, "A message that was sent twice with one nonce arrived twice.")
        return "It arrived once."

    async def reading_back(self) -> str:
        first = self.first
        expect((await self._fetch(first.number)).text == first.text, "Its text is another.")
        sought = replace(self.part(""), text=first.text)
        found = await self.patiently(partial(self.platform.find, sought, self._began))
        expect(found == namespaced(first.number), "The room's history does not have it.")
        return "The first message was fetched, and found in the history."

    def own_mention(self) -> str:
        return f"<@{self._client.own_id}>"

    def has_its_styles(self, markdown: Arrived) -> bool:
        return markdown.text.endswith(MARKDOWN)

    async def edit(self, message: Arrived, text: str) -> Arrived:
        body = {"content": text, "allowed_mentions": {"parse": []}}
        ids: Json = {"channel_id": self._channel, "message_id": message.number}
        return self.arrived(await self._client.call("PATCH", MESSAGE, body, **ids))

    async def menu(self) -> Collection[str]:
        listed = await self._client.call(
            "GET", COMMANDS, application_id=self._client.application_id
        )
        return [command["name"] for command in listed if command.get("type", 1) == 1]

    def is_a_send(self, call: ApiCall) -> bool:
        return call.request in _SENDS

    def made_by(self, message: Any) -> tuple[int, Callable[[], Awaitable[object]]]:
        return (number := int(message["id"])), partial(self._delete_message, number)

    async def delete_unconfirmed(self, part: Part) -> None:
        if found := await self.platform.find(part, self._began):
            await self._delete_message(snowflake(found))

    def other_things(self) -> Sequence[Made]:
        """A webhook that was there before stays, since the cast speaks through it."""
        made = []
        for call in self.calls:
            if call.request == f"POST {WEBHOOKS}" and not call.is_refused:
                name = 'the webhook "Memekin" in the channel\'s settings'
                made.append(Made(name, partial(self._delete_webhook, call.result)))
            elif call.request == f"POST {EMOJIS}" and not call.is_refused:
                name = f"the emoji {self._emoji} in the developer portal"
                made.append(Made(name, self._delete_emoji))
        return made

    def arrived(self, message: Any) -> Arrived:
        number, author = int(message["id"]), message["author"]
        poll, rows = message.get("poll"), message.get("components", ())
        media = [poll["question"], *(it["poll_media"] for it in poll["answers"])] if poll else []
        quoted = (message.get("message_reference") or {}).get("message_id")
        sources = (
            PictureSource(self._channel, number, file["id"], file["url"])
            for file in message["attachments"]
        )
        return Arrived(
            number=number,
            ref=str(number),
            text=message["content"],
            is_in_the_room=int(message["channel_id"]) == self._channel,
            pings=any(message[key] for key in ("mentions", "mention_roles", "mention_everyone")),
            replies_to=int(quoted) if quoted else None,
            speaker=author["username"] if message.get("webhook_id") else "",
            has_avatar=bool(author.get("avatar")),
            file=next((Picture(str(source)) for source in sources), None),
            file_kind=_file_kind(message),
            poll=tuple(each["text"] for each in media),
            buttons=tuple(button["label"] for row in rows for button in row["components"]),
            reactions=tuple(each["emoji"]["name"] for each in message.get("reactions", ())),
        )

    def remedy(self, step: str, refusals: Sequence[ApiCall]) -> str:
        needs = () if step == "Command menu" else ("send_messages", *_NEEDS.get(step, ()))
        if missing := [name for name in needs if not getattr(self._granted, name)]:
            if self.room.is_a_thread and missing[0] == "send_messages":
                missing[0] = "send_messages_in_threads"
            labels = " and ".join(PERMISSION_LABELS[name] for name in missing)
            return f"Give the bot {labels}, in the channel's permissions or in its role."
        for call in refusals:
            if call.status == 401:
                return f"{bad_token()}."
            if isinstance(call.code, int) and (cause := CAUSES.get(call.code)):
                return f"{cause[0].upper()}{cause[1:]}."
        return ""

    def _need_webhook(self) -> None:
        if not self._has_webhook:
            raise StepSkipped("It needs a webhook. The Webhook step says why there is none.")

    async def _fetch(self, number: int) -> Arrived:
        fetch = partial(self._client.call, "GET", MESSAGE, channel_id=self._channel)
        return self.arrived(await self.patiently(partial(fetch, message_id=number)))

    async def _delete_message(self, number: int) -> None:
        await self.platform.delete(self.room, namespaced(number))
        with contextlib.suppress(PlatformError):
            await self._fetch(number)
            raise StepFailed("It is still there.")

    async def _delete_webhook(self, made: Any) -> None:
        """Without an answer there is no telling it from one that a running cast has made."""
        expect(made, "Discord did not say whether it made one.")
        try:
            await self._client.call("DELETE", "/webhooks/{webhook_id}", webhook_id=int(made["id"]))
        except RequestRefused as error:
            if error.code != ErrorCode.UNKNOWN_WEBHOOK:
                raise

    async def _delete_emoji(self) -> None:
        call = partial(self._client.call, application_id=self._client.application_id)
        for emoji in (await call("GET", EMOJIS))["items"]:
            if emoji["name"] == self._emoji:
                await call("DELETE", EMOJIS + "/{emoji_id}", emoji_id=int(emoji["id"]))


def _file_kind(message: Json) -> FileKind:
    if message.get("flags", 0) & VOICE_MESSAGE:
        return "voice message"
    for file in message["attachments"]:
        return "picture" if is_picture(file["filename"], file.get("content_type")) else "file"
    return ""
