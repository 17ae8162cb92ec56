"""A turn's memories and knowledge for a tiny model: one list of plain facts.

Such a model heeds the last lines most, and takes an "I" that it reads for itself.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from memekin.memory.facts.history import Fact
from memekin.memory.facts.reading import told_of_another
from memekin.memory.knowledge.documents import Passage
from memekin.memory.recall import RecalledTurn, RecallResult
from memekin.memory.search.question import asks_of_the_past, is_a_question
from memekin.memory.search.thesaurus import related
from memekin.memory.turns import SPEAKER
from memekin.memory.words import TurnFlag, flags_of, terms, words
from memekin.runtime.prompt.persona import CHANGED_FACT, FACTS_HEADING
from memekin.runtime.prompt.sections import (
    MOST_PROFILE_FACTS,
    MemoryLine,
    MemorySections,
    PromptSection,
    taught_line,
)
from memekin.runtime.prompt.strategy import is_asking
from memekin.runtime.prompt.text import touched
from memekin.runtime.records.official_facts import OfficialFact

MOST_JUST_TOLD = 2
ALIKE = 0.5
"""The least likeness of two words in the thesaurus, as of "job" and "work"."""
_OF_THE_TIME = frozenset(terms("day date today time year month week weekday tomorrow yesterday"))


class TinySections(MemorySections):
    def facts(
        self,
        found: RecallResult,
        passages: Sequence[Passage],
        known: Sequence[Passage],
        official: Sequence[OfficialFact],
    ) -> list[PromptSection]:
        """Only a question gets the date, and the knowledge that it does not seem to touch."""
        request = self._transcript.request
        asks, asked = is_asking(request), set(terms(request.unaddressed))
        apt = touched(((frozenset(terms(each.text)), each) for each in reversed(official)), asked)
        texts = {each.text for each in passages}
        heading = f"{self._transcript.asker}'s standing wishes:"
        wishes = self._fill(heading, 0.2, map(self._wish, found.wishes))
        date = self._notes(0.2, [self._date(asked)] * asks)
        taught = self._notes(0.3, (MemoryLine(taught_line(each)) for each in apt))
        knowledge = self._notes(0.4, map(self._plain_passage, passages))
        facts = _most_apt(found, asked)
        profile = self._notes(0.35, map(self._plain_fact, facts))
        turns = self._notes(
            0.45, self._turns([*self._just_told(asked), *found.turns], facts[: len(profile)])
        )
        past = self._notes(0.3, map(self._episode, (*found.summary, *found.episodes)))
        rest = [MemoryLine(taught_line(each)) for each in reversed(official) if each not in apt]
        rest += [self._plain_passage(each) for each in known if each.text not in texts]
        notes = [*taught, *knowledge, *profile, *turns, *past, *self._notes(1, rest * asks)]
        topic = asked - _OF_THE_TIME
        alike = {word for term in topic for word, likeness in related(term) if likeness >= ALIKE}
        notes.sort(key=lambda note: _distance(terms(note.line), topic, alike))
        is_touched = bool(notes) and not topic.isdisjoint(terms(notes[0].line))
        wants_the_date = asked & _OF_THE_TIME and not is_touched
        notes = [*date, *notes] if wants_the_date else [*notes, *date]
        return [each for each in (wishes, PromptSection(FACTS_HEADING, notes[::-1])) if each.notes]

    def _notes(self, share: float, notes: Iterable[MemoryLine]) -> Sequence[MemoryLine]:
        return self._fill(FACTS_HEADING, share, iter(notes)).notes

    def _date(self, asked: set[str]) -> MemoryLine:
        now = self._transcript.request.now
        line = f"- Today is {now:%A}, {now.day} {now:%B %Y}."
        for word, says, days in (
            ("tomorrow", "Tomorrow is", 1),
            ("yesterday", "Yesterday was", -1),
        ):
            if asked.issuperset(terms(word)):
                day = now + timedelta(days=days)
                line += f" {says} {day:%A}, {day.day} {day:%B}."
        return MemoryLine(line + f" The time is {now:%H:%M}." * asked.issuperset(terms("time")))

    def _just_told(self, asked: set[str]) -> list[RecalledTurn]:
        """The asker's recent lines that a question touches: it looks for no answer in the talk.

        A line that states a fact is left to the facts, which know whether it still holds.
        """
        request = self._transcript.request
        theirs = (turn for turn in reversed(request.talk) if turn.speaker_id in request.callers)
        told = (turn for turn in theirs if not (turn.claims or is_a_question(turn.text)))
        apt = touched(((frozenset(terms(turn.text)), turn) for turn in told), asked)
        return [RecalledTurn(turn, 0) for turn in apt[: MOST_JUST_TOLD * is_asking(request)]]

    def _turns(
        self, recalled: Sequence[RecalledTurn], facts: Sequence[Fact]
    ) -> Iterable[MemoryLine]:
        """Without what no longer holds, unless that is asked for, or what a fact shows already."""
        changed = [fact for fact in facts if fact.later]
        shown = {turn.key for fact in changed for turn in (*fact.sources, fact.later) if turn}
        told = {term for fact in facts for term in terms(fact.claim.words)}
        sources = {fact.sources[-1].key for fact in facts}
        wants_past = asks_of_the_past(self._transcript.request.text)
        for each in {each.turn.key: each for each in recalled}.values():
            turn = each.turn
            is_shown = turn.key in shown or (
                turn.key in sources and told.issuperset(terms(turn.text))
            )
            if wants_past or not (each.outdated or is_shown):
                yield self._turn(each)

    def _plain_passage(self, passage: Passage) -> MemoryLine:
        if passage.at:
            return self._passage(passage)
        return MemoryLine(f"- {self._passage_text(passage)}", passage=passage)

    def _plain_fact(self, fact: Fact) -> MemoryLine:
        claim, name, source = fact.claim, self._transcript.asker, fact.sources[-1]
        if later := fact.later:
            old, new = self._quote(claim.words, 0.5), self._quote(later.text, 0.8)
            line = CHANGED_FACT.format(name=name, old=old, new=new)
            return MemoryLine(line, source.key, [source.speaker_id], [source, later])
        told = claim.words
        if claim.is_quotation:
            line = f"- {name} said: {self._quote(told, 0.5)}"
            return MemoryLine(line, source.key, [source.speaker_id], [source])
        if claim.subject == SPEAKER:
            told = f"{name} {told_of_another(claim.relation)} {claim.object}"
        told = re.sub(r"(?i)\bmy\b", lambda _: f"{name}'s", told)
        return MemoryLine(f"- {self._quote(told, 0.5)}", source.key, [source.speaker_id], [source])


def _distance(held: Collection[str], topic: set[str], alike: set[str]) -> int:
    """Notes at one distance keep their order, which is that of trust."""
    return 0 if topic.intersection(held) else 1 if alike.intersection(held) else 2


def _most_apt(found: RecallResult, asked: set[str]) -> list[Fact]:
    """Those that share a word with the message come first, and then those that recall found."""
    recalled = {each.turn.key for each in found.turns}

    def remoteness(fact: Fact) -> tuple[bool, bool, bool]:
        is_untouched = asked.isdisjoint(terms(fact.claim.words))
        return is_untouched, fact.sources[-1].key not in recalled, fact.later is None

    facts = [_with_later_words(fact, found.profile) for fact in found.profile]
    return sorted(facts, key=remoteness)[:MOST_PROFILE_FACTS]


def _with_later_words(fact: Fact, profile: Sequence[Fact]) -> Fact:
    """A newer fact's line may name this one's object as it tells of a change. A larger model
    weighs the two by their dates."""
    named, source = set(terms(fact.claim.object)), fact.sources[-1]
    for turn in (each.sources[-1] for each in profile if named and not fact.later):
        names_it = turn.order > source.order and named.issubset(terms(turn.text))
        if names_it and flags_of(turn.text, words(turn.text)) >> TurnFlag.CHANGE & 1:
            return replace(fact, later=turn)
    return fact
