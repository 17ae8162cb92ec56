"""From Telegram's updates to the runtime's messages. `UpdateReader.read` sorts them by kind.

`content.py` words what a message shows. A new kind of update also goes into `_UPDATES` in
`client.py`.
"""

import contextlib
import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

import telegram
from cachetools import LRUCache

from memekin.core.messages import (
    Action,
    Addressing,
    MemberReaction,
    Message,
    Person,
    Quote,
    Reactions,
    Room,
    RoomDetails,
    Vote,
)
from memekin.core.text import well_formed
from memekin.languages import language_of_locale
from memekin.platforms.common import PlatformClock, label
from memekin.platforms.telegram.client import MALFORMED, GroupUpgrade, Json
from memekin.platforms.telegram.commands import (
    ButtonPress,
    SeenUsernames,
    asked_by,
    is_command,
    pressed,
)
from memekin.platforms.telegram.content import (
    UNREADABLE,
    chosen_in,
    event_in,
    fitted,
    is_relayed,
    mentions_in,
    name_of,
    origin_name,
    recording_in,
    safe_words,
    text_of,
    without_address,
)
from memekin.platforms.telegram.ids import (
    BASIC_GROUP,
    CHANNEL,
    DM,
    SUPERGROUP,
    ChatAddress,
    poll_id,
)
from memekin.platforms.telegram.pictures import MOST_SEEN, Albums, pictures_in
from memekin.platforms.telegram.words import raw_words

_COMMAND_FOR_BOT = re.compile(r"(?P<command>/\w+)@(?P<bot>\w+)")
# Their edits change no words: a live location sends one at every step.
_NEVER_REWORDED = ("location", "game", "dice", "sticker", "contact")
# Service messages that say nothing of the talk.
_UNTOLD = frozenset(
    (
        *("forum_topic_created", "forum_topic_edited", "group_chat_created"),
        *("supergroup_chat_created", "write_access_allowed", "connected_website"),
    )
)
_BUTTON_FIELDS = ("message_id", "date", "chat", "text", "entities", "reply_markup")
_MOST_TOPICS = 10_000
_PLAIN_FIELDS = frozenset(("message_id", "date", "chat", "from", "text"))


@dataclass(frozen=True, slots=True)
class MembershipChange:
    """The bot was added to a group or a channel, or removed from it."""

    chat: int
    present: bool
    room: Room
    details: RoomDetails


ParsedUpdate = Message | ButtonPress | GroupUpgrade | MembershipChange | Reactions


@dataclass(frozen=True, slots=True)
class UpdateReader:
    """Reads updates as one account."""

    account: str
    me: telegram.User
    usernames: SeenUsernames
    time: PlatformClock
    albums: Albums = field(default_factory=Albums)
    topics: LRUCache[ChatAddress, str] = field(default_factory=lambda: LRUCache(_MOST_TOPICS))
    """Their names. The Bot API cannot look one up."""

    def read(self, update: Json) -> ParsedUpdate | None:
        """What an update means to the runtime, if anything. Raises one of `MALFORMED`."""
        if "my_chat_member" in update:
            return _membership(update["my_chat_member"], self.account)
        if "callback_query" in update:
            return self._press(update["callback_query"])
        if "edited_message" in update:
            return self._edit(update["edited_message"])
        if "message" not in update:
            return reactions_in(update, self.account)
        return self._plain(update["message"]) or self._new(update["message"])

    def responses(self, update: Json) -> list[MemberReaction | Vote]:
        """For plugins' hooks. None for what is anonymous, or cannot be read."""
        with contextlib.suppress(*MALFORMED):
            if (answer := update.get("poll_answer")) and "voter_chat" not in answer:
                id_, person = f"{self.account}:{update['update_id']}", self._person(answer["user"])
                option = next(iter(answer["option_ids"]), None)
                return [Vote(id_, person, poll_id(answer["poll_id"]), option)]
            # In a forum, Telegram does not say in which topic the message is.
            if (news := update.get("message_reaction")) and not news["chat"].get("is_forum"):
                address, who = self._place(news), self._person(news["user"])
                message = address.message_id(int(news["message_id"]))
                added = (each for each in news["new_reaction"] if each not in news["old_reaction"])
                return [MemberReaction(who, address.room, message, reaction_key(e)) for e in added]
        return []

    def _new(self, message: Json) -> ParsedUpdate | None:
        chat = int(message["chat"]["id"])
        if new_chat := message.get("migrate_to_chat_id"):
            return GroupUpgrade.of(self.account, chat, int(new_chat))
        if old_chat := message.get("migrate_from_chat_id"):
            return GroupUpgrade.of(self.account, int(old_chat), chat)
        if not _is_conversation(message["chat"]):
            return None
        bare = self._bare(message)
        if any(name in message for name in _UNTOLD):
            return None
        if event := event_in(message):
            is_direct = bare.addressing is Addressing.DIRECT
            return None if is_direct else self._event(bare, message, event)
        said = self._said(bare, message)
        with contextlib.suppress(*MALFORMED):
            for each in (message.get("reply_to_message", {}), message):
                if "sender_chat" not in each and (name := each.get("from", {}).get("username")):
                    self.usernames.note(chat, name, self._person(each["from"]))
            if is_command(said.text):
                return self._with_member(said, message)
            return self._as_answer(said, message)
        return said

    def _plain(self, message: Json) -> Message | None:
        """Words and nothing else, which most messages are."""
        if message.keys() != _PLAIN_FIELDS or not message["text"] or "/" in message["text"]:
            return None
        chat, user, text = message["chat"], message["from"], well_formed(message["text"])
        if chat["type"] == BASIC_GROUP or not _is_conversation(chat):
            return None
        said = self._bare(message, text)
        if chat["type"] != DM and user.get("username"):
            self.usernames.note(int(chat["id"]), user["username"], said.author)
        return said

    def _bare(self, message: Json, text: str = UNREADABLE) -> Message:
        """Who wrote, where and when."""
        address = self._place(message)
        id_, author = address.message_id(int(message["message_id"])), self._author(message)
        at = datetime.fromtimestamp(message["date"], UTC)
        locale = language_of_locale(message.get("from", {}).get("language_code"))
        bare = partial(Message, id_, self.account, address.room, author, text, at, locale=locale)
        if address.kind == DM:
            return bare(Addressing.DIRECT, id_)
        return bare(ref=id_, room_details=self._details(message, address))

    def _said(self, said: Message, message: Json) -> Message:
        """A part that cannot be read costs only itself."""
        said = replace(said, text=fitted(raw_words(message)) or UNREADABLE)
        with contextlib.suppress(*MALFORMED):
            said = replace(said, quote=self._quote(message, said.id))
        with contextlib.suppress(*MALFORMED):
            said = replace(said, text=text_of(message), pictures=self.albums.pictures_with(message))
            said = replace(said, recording=recording_in(message))
        with contextlib.suppress(*MALFORMED, RecursionError):
            said = replace(said, fingerprint=_fingerprint(message, said))
            addressing, text = self._addressed(message, said)
            is_direct = said.addressing is Addressing.DIRECT
            said = replace(said, text=text, addressing=said.addressing if is_direct else addressing)
        if (count := self.albums.size(message)) > MOST_SEEN and not said.text.startswith("/"):
            said = replace(said, text=fitted(f"{said.text}\n[an album of {count} pictures]"))
        return said

    def _event(self, bare: Message, message: Json, event: str) -> Message:
        """It calls nobody, even if it is about a character's message."""
        said = replace(bare, text=well_formed(event))
        with contextlib.suppress(*MALFORMED):
            said = replace(said, fingerprint=_fingerprint(message, said))
        with contextlib.suppress(*MALFORMED):
            if users := [u for u in message.get("new_chat_members", ()) if not u["is_bot"]]:
                said = replace(said, joined=tuple(map(self._person, users)))
                is_sender = said.joined[0].id == said.author.id
                first = message["from"] | users[0] if is_sender else users[0]
                said = replace(said, locale=language_of_locale(first.get("language_code")))
        return said

    def _details(self, message: Json, address: ChatAddress) -> RoomDetails:
        title = label(message["chat"].get("title"))
        if not address.topic:
            return RoomDetails(title)
        with contextlib.suppress(*MALFORMED):
            named = message.get("forum_topic_created") or message.get("forum_topic_edited") or {}
            opening = message.get("reply_to_message", {}).get("forum_topic_created", {})
            if name := named.get("name") or self.topics.get(address) or opening.get("name"):
                self.topics[address] = label(name)
        name = self.topics.get(address)
        return RoomDetails(name, community=title) if name else RoomDetails()

    def _with_member(self, command: Message, message: Json) -> Message:
        """A reply names nobody here: the runtime falls back on the quote's author by itself."""
        if (first := next(iter(mentions_in(message)), None)) is None:
            return command
        mention, user = first
        seen = self.usernames.owner_of(message["chat"]["id"], mention)
        if (member := self._person(user) if user else seen) is None:
            return command
        text = command.text.replace(mention, f"@{member.name}", 1)
        return replace(command, text=text, member=member)

    def _as_answer(self, said: Message, message: Json) -> Message:
        """A reply to a button's question is its command, which the owner's other bots leave be."""
        question, words = message.get("reply_to_message", {}), raw_words(message)
        if not (words and (asker := question.get("from", {})).get("is_bot")):
            return said
        if is_relayed(message) or (command := asked_by(_with_buttons(question))) is None:
            return said
        if asker["id"] != self.me.id:
            command = f"{command.split()[0]}@{asker['username']}"
        return replace(said, text=f"{command} {words}")

    def _press(self, query: Json) -> ButtonPress:
        press_id, message = str(query["id"]), query["message"]
        language = language_of_locale(query.get("from", {}).get("language_code"))
        button = pressed(query.get("data", ""), _with_buttons(message))
        # Of a message that is gone, Telegram gives no date and does not tell the topic.
        if button is None or (message["chat"].get("is_forum") and not message["date"]):
            return ButtonPress(press_id, language=language)
        address = self._place(message)
        pressed_id = address.message_id(int(message["message_id"]))
        me = Person(self.account, well_formed(self.me.full_name), is_bot=True)
        command = Message(
            id=f"{self.account}:press:{press_id}",
            account=self.account,
            room=address.room,
            author=self._person(query["from"]),
            text=button.command,
            at=self.time.now(),
            addressing=Addressing.DIRECT if address.kind == DM else Addressing.MENTION,
            ref=pressed_id,
            quote=Quote(pressed_id, me, raw_words(message), pictures_in(message)),
            locale=language,
        )
        return ButtonPress(press_id, command, button.asks, language=language)

    def _edit(self, message: Json) -> Message | None:
        # A reaction can arrive as an edit too, but gives the message no edit date.
        if not message.get("edit_date") or not _is_conversation(message["chat"]):
            return None
        if any(name in message for name in _NEVER_REWORDED):
            return None
        said = self._said(self._bare(message), message)
        at = datetime.fromtimestamp(message["edit_date"], UTC)
        # Only the account whose copy was kept can name the original, so no edit stands for another.
        return replace(said, action=Action.EDITED, at=at, fingerprint=None)

    def _place(self, message: Json) -> ChatAddress:
        # A reply chain has a thread id too, but is no room of its own.
        topic = int(message.get("message_thread_id", 0)) if message.get("is_topic_message") else 0
        return ChatAddress.of_chat(self.account, message["chat"], topic or None)

    def _addressed(self, message: Json, said: Message) -> tuple[Addressing, str]:
        """How a message points at this bot, and its text without the pointing."""
        is_here = "reply_to_message" in message
        replied = is_here and said.quote and said.quote.author.id == self.account
        otherwise = Addressing.REPLY if replied else Addressing.NONE
        if is_relayed(message):
            return otherwise, said.text
        mine = (name for name, user in mentions_in(message) if self._is_me(name, user))
        mention = next(mine, "")
        # Styles and notes would become a command's arguments.
        plain = without_address(safe_words(message, styled=False), mention)
        is_quoted = said.text.startswith(">")
        if not is_quoted and (command := _COMMAND_FOR_BOT.match(plain)):
            if not self._is_me(f"@{command['bot']}"):
                return Addressing.NONE, fitted(plain)
            return Addressing.MENTION, fitted(command["command"] + plain[command.end() :])
        addressing = Addressing.MENTION if mention else otherwise
        if not is_quoted and is_command(plain):
            return addressing, fitted(plain)
        if not mention:
            return addressing, said.text
        words = safe_words(message)
        if words.rstrip(" \n,:;") == mention and (rest := text_of(message, "")) != UNREADABLE:
            return addressing, rest
        return addressing, text_of(message, without_address(words, mention))

    def _is_me(self, mention: str, user: Json | None = None) -> bool:
        if user:
            return bool(user["id"] == self.me.id)
        return mention.lower() == f"@{self.me.username}".lower()

    def _quote(self, message: Json, message_id: str) -> Quote | None:
        selected = safe_words(message.get("quote", {}))
        if elsewhere := message.get("external_reply"):
            # Its own id is left out, so that no command here can reach another room's message.
            text = f"[from another chat] {text_of(elsewhere, selected)}"
            author = self._origin(elsewhere["origin"])
            return Quote(f"{message_id}:quoted", author, fitted(text), pictures_in(elsewhere))
        if story := message.get("reply_to_story"):
            author = self._origin(story)
            return Quote(f"{message_id}:quoted", author, text_of({"story": story}))
        target = message.get("reply_to_message")
        # Whatever is said in a topic replies to the service message that opened it.
        if not target or not _UNTOLD.isdisjoint(target):
            return None
        author = self._author(target)
        # A bot's styles are this adapter's own doing, and no part of what was said.
        words = selected or safe_words(target, styled=not author.is_bot)
        text = event_in(target) or chosen_in(target, message) + text_of(target, words)
        quoted_id = self._place(message).message_id(int(target["message_id"]))
        pictures = dict.fromkeys((*pictures_in(target), *self.albums.pictures_with(target)))
        return Quote(quoted_id, author, fitted(text), tuple(pictures), recording_in(target))

    def _origin(self, origin: Json) -> Person:
        if user := origin.get("sender_user"):
            return self._person(user)
        name, chat = origin_name(origin), origin.get("sender_chat") or origin.get("chat")
        return Person(f"telegram:{int(chat['id']) if chat else '0#' + _digest(name)[:8]}", name)

    def _author(self, message: Json) -> Person:
        # For a channel or an anonymous admin, `from` is a placeholder that they all share.
        if chat := message.get("sender_chat"):
            is_the_group = chat["id"] == message["chat"]["id"]
            title = message.get("author_signature") if is_the_group else None
            suffix = f"#{_digest(title)[:8]}" if title else ""
            name = title or name_of(chat) or "Anonymous"
            return Person(f"telegram:{int(chat['id'])}{suffix}", well_formed(name))
        return self._person(message["from"])

    def _person(self, user: Json) -> Person:
        person_id = self.account if user["id"] == self.me.id else f"telegram:{int(user['id'])}"
        return Person(person_id, name_of(user), bool(user["is_bot"]))


def _fingerprint(message: Json, said: Message) -> str | None:
    """In a basic group: what tells one message from another, and is the same for every bot."""
    if message["chat"]["type"] != BASIC_GROUP:
        return None
    files = [message.get(name) for name in ("sticker", "document", "video", "video_note", "voice")]
    files += message.get("photo", [])[-1:]
    ids = (file.get("file_unique_id") for file in files if file)
    return _digest(message["chat"]["id"], said.author.id, said.text, *ids)


def reactions_in(update: Json, account: str) -> Reactions | None:
    """An admin bot is told of those in a group one at a time, and of a channel's as totals."""
    counts: Counter[str] = Counter()
    if news := update.get("message_reaction"):
        counts.update(map(reaction_key, news["new_reaction"]))
        counts.subtract(map(reaction_key, news["old_reaction"]))
    elif news := update.get("message_reaction_count"):
        counts.update(
            {reaction_key(each["type"]): int(each["total_count"]) for each in news["reactions"]}
        )
    else:
        return None
    del counts["paid"]  # its count is of stars, and not of people
    address = ChatAddress.of_chat(account, news["chat"])
    message, is_whole = address.message_id(int(news["message_id"])), "reactions" in news
    return Reactions(message, dict(counts), is_whole, id=str(update["update_id"]))


def reaction_key(reaction: Json) -> str:
    key = reaction.get("emoji") or reaction.get("custom_emoji_id") or reaction["type"]
    return well_formed(str(key))


def _is_conversation(chat: Json) -> bool:
    # A channel's inbox looks like a supergroup, but holds many people's private conversations.
    return chat["type"] in (DM, BASIC_GROUP, SUPERGROUP) and not chat.get("is_direct_messages")


def _membership(change: Json, account: str) -> MembershipChange | None:
    """None for a change of rights, and for a blocked DM."""
    was, is_now = _is_in(change["old_chat_member"]), _is_in(change["new_chat_member"])
    chat = change["chat"]
    if was == is_now or chat["type"] not in (BASIC_GROUP, SUPERGROUP, CHANNEL):
        return None
    address = ChatAddress.of_chat(account, chat)
    return MembershipChange(
        address.chat, is_now, address.room, RoomDetails(label(chat.get("title")))
    )


def _is_in(member: Json) -> bool:
    """Restrictions outlast membership, so a restricted bot may be either in or out."""
    return member["status"] not in ("left", "kicked") and bool(member.get("is_member", True))


def _with_buttons(message: Json) -> telegram.Message:
    """Only what a button or a question needs, since the library fails on any strange field."""
    return telegram.Message.de_json({n: message[n] for n in _BUTTON_FIELDS if n in message})


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
