"""Sending a part in the best way that its room allows."""

import logging
from dataclasses import replace

from memekin.core.errors import SendRefused
from memekin.core.messages import Attachment, Part, Persona
from memekin.platforms.discord import emoji, markup
from memekin.platforms.discord.api import Api, Json
from memekin.platforms.discord.avatars import Avatars
from memekin.platforms.discord.commands import EPHEMERAL
from memekin.platforms.discord.errors import Code, Refused
from memekin.platforms.discord.ids import Address, Hook, namespaced
from memekin.platforms.discord.rooms import Rooms
from memekin.platforms.discord.webhooks import Webhooks
from memekin.platforms.lineup import Lineup
from memekin.platforms.pictures import picture_in, without_picture

log = logging.getLogger(__name__)


class Sender:
    def __init__(
        self, api: Api, rooms: Rooms, webhooks: Webhooks, avatars: Avatars, lineup: Lineup
    ) -> None:
        self._api = api
        self._rooms = rooms
        self._webhooks = webhooks
        self._avatars = avatars
        self._lineup = lineup

    @property
    def text_limit(self) -> int:
        return _text_limit(is_headed=self._lineup.is_shared)

    async def send(self, part: Part) -> str:
        await self._api.open()
        if (picture := picture_in(part)) is None:
            return await self._deliver(part)
        if self._rooms.allows_files(part.room):
            try:
                return await self._deliver(replace(part, file=picture))
            except Refused as error:
                log.info("A picture was left out in %s. %s", part.room.id, error)
        return await self._deliver(without_picture(part))

    async def _deliver(self, part: Part) -> str:
        persona = self._lineup.named_in(part)
        tags, limit = emoji.usable(self._api, part.room), _text_limit(is_headed=bool(persona))
        part = replace(part, text=emoji.with_emoji(part.text, tags, limit))
        labelled = markup.with_speaker(persona.name, part.text) if persona else part.text
        if part.answers and (hook := Hook.in_ref(part.answers.ref)):
            message = await self._follow_up(hook, labelled, part.file)
        else:
            as_character = await self._as_character(part, persona) if persona else None
            message = as_character or await self._as_bot(part, labelled)
        return namespaced(message["id"])

    async def _follow_up(self, hook: Hook, text: str, file: Attachment | None) -> Json:
        try:
            return await self._api.execute(hook, _body(text) | {"flags": EPHEMERAL}, file=file)
        except Refused as error:
            if error.code in (Code.UNKNOWN_WEBHOOK, Code.INVALID_WEBHOOK_TOKEN):
                raise SendRefused("Discord no longer takes answers to this command") from None
            raise

    async def _as_character(self, part: Part, persona: Persona) -> Json | None:
        # Without the intent, a reply to a webhook's message would reach the bot blank.
        if not self._api.reads_content or not self._rooms.allows_webhook(part.room):
            return None
        text = part.text
        if part.crowded and part.answers:
            text = markup.with_addressee(part.answers.author.name, text)
        body = _body(text) | {"username": markup.webhook_name(persona)}
        if persona.picture and (avatar := await self._avatars.url(persona.picture)):
            body["avatar_url"] = avatar
        return await self._webhooks.post(part.room, body, part.file)

    async def _as_bot(self, part: Part, text: str) -> Json:
        channel = Address.of(part.room).target
        body = _body(text) | {"nonce": part.nonce, "enforce_nonce": True}
        if part.answers and part.answers.ref:
            reference = {"message_id": part.answers.ref, "fail_if_not_exists": False}
            reply = {"message_reference": reference}
            try:
                return await self._api.post(channel, body | reply, part.file)
            except Refused as error:
                if error.code != Code.REPLY_NEEDS_HISTORY:
                    raise
        return await self._api.post(channel, body, part.file)


def _text_limit(*, is_headed: bool) -> int:
    return markup.MAX_CHARACTERS - (markup.HEADING_CHARACTERS if is_headed else 0)


def _body(text: str) -> Json:
    return {"content": text, "allowed_mentions": {"parse": [], "replied_user": False}}
