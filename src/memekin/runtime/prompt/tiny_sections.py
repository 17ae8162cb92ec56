"""A turn's memories and knowledge for a tiny model: one list of plain facts.

Such a model heeds the last lines most, and takes an "I" that it reads for itself.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self

from memekin.memory.facts.history import Fact
from memekin.memory.facts.reading import told_of_another
from memekin.memory.knowledge.documents import Passage
from memekin.memory.recall import RecalledTurn, RecallResult
from memekin.memory.search.lexicon import ASKING
from memekin.memory.search.question import asks_of_the_past, is_a_question, may_want_a_reply
from memekin.memory.search.thesaurus import related
from memekin.memory.turns import SPEAKER, StoredTurn, is_the_casts
from memekin.memory.words import TurnFlag, has_flag, telling_terms, terms
from memekin.runtime.prompt.sections import (
    MOST_PROFILE_FACTS,
    MemoryLine,
    MemorySections,
    PromptSection,
    taught_line,
)
from memekin.runtime.prompt.strategy import is_asking
from memekin.runtime.prompt.text import touched
from memekin.runtime.prompt.tiny_lessons import (
    CHANGED_FACT,
    FACTS_HEADING,
    FROM_THE_FACTS,
    IF_UNTOLD,
)
from memekin.runtime.records.official_facts import OfficialFact

MOST_JUST_TOLD = 3
ALIKE = 0.5
"""The least likeness of two words in the thesaurus, as of "job" and "work"."""
MOSTLY = 0.5
"""A note that has more than this share of a question's words is taken to answer it."""
_OF_THEMSELVES = re.compile(
    r"""(?ix) \W* (?:wh(?:at|en|ere|o|ich)|how(?!\ do\b)) [^,.!?]{0,40}?
    (?: (?P<mine>(?:s|\bare|\bwere)\ my) | \b(?:do|did|am|was)\ i ) \b"""
)
"""As in "when is my birthday?" and "where do I work?"."""
_FOR_AN_OPINION = re.compile(
    r"""(?ix) \b (?: should | would | why | think | your | ur
    | (?<!\bcan\ ) (?:you|u) \b (?!\ (?:remember|recall|know)) ) \b"""
)
"""Or about the character itself. Reciting a fact is no answer to that."""
_OF_THE_TIME = frozenset(
    terms("day date today time year month week weekday weekend tomorrow yesterday")
)
_FRAMING = frozenset(terms(" ".join((*ASKING, "called", "name"))))


@dataclass(frozen=True, slots=True)
class PlainFacts:
    sections: list[PromptSection]
    direction: str
    """If the message asks for a fact, what to do with them. Any talk would then distract."""


class TinySections(MemorySections):
    def facts(
        self,
        found: RecallResult,
        passages: Sequence[Passage],
        known: Sequence[Passage],
        official: Sequence[OfficialFact],
    ) -> PlainFacts:
        heading = f"{self._transcript.asker}'s standing wishes:"
        wishes = self._fill(heading, 0.2, map(self._wish, found.wishes))
        asked = set(terms(self._transcript.request.unaddressed))
        apt = touched(((frozenset(terms(each.text)), each) for each in reversed(official)), asked)
        taught = self._notes(0.3, (MemoryLine(taught_line(each)) for each in apt))
        knowledge = self._notes(0.4, map(self._plain_passage, passages))
        facts = _most_apt(found, asked)
        profile = self._notes(0.35, map(self._plain_fact, facts))
        turns = self._notes(
            0.45, self._turns([*self._just_told(asked), *found.turns], facts[: len(profile)])
        )
        past = self._notes(0.3, map(self._episode, (*found.summary, *found.episodes)))
        rest = [MemoryLine(taught_line(each)) for each in reversed(official) if each not in apt]
        rest += [self._plain_passage(p) for p in known if all(p.text != it.text for it in passages)]
        notes, direction = self._chosen([*taught, *knowledge], [*profile, *turns, *past], rest)
        sections = wishes, PromptSection(FACTS_HEADING, notes[::-1])
        return PlainFacts([each for each in sections if each.notes], direction)

    def _chosen(
        self, found: list[MemoryLine], remembered: list[MemoryLine], rest: list[MemoryLine]
    ) -> tuple[list[MemoryLine], str]:
        """As few as will do, the most apt first, and what the model is to do with them.

        `found` and `rest` are official, and only the first were found by a search.
        """
        request = self._transcript.request
        topic = _Topic.of(request.unaddressed)
        if not is_asking(request):
            return [*found, *topic.nearest(remembered)], ""
        official = [*found, *self._notes(1, rest)]
        wants_a_fact = not (request.is_gentle or _FOR_AN_OPINION.search(request.unaddressed))
        if wants_a_fact and (answer := self._answer(topic, official, remembered)):
            return answer
        apt, date = topic.nearest([*official, *remembered]), self._date()
        others = [n for n in (*(official if wants_a_fact else found), *remembered) if n not in apt]
        return [*apt, *date, *others] if topic.has_a_time else [*apt, *others, *date], ""

    def _answer(
        self, topic: "_Topic", official: list[MemoryLine], remembered: list[MemoryLine]
    ) -> tuple[list[MemoryLine], str] | None:
        """The notes that settle a question, if any do. Official ones silence what members said."""
        if not topic.terms:
            return (self._date(), FROM_THE_FACTS) if topic.has_a_time else None
        if personal := _OF_THEMSELVES.match(self._transcript.request.unaddressed):
            if apt := topic.nearest([*official, *remembered]):
                return [*_changes_to(apt, remembered), *apt], FROM_THE_FACTS
            if personal["mine"]:  # it may be in the talk in other words
                lately = self._turns(
                    [RecalledTurn(turn, 0) for turn in self._told()[:MOST_JUST_TOLD]], ()
                )
                return [*remembered, *self._notes(0.3, lately)], IF_UNTOLD
            return None
        for notes in (official, remembered):
            if apt := [note for note in topic.nearest(notes) if topic.share_in(note) > MOSTLY]:
                return apt, FROM_THE_FACTS
        return None

    def _notes(self, share: float, notes: Iterable[MemoryLine]) -> Sequence[MemoryLine]:
        return self._fill(FACTS_HEADING, share, iter(notes)).notes

    def _date(self) -> list[MemoryLine]:
        request = self._transcript.request
        now, asked = request.now, set(terms(request.unaddressed))
        line = f"- Today is {now:%A}, {now.day} {now:%B %Y}."
        for word, says, days in (
            ("tomorrow", "Tomorrow is", 1),
            ("yesterday", "Yesterday was", -1),
        ):
            if asked.issuperset(terms(word)):
                day = now + timedelta(days=days)
                line += f" {says} {day:%A}, {day.day} {day:%B}."
        line += f" The time is {now:%H:%M}." * asked.issuperset(terms("time"))
        return [*self._notes(0.2, [MemoryLine(line)])]

    def _just_told(self, asked: set[str]) -> list[RecalledTurn]:
        """The recent lines that a question touches, since it looks for no answer in the talk."""
        apt = touched(((frozenset(terms(turn.text)), turn) for turn in self._told()), asked)
        most = MOST_JUST_TOLD * is_asking(self._transcript.request)
        return [RecalledTurn(turn, 0) for turn in apt[:most]]

    def _told(self) -> list[StoredTurn]:
        """Members' statements in the talk, the newest first.

        The asker's that state a fact are left to the facts, which know whether they still hold.
        """
        request = self._transcript.request
        return [
            turn
            for turn in reversed(request.talk)
            if not (is_the_casts(turn) or is_a_question(turn.text))
            if not (turn.claims and turn.speaker_id in request.callers)
        ]

    def _turns(
        self, recalled: Sequence[RecalledTurn], facts: Sequence[Fact]
    ) -> Iterable[MemoryLine]:
        """Without questions, replies, what no longer holds or what a fact shows, unless the past
        is asked for."""
        changed = [fact for fact in facts if fact.later]
        shown = {turn.key for fact in changed for turn in (*fact.sources, fact.later) if turn}
        told = {term for fact in facts for term in terms(fact.claim.words)}
        sources = {fact.sources[-1].key for fact in facts}
        text = self._transcript.request.text
        wants_past = asks_of_the_past(text) or may_want_a_reply(text)
        for each in {each.turn.key: each for each in recalled}.values():
            turn = each.turn
            is_shown = turn.key in shown or (
                turn.key in sources and told.issuperset(terms(turn.text))
            )
            is_no_fact = turn.answers or has_flag(turn.text, TurnFlag.ONLY_ASKS)
            if wants_past or not (each.outdated or is_shown or is_no_fact):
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


@dataclass(frozen=True, slots=True)
class _Topic:
    terms: set[str]
    has_a_time: bool

    @classmethod
    def of(cls, message: str) -> Self:
        asked = telling_terms(message.replace("for a living", "for a job"))  # which is no home
        return cls(asked - _OF_THE_TIME - _FRAMING, not _OF_THE_TIME.isdisjoint(terms(message)))

    def nearest(self, notes: Sequence[MemoryLine]) -> list[MemoryLine]:
        """Those with a word of it, and then those with a like word."""
        held = [(frozenset(terms(note.line)), note) for note in notes]
        same, alike = touched(held, self.terms), set().union(*map(_alike, self.terms))
        return [*same, *(note for note in touched(held, alike) if note not in same)]

    def share_in(self, note: MemoryLine) -> float:
        held = terms(note.line)
        return sum(not _alike(term).isdisjoint(held) for term in self.terms) / len(self.terms)


def _alike(term: str) -> set[str]:
    return {term, *(word for word, likeness in related(term) if likeness >= ALIKE)}


def _changes_to(apt: Sequence[MemoryLine], notes: Sequence[MemoryLine]) -> list[MemoryLine]:
    """Later words on the same thing, such as "sold the Fiat", need not touch the question."""
    told = [turn for note in apt for turn in note.turns]

    def is_a_change(later: StoredTurn) -> bool:
        named = telling_terms(later.text)
        is_on_it = any(t.order < later.order and named & telling_terms(t.text) for t in told)
        return is_on_it and later not in told and has_flag(later.text, TurnFlag.CHANGE)

    return [note for note in notes if note not in apt and any(map(is_a_change, note.turns[:1]))]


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
        if names_it and has_flag(turn.text, TurnFlag.CHANGE):
            return replace(fact, later=turn)
    return fact
