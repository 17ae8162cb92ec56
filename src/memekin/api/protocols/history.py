"""What is new in a conversation that a client sends whole each time.

The character has its own memory, so history is never stored. It only tells a message that is sent
again from one that is said again.
"""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from memekin.api.errors import Refused, bad_request
from memekin.api.protocols.asking import ClientMessage, file_in
from memekin.app import App
from memekin.core.messages import Person, Quote
from memekin.core.text import LONGEST_MESSAGE
from memekin.memory.audience import Place
from memekin.memory.turns import StoredTurn
from memekin.runtime.commands import parse_command
from memekin.runtime.direct import Particulars
from memekin.runtime.retries import WITHIN
from memekin.runtime.seeing import MOST_PICTURES
from memekin.runtime.traces import TRACES
from memekin.store import Store

MOST_JOINED, MOST_QUOTED = 8, 4
TRACES_READ = 20

_A_CHORE = re.compile(r"### Task:\n.*<chat_history>", re.DOTALL)
"""Open WebUI's requests for titles, tags and follow-ups, which retell the chat as the user."""


@dataclass(frozen=True, slots=True)
class History:
    """The user's and the assistant's messages, up to the user's last."""

    messages: Sequence[ClientMessage]

    @classmethod
    def of(cls, sent: Sequence[ClientMessage]) -> "History":
        messages = [each for each in sent if each.role in ("user", "assistant")]
        while messages and messages[-1].role != "user":
            messages.pop()
        if not (messages and (messages[-1].text or messages[-1].urls)):
            message = "There is nothing to answer. End with a `user` message that is not empty."
            raise bad_request(message, "messages")
        if _A_CHORE.match(messages[-1].text):
            message = "A character writes no titles or tags. Choose another task model."
            raise Refused(400, "not_a_message", message, param="messages")
        return cls(messages)

    async def news(self, app: App, place: Place, person: Person) -> tuple[str, Particulars]:
        """The words that are yet to be answered, and what comes with them."""
        theirs = [t for t in await app.memory.latest(place) if t.speaker_id == person.id]
        member, *_ = await app.memory.members.accounts_of(person.id)
        # In threads, since a history may hold megabytes of pictures.
        id_ = await asyncio.to_thread(self._id, app.store, place, theirs, app.clock.now())
        before = [turn for turn in theirs if turn.id != id_]
        if member.forgotten and not before:
            new, quote = self.messages[-1:], None
        else:
            new = await asyncio.to_thread(self._unanswered, app.store, place, before)
            is_a_stranger = not (before or await _has_traces(app.store, place, but=id_))
            quote = self._quote(person, len(new)) if is_a_stranger else None
        urls = [url for each in new for url in each.urls][-MOST_PICTURES:]
        text = "\n".join(filter(None, (each.text for each in new))) or "[a picture]"
        pictures = tuple([await asyncio.to_thread(file_in, url) for url in urls])
        return text, Particulars(id=id_, pictures=pictures, quote=quote)

    def _id(self, store: Store, place: Place, theirs: Sequence[StoredTurn], now: datetime) -> str:
        """The same for the same history. But many chats open alike, so an opening is only taken
        for a repeat while it is the last thing said, and recent."""
        id_ = _digest(store, place, self.messages)
        if not theirs or any(each.role == "user" for each in self.messages[: -self._run]):
            return id_
        last = theirs[-1]
        is_a_repeat = last.id.startswith(id_) and now - last.at <= WITHIN
        return last.id if is_a_repeat else f"{id_}.{last.order}"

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


def _digest(store: Store, place: Place, messages: Sequence[ClientMessage]) -> str:
    parts = (part for each in messages for part in (each.role, each.text, *each.urls))
    return f"api:{store.digest(place.room, *parts)}"


async def _has_traces(store: Store, place: Place, *, but: str) -> bool:
    """They outlast words that were erased, which a client's history may still hold."""
    traces = await store.newest(TRACES, ("room", place.room), limit=TRACES_READ)
    return any(trace.message != but for trace in traces)
