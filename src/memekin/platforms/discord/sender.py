"""Sending a part in the best way that its room allows."""

from memekin.core.errors import SendRefused
from memekin.core.messages import Attachment, Part, Persona
from memekin.platforms.discord import markup
from memekin.platforms.discord.api import Api, Json
from memekin.platforms.discord.avatars import Avatars
from memekin.platforms.discord.commands import EPHEMERAL
from memekin.platforms.discord.errors import Code, Refused
from memekin.platforms.discord.ids import Address, Hook, namespaced
from memekin.platforms.discord.rooms import Rooms
from memekin.platforms.discord.webhooks import Webhooks

MAX_CHARACTERS = 2000


class Sender:
    def __init__(
        self, api: Api, rooms: Rooms, webhooks: Webhooks, avatars: Avatars, *, is_shared: bool
    ) -> None:
        self._api = api
        self._rooms = rooms
        self._webhooks = webhooks
        self._avatars = avatars
        self._is_shared = is_shared

    @property
    def text_limit(self) -> int:
        return MAX_CHARACTERS - (markup.HEADING_CHARACTERS if self._is_shared else 0)

    async def send(self, part: Part) -> str:
        await self._api.open()
        persona = part.persona if self._is_shared else None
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
        if part.file:
            return None
        # Without the intent, a reply to a webhook's message would reach the bot blank.
        if not self._api.reads_content or not self._rooms.allows_webhook(part.room):
            return None
        text = part.text
        if part.crowded and part.answers:
            text = markup.with_addressee(part.answers.author.name, text)
        body = _body(text) | {"username": markup.webhook_name(persona)}
        if persona.picture and (avatar := await self._avatars.url(persona.picture)):
            body["avatar_url"] = avatar
        return await self._webhooks.post(part.room, body)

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


def _body(text: str) -> Json:
    return {"content": text, "allowed_mentions": {"parse": [], "replied_user": False}}
