"""What is new in a conversation that a client sends whole each time.

History is never stored. For a user whom the character remembers, it only tells a message that is
sent again from one that is said again. For a stranger, it is all that the character knows.
"""

import asyncio
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from memekin.api.chat.openai_format import ClientMessage, file_in
from memekin.api.errors import ApiError, bad_request
from memekin.characters import Character
from memekin.core.clock import Clock
from memekin.core.messages import Person, Quote
from memekin.core.text import LONGEST_MESSAGE
from memekin.memory.audience import Place
from memekin.memory.memory import Memory
from memekin.memory.turns import StoredTurn, character_id
from memekin.runtime.commands.command import parse_command
from memekin.runtime.records.events import ChatOptions
from memekin.runtime.records.traces import TRACES, Outcome
from memekin.runtime.turn.perceive import MOST_PICTURES
from memekin.store import Store

MOST_JOINED, MOST_QUOTED = 8, 4
TRACES_READ = 20

MOST_OF_ITS_OWN = 20
"""The messages of a request that make up a stranger's conversation."""
_A_TASK_OF_OPEN_WEBUI = re.compile(r"### Task:\n.*<chat_history>", re.DOTALL)
"""Open WebUI's requests for titles, tags and follow-ups, which retell the chat as the user."""


@dataclass(frozen=True, slots=True)
class ClientHistory:
    """The user's and the assistant's messages, up to the user's last."""

    messages: Sequence[ClientMessage]

    @classmethod
    def of(cls, sent: Sequence[ClientMessage]) -> "ClientHistory":
        messages = [each for each in sent if each.role in ("user", "assistant")]
        while messages and messages[-1].role != "user":
            messages.pop()
        if not (messages and (messages[-1].text or messages[-1].urls)):
            message = "There is nothing to answer. End with a `user` message that is not empty."
            raise bad_request(message, "messages")
        if _A_TASK_OF_OPEN_WEBUI.match(messages[-1].text):
            message = "A character writes no titles or tags. Choose another task model."
            raise ApiError(400, "not_a_message", message, param="messages")
        return cls(messages)

    async def news(
        self, memory: Memory, store: Store, place: Place, person: Person, *, is_resent: bool
    ) -> tuple[str, ChatOptions]:
        """The words that are yet to be answered, and what comes with them.

        `is_resent` is the client's word that it has tried this request before.
        """
        theirs = [t for t in await memory.latest(place) if t.speaker_id == person.id]
        member = await memory.members.of(person.id)
        # In threads, since a history may hold megabytes of pictures.
        id_ = await asyncio.to_thread(_digest, store, place, self.messages)
        if not any(each.role == "user" for each in self.messages[: -self._run]):
            id_ = await _id_of_an_opening(store, id_, theirs, is_resent=is_resent)
        before = [turn for turn in theirs if turn.id != id_]
        if member.forgotten and not before:
            new, quote = self.messages[-1:], None
        else:
            new = await asyncio.to_thread(self._unanswered, store, place, before)
            is_a_stranger = not (before or await _has_traces(store, place, but=id_))
            quote = self._quote(person, len(new)) if is_a_stranger else None
        text, pictures = await _as_one(new)
        return text, ChatOptions(id=id_, pictures=pictures, quote=quote)

    async def whole(
        self, store: Store, clock: Clock, place: Place, person: Person, character: Character
    ) -> tuple[str, ChatOptions]:
        """As `news`, for a stranger. What came before a `/forget` is left out."""
        new = await asyncio.to_thread(self._unanswered, store, place, ())
        before = self.messages[: -len(new)][1 - MOST_OF_ITS_OWN :]
        lines = [*takewhile(lambda each: not _asks_to_forget(each), reversed(before))][::-1]
        earlier = [
            _as_turn(line, order, place, person, character, clock.now())
            for order, line in enumerate(lines, 1)
            if line.text
        ]
        text, pictures = await _as_one(new)
        return text, ChatOptions(pictures=pictures, earlier=tuple(earlier))

    @property
    def _run(self) -> int:
        """How many of the user's messages end it."""
        return len([*takewhile(lambda each: each.role == "user", reversed(self.messages))])

    def _unanswered(
        self, store: Store, place: Place, stored: Sequence[StoredTurn]
    ) -> Sequence[ClientMessage]:
        """The last message and those just before it, but for any that were sent on their own."""
        messages, start = self.messages, len(self.messages) - 1
        room = LONGEST_MESSAGE - len(messages[-1].text)
        for _ in range(0 if parse_command(messages[-1].text) else min(self._run, MOST_JOINED) - 1):
            text, id_ = messages[start - 1].text, _digest(store, place, messages[:start])
            room -= len(text) + 1
            if room < 0 or parse_command(text) or any(t.id.startswith(id_) for t in stored):
                break
            start -= 1
        return messages[start:]

    def _quote(self, person: Person, new: int) -> Quote | None:
        """The end of a conversation that began elsewhere."""
        lines = [f"{each.role}: {each.text}" for each in self.messages[:-new][-MOST_QUOTED:]]
        return Quote("", person, "\n".join(lines)[-LONGEST_MESSAGE:]) if lines else None


async def _as_one(messages: Sequence[ClientMessage]) -> tuple[str, tuple[bytes, ...]]:
    """Their text, and their pictures."""
    urls = [url for each in messages for url in each.urls][-MOST_PICTURES:]
    text = "\n".join(filter(None, (each.text for each in messages))) or "[a picture]"
    return text, tuple([await asyncio.to_thread(file_in, url) for url in urls])


def _as_turn(
    line: ClientMessage, order: int, place: Place, user: Person, character: Character, at: datetime
) -> StoredTurn:
    is_a_reply = line.role == "assistant"
    return StoredTurn(
        id=f"history:{order}",
        room=place.room,
        audience=place.audience,
        heard_by=(character.id,),
        order=order,
        at=at,
        speaker_id=character_id(character.id) if is_a_reply else user.id,
        speaker=character.name if is_a_reply else user.name,
        text=line.text[:LONGEST_MESSAGE],
        by_bot=is_a_reply,
        chatter=True,
    )


def _asks_to_forget(message: ClientMessage) -> bool:
    command = parse_command(message.text) if message.role == "user" else None
    return command is not None and command.name == "forget"


async def _id_of_an_opening(
    store: Store, digest: str, theirs: Sequence[StoredTurn], *, is_resent: bool
) -> str:
    """With no history to tell by, the same words are said again unless their last try failed."""
    if theirs and (last := theirs[-1]).id.startswith(digest):
        traces = await store.newest(TRACES, ("room", last.room), limit=1)
        decisions = (trace.decision for trace in traces if trace.message == last.id)
        if is_resent or any(v.outcome is Outcome.FAILED or v.limited_until for v in decisions):
            return last.id
    return f"{digest}.{secrets.token_hex(8)}"


def _digest(store: Store, place: Place, messages: Sequence[ClientMessage]) -> str:
    parts = (part for each in messages for part in (each.role, each.text, *each.urls))
    return f"api:{store.digest(place.room, *parts)}"


async def _has_traces(store: Store, place: Place, *, but: str) -> bool:
    """They outlast words that were erased, which a client's history may still hold."""
    traces = await store.newest(TRACES, ("room", place.room), limit=TRACES_READ)
    return any(trace.message != but for trace in traces)
