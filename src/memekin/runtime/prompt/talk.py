"""The room's talk as a prompt shows it: who said what, to whom and when."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from itertools import pairwise

from memekin.characters import Character
from memekin.core.messages import Quote
from memekin.core.models import ChatMessage, estimate_tokens
from memekin.core.text import counted
from memekin.memory.turns import StoredTurn, character_id, is_the_casts
from memekin.runtime.prompt.repetition import without_catchphrases
from memekin.runtime.prompt.strategy import Strategy, own_lines
from memekin.runtime.prompt.text import Labels, clipped, fitting, quoted_within
from memekin.runtime.records.turns import TurnRequest
from memekin.safety.links import AddressMask

LINE_SHARE = 0.07
"""The most of the budget for one earlier turn, so that a long one cannot crowd out the rest."""
LINE_OVERHEAD_TOKENS, STAMP_TOKENS = 5, 20
GAP = timedelta(minutes=20)
FEWEST_TO_HALVE = 6
TURNS_FOR_SMALL_TALK = 20
SEVERAL_HEADING = (
    "Several people are waiting for you. In one message, give each a short answer of their own "
    "that begins with their name: {names}."
)


@dataclass(frozen=True, kw_only=True)
class Transcript:
    """Words turns for one prompt. Only the message that it answers keeps every wallet address."""

    request: TurnRequest
    strategy: Strategy
    cast: Mapping[str, Character]
    """By their ids as speakers."""
    labels: Labels
    mask: AddressMask
    missed: Sequence[StoredTurn] = ()
    _worded: dict[str, ChatMessage] = field(default_factory=dict, init=False)
    """The window's turns by their ids, since each is measured before it is shown."""

    @property
    def asker(self) -> str:
        return self.label_of(self.request.said[-1])

    def label_of(self, turn: StoredTurn) -> str:
        return self.labels.of(turn.speaker_id, turn.speaker)

    def quoted(self, text: str, tokens: int) -> str:
        return quoted_within(self.mask(text), tokens)

    def message(self, room: int) -> str:
        """What is to be answered."""
        said, quote, talk = self.request.said, self.request.quote, self.request.talk
        if len(self.request.callers) > 1:
            names = ", ".join(self.labels.of(*caller) for caller in self.request.callers.items())
            heading = SEVERAL_HEADING.format(names=names)
            each = (room - estimate_tokens(heading)) // len(said)
            lines = (f"{self._speaker(t)}: {quoted_within(self._heard(t), each)}" for t in said)
            return "\n".join((heading, *lines))
        to = self._name_of(quote.author.id, quote.author.name) if quote else ""
        if quote and quote.text and not (talk and _is_all_of(quote, talk[-1])):
            to += f": {self.quoted(quote.text, room // 4)}"
        elif not self.strategy.reads_surroundings:
            to = ""
        speaker, words = self._speaker(said[-1], to), "\n".join(map(self._heard, said))
        return f"{speaker}: {quoted_within(words, room - estimate_tokens(speaker))}"

    def line(self, turn: StoredTurn, tokens: int) -> str:
        speaker = self._speaker(turn, self._replied_to(turn))
        return f"{speaker}: {self.quoted(self._heard(turn), tokens)}"

    def window(self, room: int) -> tuple[Sequence[StoredTurn], int]:
        """The last turns, as many as fit, and the order at which the next window is to start.

        A window that slid at every turn would miss a model's prompt cache, so it moves in jumps.
        """
        talk = self.request.talk
        turns = fitting(reversed(talk), room, self._cost)[::-1]
        start = next((t.talk_from for t in reversed(own_lines(self.request)) if t.talk_from), 0)
        if turns and start >= turns[0].order:
            turns = [turn for turn in turns if turn.order >= start] or turns
        elif start and len(turns) > FEWEST_TO_HALVE:
            turns = turns[len(turns) // 2 :]
        start = (*turns, *self.request.said)[0].order
        if self.request.is_small_talk and len(turns) > TURNS_FOR_SMALL_TALK:
            turns = turns[-TURNS_FOR_SMALL_TALK // 2 :]
        return turns, start

    def history(self, turns: Sequence[StoredTurn]) -> Iterator[ChatMessage]:
        for before, turn in zip((None, *turns), turns, strict=False):
            if stamp := self.stamp(turn, before):
                yield ChatMessage("user", stamp)
            yield self._in_history(turn)

    def stamp(self, turn: StoredTurn, before: StoredTurn | None) -> str:
        """The time of a first turn, and of one that follows a gap."""
        if not self.strategy.reads_surroundings or (before and turn.at - before.at < GAP):
            return ""
        at = self.request.local(turn.at)
        gap = f"{gap_in_words(turn.at - before.at)} later: " if before else ""
        return f"[{gap}{at:%a} {at.day} {at:%b %Y, %H:%M}]"

    @cached_property
    def _own_id(self) -> str:
        return character_id(self.request.character.id)

    @cached_property
    def _line_tokens(self) -> int:
        return int(self.strategy.prompt_tokens * LINE_SHARE)

    @cached_property
    def _by_message_id(self) -> dict[str, StoredTurn]:
        return {
            id_: turn
            for turn in (*self.missed, *self.request.talk)
            for id_ in (turn.id, *turn.sent_as)
        }

    @cached_property
    def _stamped(self) -> set[str]:
        talk = self.request.talk
        gaps = (t.key for b, t in pairwise(talk) if t.at - b.at >= GAP)
        return set(gaps) if self.strategy.reads_surroundings else set()

    def _in_history(self, turn: StoredTurn) -> ChatMessage:
        if (message := self._worded.get(turn.id)) is None:
            if turn.speaker_id == self._own_id:
                message = ChatMessage("assistant", clipped(self.mask(turn.text), self._line_tokens))
            else:
                message = ChatMessage("user", self.line(turn, self._line_tokens))
            self._worded[turn.id] = message
        return message

    def _cost(self, turn: StoredTurn) -> int:
        line = estimate_tokens(self._in_history(turn).text) + LINE_OVERHEAD_TOKENS
        return line + STAMP_TOKENS * (bool(self._stamped) and turn.key in self._stamped)

    def _speaker(self, turn: StoredTurn, replying_to: str = "") -> str:
        notes = ["moderator"] if turn.by_moderator else []
        # A platform's note about a member, such as "[joined the server]", is stored as a bot's.
        is_a_bot = turn.by_bot and not (is_the_casts(turn) or turn.text.startswith("["))
        if is_a_bot and self.strategy.reads_surroundings:
            notes.append("another bot")
        if replying_to:
            notes.append(f"replying to {replying_to}")
        return self.label_of(turn) + (f" ({', '.join(notes)})" if notes else "")

    def _replied_to(self, turn: StoredTurn) -> str:
        if not (turn.quotes and self.strategy.reads_surroundings):
            return ""
        if quoted := self._by_message_id.get(turn.quotes):
            return self._name_of(quoted.speaker_id, quoted.speaker)
        known = (t for t in self.request.talk if t.speaker_id == turn.quoted_speaker)
        return next(map(self.label_of, known), "an earlier message")

    def _name_of(self, speaker_id: str, name: str) -> str:
        return "you" if speaker_id == self._own_id else self.labels.of(speaker_id, name)

    def _heard(self, turn: StoredTurn) -> str:
        """Another character's line comes without its catchphrases, which are catching."""
        speaker = self.cast.get(turn.speaker_id)
        return without_catchphrases(turn.text, speaker) if speaker else turn.text


def _is_all_of(quote: Quote, turn: StoredTurn) -> bool:
    """A message may also have its speaker's name before the words, and a notice after them."""
    return quote.text.endswith(turn.text) or (quote.id in turn.sent_as and turn.text in quote.text)


def gap_in_words(length: timedelta) -> str:
    minutes = length.total_seconds() / 60
    units = (("month", 43_200), ("day", 1_440), ("hour", 60), ("minute", 1))
    name, size = next((unit for unit in units if minutes >= 1.9 * unit[1]), units[-1])
    return counted(round(minutes / size), name)
