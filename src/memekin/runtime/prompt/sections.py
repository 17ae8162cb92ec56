"""The parts of a prompt after the character: its community, and what changes with each turn."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from memekin.characters.macros import expand
from memekin.core.clock import day_of
from memekin.core.models import estimate_tokens
from memekin.core.platform import platform_of
from memekin.emotion.mood import EAGER, RELUCTANT, MoodAndAffinity
from memekin.memory.episodes import Episode
from memekin.memory.facts.history import Fact
from memekin.memory.jokes.records import RunningJoke
from memekin.memory.knowledge.documents import Passage
from memekin.memory.recall import RecalledTurn, RecallResult
from memekin.memory.turns import StoredTurn
from memekin.memory.words import terms
from memekin.runtime.prompt.language import language_line
from memekin.runtime.prompt.persona import FittedPersona
from memekin.runtime.prompt.repetition import other_openings
from memekin.runtime.prompt.strategy import is_asking, own_lines
from memekin.runtime.prompt.talk import GAP, Transcript, gap_in_words
from memekin.runtime.prompt.text import clipped, fitting, quoted, quoted_within, touched
from memekin.runtime.records.official_facts import OfficialFact
from memekin.schedule.zones import zone_in_words

FEWEST_TOKENS = 12
"""A line that would be cut shorter than this is left out."""
GENTLY = "This person is in real distress. Drop the act and the jokes: be plain and kind."
NOTE_SHARE, LONGEST_NOTE_TOKENS = 0.25, 250
"""The most for one memory, so that a long one cannot crowd out the rest."""
NAME_TOKENS, TOPIC_TOKENS = 30, 150
MOST_PROFILE_FACTS = 8
KNOWLEDGE_HEADING, TAUGHT_HEADING = "The owner's knowledge:", "Moderators have taught you:"
JOKES_HEADING = "Running jokes here, as members use them. Play along, and do not explain unasked:"
PLATFORM_NAMES = {"discord": "Discord", "telegram": "Telegram", "x": "X"}


def place_line(transcript: Transcript) -> str:
    request, details = transcript.request, transcript.request.room_details
    platform = PLATFORM_NAMES.get(platform_of(request.message.account))
    if request.place.owner:
        line = "This is a private chat with one person"
    elif platform == "X":
        line = "This is a public thread"
    else:
        line = "This is a group chat"
    line += f" on {platform}" if platform else ""
    if details.name:
        line += f", called {transcript.quoted(details.name, NAME_TOKENS)}"
    if details.community:
        line += f", in the community {transcript.quoted(details.community, NAME_TOKENS)}"
    topic = details.topic and f" Its topic: {transcript.quoted(details.topic, TOPIC_TOKENS)}"
    return f"{line}.{topic}"


def taught_line(fact: OfficialFact) -> str:
    return f"- {quoted(fact.text)}"


def joke_line(joke: RunningJoke) -> str:
    meaning = quoted(joke.meaning) if joke.meaning else "you do not know what it means"
    return f"- {quoted(joke.phrase)}: {meaning}"


def knowledge_lines(passages: Sequence[Passage]) -> Iterator[str]:
    """Whole documents, each under its name."""
    for source, run in groupby(passages, key=lambda passage: passage.source):
        yield f"From {quoted_within(source, 12)}:"
        yield from (f"- {quoted(passage.text)}" for passage in run)


def the_time(now: datetime) -> str:
    return f"It is {now:%A}, {now.day} {now:%B %Y, %H:%M} ({zone_in_words(str(now.tzinfo))})."


def time_lines(transcript: Transcript) -> Iterator[str]:
    request = transcript.request
    if not transcript.strategy.reads_surroundings:
        return
    yield the_time(request.now)
    said = request.said[0].at
    if request.talk and (gap := said - request.talk[-1].at) >= GAP:
        yield f"The talk above ended {gap_in_words(gap)} before the message below."


def instructions_for(
    transcript: Transcript, persona: FittedPersona, hints: Sequence[str], room: int
) -> list[str]:
    """Filled in order of need, and shown with the most needed nearest the question."""
    request = transcript.request
    if request.is_gentle:
        return [*filter(None, [language_line(transcript)]), GENTLY]
    kept = []
    for line, share in _instructions(transcript, persona, hints, room):
        if line and (allowed := int(room * share)) >= min(FEWEST_TOKENS, estimate_tokens(line)):
            kept.append(clipped(line, allowed))
            room -= estimate_tokens(kept[-1]) + 1
    if transcript.strategy.follows_hints:
        said = [transcript.mask(turn.text) for turn in own_lines(request)]
        kept += filter(None, [other_openings(said, request.character)])
    return kept[::-1]


def _instructions(
    transcript: Transcript, persona: FittedPersona, hints: Sequence[str], room: int
) -> Iterator[tuple[str, float]]:
    """Each line, with its share of what is then left. A new line of the prompt goes here.

    Somebody in distress gets none of them.
    """
    request, asker = transcript.request, transcript.asker
    character, seed = request.character, request.message.id
    stance = request.stance or MoodAndAffinity.at_rest(character.temperament)

    def filled(text: str) -> str:
        return expand(text, character=character.name, user=asker, seed=seed, now=request.now)

    yield language_line(transcript), 1
    if stance.is_moved:
        curt = " You are in no mood to say much." * (stance.readiness < RELUCTANT)
        yield f"Right now you feel {stance.mood.words}, and it shows.{curt}", 1
    yield "You are in the mood to talk: ask something back." * (stance.readiness > EAGER), 1
    yield stance.closeness and f"To you, {asker} is {stance.closeness}.", 1
    yield "Keep it to one short remark." * request.is_unasked, 1
    yield character.instructions and filled(character.instructions), 0.5
    yield filled("\n".join(persona.timed)), 0.7
    lore: Sequence[str] = ()
    if character.lorebook.entries:
        talk = [turn.text for turn in (*request.talk, *request.said)]
        lore = character.lorebook.touched(talk, tokens=room // 2, seed=seed)
    if lore := [*lore, *persona.left_out_on(request.text, character.name)]:
        yield "\n".join(("You know:", *map(filled, lore))), 0.85
    for line in (*map(transcript.mask, request.hints), *hints):
        yield line, 1
    if request.company and transcript.strategy.follows_hints:
        others = ", ".join(request.company)
        yield f"Also here: {others}. Rarely, speak to one by name. Never speak for one.", 1
    owner = request.place.owner
    is_opening = not request.talk and (transcript.strategy.follows_hints or not is_asking(request))
    if owner and is_opening and (greeting := character.greeting_for(owner)):
        yield f"You opened with: {quoted_within(filled(greeting), room // 4)}", 1


@dataclass(frozen=True, slots=True)
class MemoryLine:
    line: str
    source: str | None = None
    """The key of the turn or episode that it comes from."""
    people: Sequence[str] = ()
    turns: Sequence[StoredTurn] = ()
    """All those whose words it shows, if they are kept for good."""
    earlier: StoredTurn | None = None
    """Or a line of the talk from before the window."""
    passage: Passage | None = None


@dataclass(frozen=True, slots=True)
class PromptSection:
    heading: str
    notes: Sequence[MemoryLine]

    @property
    def lines(self) -> list[str]:
        return [self.heading, *(note.line for note in self.notes)] if self.notes else []

    @property
    def tokens(self) -> int:
        return sum(estimate_tokens(line) + 1 for line in self.lines)

    def without(self, sources: Container[str | None]) -> "PromptSection":
        return PromptSection(self.heading, [n for n in self.notes if n.source not in sources])


class MemorySections:
    def __init__(self, transcript: Transcript, room: int) -> None:
        self._transcript = transcript
        self._left = room
        self._room = room

    def sections(
        self, found: RecallResult, passages: Sequence[Passage], official: Sequence[OfficialFact]
    ) -> list[PromptSection]:
        """Filled in order of need, and shown with the most trusted nearest the question.

        Of the `official` facts, it shows those that the message touches.
        """
        asker, request = self._transcript.asker, self._transcript.request
        wishes = self._fill(f"{asker}'s standing wishes:", 0.2, map(self._wish, found.wishes))
        by_terms = ((frozenset(terms(each.text)), each) for each in reversed(official))
        apt = touched(by_terms, set(terms(request.unaddressed))) if official else []
        taught = self._fill(TAUGHT_HEADING, 0.3, (MemoryLine(taught_line(each)) for each in apt))
        turns = self._fill("You remember:", 0.55, map(self._turn, found.turns))
        knowledge = self._fill(KNOWLEDGE_HEADING, 0.5, map(self._passage, passages))
        recalled = {note.source for note in turns.notes}
        facts = [f for f in found.profile if f.later or f.sources[-1].key not in recalled]
        profile = self._fill(
            f"{asker} has told you:", 0.2, map(self._fact, facts[:MOST_PROFILE_FACTS])
        )
        summary = self._fill("Earlier here:", 0.25, map(self._episode, found.summary))
        episodes = self._fill("Past conversations:", 0.2, map(self._episode, found.episodes))
        kept = [_reversed(summary), episodes, profile, wishes]
        kept += [_in_order_of_time(turns), taught, knowledge]
        return [section for section in kept if section.notes]

    def _fill(self, heading: str, share: float, notes: Iterator[MemoryLine]) -> PromptSection:
        room = min(self._left, int(self._room * share) + estimate_tokens(heading))
        room -= estimate_tokens(heading) + 1
        kept = fitting(notes, room, lambda note: estimate_tokens(note.line) + 1)
        section = PromptSection(heading, kept)
        self._left -= section.tokens
        return section

    def _turn(self, recalled: RecalledTurn) -> MemoryLine:
        turn = recalled.turn
        at = self._transcript.request.local(turn.at)
        is_todays = at.date() == self._transcript.request.now.date()
        when = day_of(at) + f", {at:%H:%M}" * (
            is_todays and self._transcript.strategy.reads_surroundings
        )
        when += ", no longer so" * recalled.outdated
        staff = " (moderator)" * turn.by_moderator
        line = f"- ({when}) {self._transcript.label_of(turn)}{staff}: {self._quote(turn.text)}"
        if turn.chatter:
            return MemoryLine(line, earlier=turn)
        return MemoryLine(line, turn.key, () if turn.answers else [turn.speaker_id], [turn])

    def _fact(self, fact: Fact) -> MemoryLine:
        more = f", before that {self._quote(fact.before.claim.object)}" if fact.before else ""
        turns = [each.sources[-1] for each in (fact, fact.before) if each]
        if later := fact.later:
            more += f"; but on {self._when(later.at)} they said {self._quote(later.text, 0.5)}"
            turns.append(later)
        line = f"- {self._quote(fact.claim.words, 0.5)} (since {self._when(fact.since)}{more})"
        return MemoryLine(line, turns[0].key, [turn.speaker_id for turn in turns], turns)

    def _wish(self, wish: Fact) -> MemoryLine:
        source = wish.sources[-1]
        line = f"- {self._quote(wish.claim.words, 0.5)}"
        return MemoryLine(line, source.key, [source.speaker_id], [source])

    def _episode(self, episode: Episode) -> MemoryLine:
        line = f"- ({self._when(episode.began)}) {self._quote(episode.summary or '', 0.6)}"
        return MemoryLine(line, episode.id, episode.people)

    def _passage(self, passage: Passage) -> MemoryLine:
        when = f", {day_of(passage.at)}" if passage.at else ""
        text = self._passage_text(passage)
        return MemoryLine(f"- ({quoted_within(passage.source, 12)}{when}) {text}", passage=passage)

    def _passage_text(self, passage: Passage) -> str:
        return quoted_within(passage.text, self._tokens(1.6))

    def _when(self, moment: datetime) -> str:
        return day_of(self._transcript.request.local(moment))

    def _quote(self, text: str, scale: float = 1) -> str:
        return self._transcript.quoted(text, self._tokens(scale))

    def _tokens(self, scale: float) -> int:
        return int(min(self._room * NOTE_SHARE, LONGEST_NOTE_TOKENS) * scale)


def _reversed(section: PromptSection) -> PromptSection:
    return PromptSection(section.heading, section.notes[::-1])


def _in_order_of_time(section: PromptSection) -> PromptSection:
    def moment(note: MemoryLine) -> tuple[datetime, int]:
        turn = note.earlier or note.turns[0]
        return turn.at, turn.order

    return PromptSection(section.heading, sorted(section.notes, key=moment))
