"""The controls with which a test plays Telegram's members, and its mishaps."""

import contextlib
import itertools
import mimetypes
import re
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from memekin.testing.server import HeldRequest, as_file
from memekin.testing.telegram.api import ChatRoutes
from memekin.testing.telegram.rules import as_caption, text_fields, units
from memekin.testing.telegram.world import (
    Bot,
    Chat,
    Json,
    Post,
    Refusal,
    Topic,
    User,
    too_many_requests,
)

_SUPERGROUP_IDS = -1_000_000_000_000
_COMMAND = re.compile(r"/\w+(@\w+)?")
_TEXT_FIELDS = {"text", "entities", "caption", "caption_entities"}
_CAPTIONED = {"animation", "audio", "document", "paid_media", "photo", "video", "voice"}
_SERVICE_FIELDS = {
    *("forum_topic_created", "migrate_from_chat_id", "migrate_to_chat_id", "new_chat_members")
}


class TelegramServer(ChatRoutes):
    """Telegram on loopback, for any Bot API client that is given `base_url`.

        async with TelegramServer() as server:
            bot, ana = server.add_bot("doge_bot"), server.add_user("Ana")
            ...  # run a client with bot.token
            server.say(server.add_group("general"), ana, f"{bot.mention} hi")
            [reply] = await server.until(lambda: server.sent)

    It enforces offsets, one poll for each token, privacy mode, lengths and file sizes, valid markup
    and button data, the 48 hours for deleting, and each bot's own message ids. It answers floods
    with 429 unless `flood_limits` is false. It resizes no picture, and expires no update.

    To cause trouble, set a bot's `revoked`, a group's `hides_members`, or its `takes_media`,
    `takes_reactions` or `takes_polls`. A bot's menus are in its `commands` and `admin_commands`.

    Attributes:
        sent: All that bots sent, in order, but for `questions`. Each has a `text`, `room`, `file`,
            `picture`, `voice`, `buttons` and `options`, and may be `private` or `deleted`.
        questions: What bots sent with a forced reply, which is Telegram's way to show a form.
        reactions: The message and the emoji, for each reaction of a bot's.
        typing: A room for each time that a bot showed itself typing.
        spinning: The ids of the presses that no bot has answered.
        requests: Each call of the Bot API, with its `bot`, `method`, `params` and `answer`.
        hung: How many sends were left without an answer.
        founder: The creator of every group.
    """

    def __init__(self, *, flood_limits: bool = True) -> None:
        super().__init__(flood_limits=flood_limits)
        self.spinning: dict[str, Bot] = {}
        self._answers: dict[Chat | Topic, list[tuple[User, str]]] = {}
        self._methods["answercallbackquery"] = self._answer_callback_query

    @property
    def base_url(self) -> str:
        return f"{self.origin}/bot"

    def add_bot(self, username: str, *, privacy_mode: bool = False, secret: str = "") -> Bot:
        """A bot, with a `token` for the settings and a `mention` for a member's text.

        The token ends in the `secret`, or else in a random one.
        """
        bot_id = next(self._ids)
        bot = Bot(
            id=bot_id,
            name=username,
            is_bot=True,
            username=username,
            token=f"{bot_id}:{secret or secrets.token_urlsafe(26)}",
            privacy_mode=privacy_mode,
            message_ids=itertools.count(1 + 1000 * len(self._bots)),
        )
        self._bots[bot.token] = bot
        return bot

    def add_user(self, name: str, is_bot: bool = False, *, username: str | None = None) -> User:
        """A member. With `is_bot`, someone else's bot that Bot-to-Bot Communication lets through.

        Bots from `add_bot` never see each other's messages.
        """
        user = User(next(self._ids), name, is_bot, username)
        return self._users.setdefault(user.id, user)

    def add_group(self, name: str, *, basic: bool = False) -> Chat:
        """A supergroup or a basic group with all bots in it, those added later too."""
        number = next(self._ids)
        chat_id, kind = (-number, "group") if basic else (_SUPERGROUP_IDS - number, "supergroup")
        self._groups[chat_id] = Chat(chat_id, kind, name)
        return self._groups[chat_id]

    def add_channel(self, name: str, username: str | None = None) -> Chat:
        """A channel in which all bots may post."""
        channel = self.add_group(name)
        channel.type, channel.username = "channel", username
        return channel

    def add_topic(self, chat: Chat, name: str, *, by: User | None = None) -> Topic:
        """A topic in a supergroup or a DM. It is a room like any other."""
        if chat.type == "group":
            raise ValueError("A basic group cannot have topics. Upgrade it first.")
        topic = Topic(0, chat)
        content = {"forum_topic_created": {"name": name, "icon_color": 0x6FB9F0}}
        topic.opening = Post(topic, by or self.founder, "", content, int(self.now()))
        self._number(topic.opening)
        topic.id = next(iter(topic.opening.ids.values()), 0) or next(chat.message_ids)
        chat.topics[topic.id] = topic
        self._announce(topic.opening)
        return topic

    def dm(self, user: User, bot: Bot) -> Chat:
        """The room of a member's private chat with a bot."""
        return self._dms.setdefault((bot, user.id), Chat(user.id, "private", user.name, bot))

    def say(
        self,
        room: Chat | Topic,
        user: User,
        text: str = "",
        reply_to: Post | None = None,
        *,
        picture: bytes | None = None,
        at: datetime | None = None,
        entities: Sequence[Json] = (),
        **fields: Any,
    ) -> Post:
        """Post as a member. Mentions and commands are found here.

        `fields` are more fields of the Bot API's `Message`, such as `sticker` or `forward_origin`.
        """
        file = None if picture is None else as_file(picture)
        if file:
            fields |= self._files.photo(file.data)
        words = text_fields(text, entities) if text else {}
        content = (words if _CAPTIONED.isdisjoint(fields) else as_caption(words)) | fields
        if reply_to and reply_to not in (room.chat.posts.get(key) for key in reply_to.ids.items()):
            reply_to = None
        date = int(at.timestamp() if at else self.now())
        post = Post(room, user, text, content, date, reply_to, file=file)
        self._number(post)
        self._announce(post)
        return post

    def join(
        self,
        room: Chat,
        *people: User,
        by: User | None = None,
        language: str = "",
        at: datetime | None = None,
    ) -> list[Post]:
        """Telegram's notice of each one's joining, or its one notice that `by` added them all."""
        spoken = {"language_code": language} if language else {}
        notices = [(by, people)] if by else [(person, (person,)) for person in people]
        return [
            self.say(room, sender, at=at, new_chat_members=[u.as_json() | spoken for u in added])
            for sender, added in notices
        ]

    def voice(self, data: bytes, seconds: int = 3, kind: str = "voice") -> Json:
        """The fields for `say` that make a voice message, or a `video_note` or `audio`."""
        return self._files.recording(data, seconds, kind)

    def sticker(self, emoji: str, picture: bytes, *, video: bool = False) -> Json:
        """The fields for `say` that make a sticker. A video one's picture is its thumbnail."""
        return {"sticker": self._files.sticker(picture, video=video) | {"emoji": emoji}}

    def gif(self, still: bytes) -> Json:
        """The same for a GIF, which Telegram holds as a video."""
        return self._files.animation(b"a video", still)

    def document(self, name: str, data: bytes) -> Json:
        """The same for a file, which is how a picture is sent uncompressed."""
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        return {"document": self._files.stored(data) | {"file_name": name, "mime_type": kind}}

    def custom_emoji(self, picture: bytes, offset: int = 0, length: int = 2) -> Json:
        """An entity for `say` that shows a picture in place of the emoji at a UTF-16 offset."""
        named = {"type": "custom_emoji", "custom_emoji_id": (emoji_id := str(next(self._ids)))}
        self._files.custom_emoji[emoji_id] = self._files.sticker(picture, video=False) | named
        return named | {"offset": offset, "length": length}

    def edit(self, post: Post, text: str) -> None:
        """Change a message's text, or the caption of one that has none."""
        told = [bot for bot in post.ids if _hears(bot, post)]
        words = text_fields(text) if text else {}
        if "text" not in post.content:
            words = as_caption(words)
        elif not text:
            raise ValueError("Only a caption can be edited to nothing. Delete the message instead.")
        rest = {name: value for name, value in post.content.items() if name not in _TEXT_FIELDS}
        post.text, post.content = text, rest | words | {"edit_date": int(self.now())}
        for bot in post.ids:
            if bot not in post.room.chat.barred and (bot in told or _hears(bot, post)):
                self.push(bot, edited_message=post.as_json(bot))

    def command(
        self,
        room: Chat | Topic,
        user: User,
        bot: Bot,
        name: str,
        argument: str | None = "",
        *,
        reply_to: Post | None = None,
        member: User | None = None,
    ) -> Post:
        """Pick a command from a bot's menu, which in a group adds the bot's username.

        A `member` is mentioned before the argument, by username if they have one.
        """
        text, entities = f"/{name}" if room.chat.bot else f"/{name}{bot.mention}", []
        if member and member.username:
            text += f" @{member.username}"
        elif member:
            span = {"offset": units(text) + 1, "length": units(member.name)}
            entities.append({"type": "text_mention", "user": member.as_json()} | span)
            text += f" {member.name}"
        text += f" {argument}" if argument else ""
        return self.say(room, user, text, reply_to, entities=entities)

    def press(self, sent: Post, person: User, label: str, answer: str | None = None) -> None:
        """Press a button. With `answer`, reply so to the question that the bot then asks."""
        if sent.bot is None or label not in sent.buttons:
            raise ValueError(f"There is no button {label!r}. The message has {sent.buttons}.")
        if answer is not None:
            self._answers.setdefault(sent.room, []).append((person, answer))
        message = sent.as_json(sent.bot)
        if sent.deleted:
            message = {"chat": message["chat"], "message_id": message["message_id"], "date": 0}
        query = {
            "id": (query_id := str(next(self._ids))),
            "from": person.as_json(),
            "message": message,
            "chat_instance": str(sent.room.chat.id),
            "data": sent.keys[sent.buttons.index(label)]["callback_data"],
        }
        self.spinning[query_id] = sent.bot
        self.push(sent.bot, callback_query=query)

    def react(self, post: Post, person: User, emoji: str, *, undo: bool = False) -> None:
        """In place of their last one. Outside a DM, only the bots that are admins are told."""
        chat, before = post.room.chat, post.reactions.pop(person, None)
        if not undo:
            post.reactions[person] = emoji
        kind, news = _news_of_reaction(post, person, before)
        for bot, number in post.ids.items():
            if chat.bot or bot in chat.admins:
                about = {"chat": chat.as_json(), "message_id": number, "date": int(self.now())}
                self.push(bot, **{kind: about | news})

    def vote(self, poll: Post, person: User, option: str | None) -> None:
        """None takes their vote back. Its bot alone is told, unless the poll is anonymous."""
        chosen = [] if option is None else [poll.options.index(option)]
        answer = {
            "poll_id": poll.content["poll"]["id"],
            "user": person.as_json(),
            "option_ids": chosen,
            "option_persistent_ids": [str(number) for number in chosen],
        }
        if poll.bot and not poll.content["poll"]["is_anonymous"]:
            self.push(poll.bot, poll_answer=answer)

    def push(self, bot: Bot, **update: Any) -> None:
        """Queue any update as it is given, such as `edited_message={...}`."""
        bot.updates.add(update)
        self.changed()

    def upgrade(self, room: Chat) -> None:
        """Make a basic group a supergroup. `room` gets a new id, and its messages stay behind."""
        if room.type != "group":
            raise ValueError("Only a basic group can be upgraded.")
        old_id, new_id = room.id, _SUPERGROUP_IDS - next(self._ids)
        self.say(room, self.founder, migrate_to_chat_id=new_id)
        room.id, room.type = new_id, "supergroup"
        room.posts.clear()
        self._groups[new_id] = room
        self.say(room, self.founder, migrate_from_chat_id=old_id)

    def is_connected(self, bot: Bot) -> bool:
        """Whether a long poll of this bot is waiting."""
        return bot.updates.is_polled

    def redeliver(self, bot: Bot) -> None:
        """Serve the updates that a bot has confirmed again, under the same ids."""
        bot.updates.rewind()
        self.changed()

    def fail_next_send(self, status: int, retry_after: float | None = None) -> None:
        """Refuse one send. Calls of this and of `hang_next_send` take effect in turn."""
        flooded = status == 429 and retry_after is not None
        self._mishaps.append(too_many_requests(retry_after or 0) if flooded else Refusal(status))

    @contextlib.contextmanager
    def failing(self, method: str, status: int, *, message: str = "") -> Iterator[None]:
        """Refuse every call of one method, such as `sendPhoto`."""
        self._broken[method.lower()] = Refusal(status, message)
        try:
            yield
        finally:
            del self._broken[method.lower()]

    def refuse_next_entities(self) -> None:
        """Refuse one send, as if its styles were not valid."""
        self._mishaps.append(Refusal(400, "ENTITY_BOUNDS_INVALID"))

    def hang_next_send(self, delivered: bool) -> None:
        """Never answer one send, whose message reaches the room or does not."""
        self._mishaps.append(HeldRequest(delivered))

    async def _answer_callback_query(self, bot: Bot, params: Json) -> bool:
        if self.spinning.get(params["callback_query_id"]) is not bot:
            raise Refusal(
                400, "query is too old and response timeout expired or query ID is invalid"
            )
        del self.spinning[params["callback_query_id"]]
        return True

    def _ask(self, question: Post) -> None:
        super()._ask(question)
        if waiting := self._answers.get(question.room):
            person, answer = waiting.pop(0)
            self.say(question.room, person, answer, question)

    def _announce(self, post: Post) -> None:
        for bot in post.ids:
            if _hears(bot, post):
                bot.updates.add({"message": post.as_json(bot)})
        self.changed()


def _news_of_reaction(post: Post, person: User, before: str | None) -> tuple[str, Json]:
    """In a channel, reactions are anonymous."""

    def listed(emoji: str | None) -> list[Json]:
        return [{"type": "emoji", "emoji": emoji}] if emoji else []

    if post.room.chat.type == "channel":
        counts = Counter(post.reactions.values()).items()
        totals = [{"type": listed(emoji)[0], "total_count": count} for emoji, count in counts]
        return "message_reaction_count", {"reactions": totals}
    change = {"old_reaction": listed(before), "new_reaction": listed(post.reactions.get(person))}
    return "message_reaction", {"user": person.as_json(), **change}


def _hears(bot: Bot, post: Post) -> bool:
    if not _SERVICE_FIELDS.isdisjoint(post.content):
        return True
    if post.bot or post.room.chat.type == "channel":
        return False
    if post.room.chat.bot or not bot.privacy_mode or bot in post.room.chat.admins:
        return True
    if post.reply_to and post.reply_to.author is bot:
        return True
    command = _COMMAND.match(post.text)
    return bool(command and (command[1] or bot.mention).lower() == bot.mention.lower())
