"""A turn's prompt, within a fixed budget. Building one changes nothing.

Its parts come in the order in which they change, so that providers cache the start: the character,
its community, the room's talk, and this turn's time, memories, instructions and message.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from memekin.characters import Character
from memekin.core.models import ChatMessage, cost, estimate_tokens
from memekin.core.reasons import Reason
from memekin.memory.knowledge.documents import Passage
from memekin.memory.recall import RecallResult
from memekin.memory.turns import StoredTurn, character_id
from memekin.runtime.prompt.catching_up import catch_up_instruction, missed_section
from memekin.runtime.prompt.language import language_line
from memekin.runtime.prompt.persona import fitted_persona
from memekin.runtime.prompt.sections import (
    JOKES_HEADING,
    KNOWLEDGE_HEADING,
    TAUGHT_HEADING,
    MemoryLine,
    MemorySections,
    PromptSection,
    instructions_for,
    joke_line,
    knowledge_lines,
    place_line,
    taught_line,
    time_lines,
)
from memekin.runtime.prompt.strategy import Strategy
from memekin.runtime.prompt.talk import STAMP_TOKENS, Transcript
from memekin.runtime.prompt.text import Labels, fitting
from memekin.runtime.prompt.tiny_lessons import FACTS_HEADING, IF_UNTOLD, UNTOLD
from memekin.runtime.prompt.tiny_sections import TinySections
from memekin.runtime.records.action_log import Provenance
from memekin.runtime.records.official_facts import OfficialFact
from memekin.runtime.records.turns import TurnRequest
from memekin.safety.links import AddressMask

TAUGHT_SHARE = 0.15
"""The most that official facts may take of what the character leaves."""
JOKES_SHARE = 0.15
MESSAGE_SHARE = 0.6
"""The most that the message may take of what is then left."""
INSTRUCTIONS_SHARE = 0.4
"""The most that mood, lore and instructions may take of what the message leaves."""
WINDOW_SHARE = 0.45
"""The most that the last turns may take of what is then left. Memory gets the rest."""
MISSED_SHARE = 0.85
"""Of what memory gets."""
NOTES_HEADING = "Notes that only you can see:"
NOW_HEADING = "Now, in your own voice as {name}, answer:"
"""Without it, a small model answers any line of others' talk. After memories, it ignores those."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Prompt:
    transcript: Transcript
    reserved: int
    """How many of its tokens go to the actions."""
    other_speakers: Sequence[str]
    """Everyone in whose voice the reply must not go on."""
    stable: Sequence[ChatMessage]
    """The character and its community."""
    known: Sequence[Passage]
    """The knowledge that is there whole."""
    other_official_facts: Sequence[OfficialFact]
    """Those for which that had no room."""
    joke_sources: Sequence[StoredTurn] = ()
    """The turns on which its running jokes rest."""
    history: Sequence[ChatMessage]
    window: Sequence[StoredTurn]
    """The turns of `history`."""
    talk_from: int
    shown: frozenset[str]
    """The keys of the turns that recall need not bring back."""
    time: Sequence[str]
    memory_tokens: int
    sections: Sequence[PromptSection] = ()
    instructions: Sequence[str]
    message: str
    direction: str = ""
    """What a tiny model is to do with the facts. It comes last, and replaces the talk."""
    found_passages: Sequence[Passage] = ()
    provenance: Provenance = Provenance()  # noqa: RUF009 - it is frozen
    is_bare: bool = False
    """It holds no talk and no memory."""

    @classmethod
    def of(
        cls,
        request: TurnRequest,
        cast: Mapping[str, Character],
        strategy: Strategy,
        *,
        conduct: str = "",
        known: Sequence[Passage] = (),
        missed: Sequence[StoredTurn] = (),
        mask: AddressMask = AddressMask(),  # noqa: B008 - it is frozen
        offers: Sequence[str] = (),
        reserved: int = 0,
    ) -> Self:
        """Without its memories, since recall needs to know which turns are shown already."""
        speakers = {character_id(id_): each for id_, each in cast.items()}
        labels = Labels({id_: each.name for id_, each in speakers.items()})
        callers = [labels.of(id_, name) for id_, name in request.callers.items()]
        transcript = Transcript(
            request=request,
            strategy=strategy,
            cast=speakers,
            labels=labels,
            mask=mask,
            missed=missed,
        )
        persona = fitted_persona(request.character, strategy, conduct)
        system, *examples = persona.messages
        room = strategy.prompt_tokens - reserved - sum(map(cost, persona.messages))
        community, other_facts = _community(transcript, known, int(room * TAUGHT_SHARE))
        jokes = fitting(
            request.jokes, int(room * JOKES_SHARE), lambda e: estimate_tokens(joke_line(e.joke))
        )
        if jokes:  # last, so that all before them stays cached
            community += JOKES_HEADING, *(joke_line(each.joke) for each in jokes)
        time = [*time_lines(transcript)]
        fixed = (*community, *time, NOTES_HEADING, NOW_HEADING, request.character.name)
        room -= sum(estimate_tokens(line) + 1 for line in fixed)
        message = transcript.message(int(room * MESSAGE_SHARE))
        room -= estimate_tokens(message) + STAMP_TOKENS * strategy.reads_surroundings
        hints = [catch_up_instruction(missed, transcript), *offers] if missed else offers
        instructions = instructions_for(transcript, persona, hints, int(room * INSTRUCTIONS_SHARE))
        room -= sum(estimate_tokens(line) + 1 for line in instructions)
        fit, talk_from = transcript.window(int(room * WINDOW_SHARE))
        window, hidden = strategy.window(fit, request, cast)
        history = [*transcript.history(window)]
        return cls(
            transcript=transcript,
            reserved=reserved,
            # Several callers may each head a line of the reply.
            other_speakers=[name for name in labels if name not in callers or callers[1:] == []],
            stable=[replace(system, text="\n".join((system.text, *community))), *examples],
            known=known,
            other_official_facts=other_facts,
            joke_sources=[turn for each in jokes for turn in each.turns],
            history=history,
            window=window,
            talk_from=talk_from,
            shown=frozenset(turn.key for turn in (*request.said, *window, *hidden)),
            time=time,
            memory_tokens=room - sum(map(cost, history)),
            instructions=instructions,
            message=message,
        )

    def remembering(
        self,
        found: RecallResult,
        passages: Sequence[Passage] = (),
        mask: AddressMask | None = None,
    ) -> Self:
        transcript = replace(self.transcript, mask=mask) if mask else self.transcript
        request, room, missed = transcript.request, self.memory_tokens, transcript.missed
        earlier = (
            [missed_section(missed, self.shown, transcript, int(room * MISSED_SHARE))]
            if missed
            else []
        )
        room -= sum(each.tokens for each in earlier)
        official, direction = self.other_official_facts, ""
        if self.strategy.reads_surroundings:
            known = {passage.text for passage in self.known}
            more = [passage for passage in passages if passage.text not in known]
            sections = MemorySections(transcript, room).sections(found, more, official)
        else:
            room -= estimate_tokens(IF_UNTOLD + transcript.asker)
            facts = TinySections(transcript, room).facts(found, passages, self.known, official)
            sections = facts.sections
            if len(request.callers) == 1 and not (missed or request.in_view or request.hints):
                direction = facts.direction
        sections += earlier
        notes = [note for section in sections for note in section.notes]
        provenance = Provenance.of(
            request.place.room,
            self.window,
            recalled=[*(turn for note in notes for turn in note.turns), *self.joke_sources],
            sources=[note.source for note in notes if note.source],
            people=[
                *(person for note in notes for person in note.people),
                *(turn.speaker_id for turn in self.joke_sources),
            ],
            quote=request.quote,
            earlier=[note.earlier for note in notes if note.earlier],
        )
        recalled = (name for name in transcript.labels if name not in self.other_speakers)
        is_one, confided = (
            len(request.callers) == 1,
            not all(map(request.place.may_keep, found.audiences)),
        )
        return replace(
            self,
            other_speakers=[*self.other_speakers, *(recalled if is_one else ())],
            sections=sections,
            direction=direction,
            found_passages=passages,
            provenance=replace(provenance, confided=confided, talk_from=self.talk_from),
        )

    def without_lines_to_copy(self) -> Self:
        """With no talk, and no character's recalled lines."""
        cast = self.transcript.cast
        casts = {n.source for n in self._notes if any(t.speaker_id in cast for t in n.turns[:1])}
        sections = [section.without(casts) for section in self.sections]
        return replace(self, history=(), sections=sections, is_bare=True)

    def messages(self) -> list[ChatMessage]:
        request, history = self.transcript.request, () if self.direction else self.history
        if request.task:
            task = self.transcript.mask(request.task)
            # A welcome names each newcomer's language itself.
            language = "" if request.kind is Reason.WELCOME else language_line(self.transcript)
            lines = [*self.time[:1], task, *filter(None, [language])]
            return [*self._start, ChatMessage("user", "\n".join(lines))]
        while history and history[0].role == "assistant":
            history = history[1:]
        notes = [line for section in self.sections for line in section.lines]
        lines = [*self.time, *notes, *self.instructions]
        if self.sections and self.sections[-1].heading == FACTS_HEADING and not request.is_gentle:
            lines = [*self.instructions, *notes]
        now = NOW_HEADING.format(name=request.character.name)
        follows_talk = bool(history) and history[-1].role == "user"
        if self.strategy.reads_surroundings:
            lines = [*[""] * follows_talk, NOTES_HEADING, *lines, "", now]
        elif not notes and follows_talk:
            lines = ["", *lines, now]
        elif not notes and self.is_bare:
            lines.append(now)
        elif lines:
            lines = [*[""] * follows_talk, *lines, ""]
        closing = filter(None, [self.direction.format(name=self.transcript.asker)])
        last = ChatMessage("user", "\n".join([*lines, self.message, *closing]))
        *earlier, last = _merged([*self._start, *history, last])
        pictures = () if self.is_bare else request.in_view
        return [*earlier, replace(last, pictures=pictures, described=True)]

    @property
    def chatter(self) -> list[StoredTurn]:
        """The stored lines in it that are kept only for a while, earlier retellings among them."""
        request = self.transcript.request
        turns = (*self._talk, *self.earlier, *(turn for turn in request.said if turn.stored))
        return [turn for turn in turns if self._expires(turn)]

    @property
    def earlier(self) -> Iterator[StoredTurn]:
        """The lines from before the window that it holds for this message's sake."""
        return (note.earlier for note in self._notes if note.earlier)

    @property
    def lasting(self) -> Iterator[str]:
        """What it holds besides chatter, the character and the message, line by line."""
        request = self.transcript.request
        yield from (t.text for t in (*self._talk, *self.earlier) if not self._expires(t))
        yield from (note.line for note in self._notes if not note.earlier)
        yield from (passage.text for passage in self.known)
        yield from (fact.text for fact in request.official_facts)
        yield from (joke_line(each.joke) for each in request.jokes)
        yield from (place_line(self.transcript), *self.time, request.task)

    @property
    def strategy(self) -> Strategy:
        return self.transcript.strategy

    @property
    def passages(self) -> list[Passage]:
        """Those of the passages found that it holds."""
        held = {each.text for each in (*self.known, *(n.passage for n in self._notes)) if each}
        return [passage for passage in self.found_passages if passage.text in held]

    @property
    def held(self) -> set[str]:
        """The keys of all the turns and episodes that it draws on."""
        return {*self.shown, *self.provenance.sources, *self.provenance.also_shown}

    @property
    def _start(self) -> Sequence[ChatMessage]:
        """`stable`, less the lesson in not knowing unless this turn needs it."""
        if not self.strategy.learns_from_turns or self.direction == IF_UNTOLD:
            return self.stable
        lesson = UNTOLD.turns(self.transcript.request.character)
        return [message for message in self.stable if message not in lesson]

    @property
    def _notes(self) -> Iterator[MemoryLine]:
        return (note for section in self.sections for note in section.notes)

    @property
    def _talk(self) -> Sequence[StoredTurn]:
        return () if self.transcript.request.task else self.window

    def _expires(self, turn: StoredTurn) -> bool:
        """The history that a client sends with its message is its own, and is never stored."""
        chat = self.transcript.request.chat
        return turn.chatter and not (chat and chat.earlier and turn.stored is None)


def _community(
    transcript: Transcript, known: Sequence[Passage], room: int
) -> tuple[list[str], Sequence[OfficialFact]]:
    """Its lines, and the official facts for which they have no `room`."""
    facts = transcript.request.official_facts
    if not transcript.strategy.reads_surroundings:
        return [place_line(transcript)], facts
    newest = fitting(reversed(facts), room, lambda fact: estimate_tokens(taught_line(fact)) + 1)
    lines = ["", place_line(transcript)]
    if newest:
        lines += TAUGHT_HEADING, *map(taught_line, reversed(newest))
    if known:
        lines += KNOWLEDGE_HEADING, *knowledge_lines(known)
    return lines, facts[: len(facts) - len(newest)]


def _merged(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    """Some chat templates refuse two turns in a row from one role."""
    merged: list[ChatMessage] = []
    for message in messages:
        if merged and merged[-1].role == message.role:
            message = ChatMessage(message.role, f"{merged.pop().text}\n{message.text}")
        merged.append(message)
    return merged
