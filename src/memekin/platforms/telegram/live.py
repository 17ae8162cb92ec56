"""Telegram's part of `memekin doctor --live`. It never polls, which would end a running poll."""

import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from typing import Any

from memekin.core.clock import Clock
from memekin.core.errors import SendRefused
from memekin.core.messages import Attachment, Part, Picture, Recording, VoiceNote
from memekin.core.platform import Platform
from memekin.platforms.common import ApiCall
from memekin.platforms.live.check import Arrived, FileKind, Step
from memekin.platforms.live.pictures import moving_tiles
from memekin.platforms.live.results import StepFailed, StepSkipped, expect
from memekin.platforms.live.steps import SharedSteps
from memekin.platforms.telegram.client import NOT_STARTED, Json, TelegramClient
from memekin.platforms.telegram.ids import BASIC_GROUP, CHANNEL, DM, SUPERGROUP, ChatAddress
from memekin.platforms.telegram.pictures import attached_picture
from memekin.platforms.telegram.words import bounds_of, entities_of, raw_words

_KINDS = {DM: "DM", BASIC_GROUP: "basic group", SUPERGROUP: "supergroup", CHANNEL: "channel"}
_STYLES = {
    *(("bold", "bold"), ("italic", "italic"), ("code", "code")),
    *(("strikethrough", "struck"), ("spoiler", "spoiler")),
}
_REMEDIES = {
    "^unauthorized|^not found$": "Send /token to @BotFather, and put the whole token in .env.",
    "initiate conversation|was blocked": NOT_STARTED,
    "chat not found|was kicked|not a member|chat was deleted": (
        "Add the bot to that chat, and check the id. For a DM, open the bot's chat and tap Start."
    ),
    "thread not found|topic_(deleted|closed)": "Open that topic again, or name another.",
    "reaction_invalid": "In the chat's settings, under Reactions, allow all reactions.",
    "voice_messages_forbidden": "In Telegram's privacy settings, allow voice messages.",
    "rights|forbidden|restricted": (
        "In the chat's settings, under Permissions, allow that, or make the bot an admin."
    ),
}


class TelegramLiveCheck(SharedSteps):
    def __init__(
        self, platform: Platform, client: TelegramClient, voice: VoiceNote | str, clock: Clock
    ) -> None:
        super().__init__(platform, client.keep_calls(), voice, clock)
        self._client = client

    @property
    def _address(self) -> ChatAddress:
        return ChatAddress.of(self.platform.id, self.room)

    async def describe_room(self) -> str:
        await self._client.identify()
        kind = _KINDS.get(self._address.kind, "chat of an unknown kind")
        return f"A topic in a {kind}." if self._address.topic else f"A {kind}."

    def steps(self) -> Sequence[Step]:
        return (*super().steps(), Step("GIF", self.gif), Step("Reading back", self.reading_back))

    def naming(self) -> Step:
        return Step("Character's name", self.characters_name)

    async def typing(self) -> str | None:
        if self._address.kind == CHANNEL:
            raise StepSkipped("Telegram shows no typing in a channel.")
        return await super().typing()

    async def reply(self) -> str | None:
        if self._address.kind == DM:
            raise StepSkipped("In a DM the cast answers without quoting.")
        return await super().reply()

    async def reaction(self) -> str:
        await super().reaction()
        return "Telegram accepted it."

    async def poll(self) -> str | None:
        if self._address.kind == CHANNEL:
            raise StepSkipped("A channel takes only anonymous polls, so the cast's go as text.")
        return await super().poll()

    async def characters_name(self) -> str:
        if not self.is_shared:
            raise StepSkipped("The bot has one character, who speaks under the bot's name.")
        arrived = await self.send(self.part("a name", persona=self.character))
        expect(arrived.text.startswith(f"{self.character.name}: "), "It arrived without the name.")
        return "It stands before the text."

    async def gif(self) -> str:
        """Telegram turns it into a video, so there is no picture to compare."""
        gif = Attachment("check.gif", moving_tiles())
        arrived = await self.send(self.part("a GIF", persona=self.character, file=gif))
        expect(arrived.file_kind, "It arrived without its GIF.")
        expect(arrived.file_kind == "GIF", "It arrived as a file, not an animation.")
        return "It arrived as an animation."

    async def reading_back(self) -> None:
        raise StepSkipped("Telegram does not let bots read messages back. You need do nothing.")

    def own_mention(self) -> str:
        return f"@{self._client.username}"

    def has_its_styles(self, markdown: Arrived) -> bool:
        return markdown.styles >= _STYLES

    async def edit(self, message: Arrived, text: str) -> Arrived:
        where = {"chat_id": self._address.chat, "message_id": message.number}
        return self.arrived(await self._ask("editMessageText", text=text, **where))

    async def menu(self) -> Collection[str]:
        listed = await self._ask("getMyCommands", scope={"type": "all_chat_administrators"})
        return [command["command"] for command in listed]

    def is_a_send(self, call: ApiCall) -> bool:
        return call.request.startswith("send") and call.request != "sendChatAction"

    def made_by(self, message: Any) -> tuple[int, Callable[[], Awaitable[object]]]:
        """By the answer's chat, which is another if the group has just become a supergroup."""
        number = int(message["message_id"])
        address = ChatAddress.of_chat(self.platform.id, message["chat"])
        return number, partial(self.platform.delete, address.room, address.message_id(number))

    async def delete_unconfirmed(self, part: Part) -> None:
        raise StepFailed("Telegram does not tell a bot whether a message of its own arrived.")

    def arrived(self, message: Any) -> Arrived:
        address, text, number = self._address, raw_words(message), int(message["message_id"])
        topic = message.get("message_thread_id") if message.get("is_topic_message") else None
        styles = {(it["type"], text[slice(*bounds_of(text, it))]) for it in entities_of(message)}
        poll, rows = message.get("poll"), message.get("reply_markup", {}).get("inline_keyboard", ())
        file, file_kind = _file_in(message)
        return Arrived(
            number=number,
            ref=address.message_id(number),
            text=text,
            is_in_the_room=(message["chat"]["id"], topic) == (address.chat, address.topic),
            styles=frozenset(styles),
            pings=any(kind in ("mention", "text_mention") for kind, _ in styles),
            replies_to=message.get("reply_to_message", {}).get("message_id"),
            file=file,
            file_kind=file_kind,
            poll=(poll["question"], *(it["text"] for it in poll["options"])) if poll else (),
            buttons=tuple(key["text"] for row in rows for key in row),
        )

    def remedy(self, step: str, refusals: Sequence[ApiCall]) -> str:
        for call in refusals:
            for pattern, remedy in _REMEDIES.items():
                if re.search(pattern, call.error, re.IGNORECASE):
                    return remedy
        return ""

    async def _ask(self, method: str, **params: object) -> Any:
        with self._client.errors(refusal=SendRefused):
            return await self._client.bot.ask(method, **params)


def _file_in(message: Json) -> tuple[Picture | Recording | None, FileKind]:
    if "animation" in message:
        return attached_picture(message), "GIF"
    if "photo" in message:
        return attached_picture(message), "picture"
    if file := message.get("voice") or message.get("audio") or message.get("document"):
        return Recording(file["file_id"], ""), "voice message" if "voice" in message else "file"
    return None, ""
