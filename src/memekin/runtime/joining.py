"""Whether a character joins in, or reacts, when a line in an open room calls on nobody."""

import re
from dataclasses import dataclass, replace

from memekin.core.messages import Message
from memekin.emotion.detector import Detector, Reading
from memekin.emotion.regard import PLAIN
from memekin.memory.memory import Memory
from memekin.memory.words import terms
from memekin.runtime.agenda import Burst, Passed, Reaction
from memekin.runtime.attendance import Attendance
from memekin.runtime.calls import Call, Calls, Grounds
from memekin.runtime.events import Event
from memekin.runtime.house_rules import Rules
from memekin.runtime.interest import KEEN, Interest, Interests
from memekin.runtime.partners import Partners
from memekin.runtime.pulse import Pulse
from memekin.runtime.traces import Outcome, Verdict

LINES_BETWEEN_REMARKS = 6
LINES_BEFORE_SHARING_A_FEELING, LINES_BEFORE_A_GLANCE = 6, 30
"""Since the last reaction."""
FEWEST_TERMS, FEWEST_WORDS = 2, 5
"""Fewer terms, as in "lol", leave nothing to answer. Fewer words belong to the line before."""
STRONG_FEELING = 0.8
EMOJI = {"joy": "🎉", "sadness": "😢", "surprise": "🤯", "fear": "😱"}
SHARE_HAD = "the cast has had its share of the room"

_HANDLE = re.compile(r"(?<!\w)@\w")
_LAUGHTER = re.compile(r"(?i)\b(?:lo+l|lmf?ao+|rofl|a?(?:ha){2,}h?)\b|[😂🤣💀]")


@dataclass(frozen=True, slots=True, kw_only=True)
class Joining:
    attendance: Attendance
    calls: Calls
    detector: Detector
    interests: Interests
    memory: Memory
    partners: Partners

    async def consider(
        self, chatter: Passed, rules: Rules, pulse: Pulse
    ) -> Burst | Reaction | Passed:
        """`pulse` is the room's just before this line."""
        heard, message = chatter.heard, chatter.heard.message
        sightings = {event.message.account: event for event in heard.events}
        awake = await self.attendance.awake_on(sightings, rules)
        if not awake or self._is_not_for_the_room(message):
            return chatter
        has_substance = len(terms(message.text)) >= FEWEST_TERMS or "?" in message.text
        partner = None if pulse.since_spoken else await self.partners.just_now(message)
        if partner in awake and has_substance:
            if not pulse.may_go_on:
                return _because(chatter, SHARE_HAD)
            return Burst(Call(partner, Grounds.GOING_ON, sightings[awake[partner]]), [heard])
        may_speak = pulse.may_join_in and pulse.since_spoken >= LINES_BETWEEN_REMARKS
        may_react = pulse.since_reacted >= LINES_BEFORE_SHARING_A_FEELING and pulse.since_spoken
        if not may_speak:
            chatter = _because(
                chatter, "the cast has just spoken" if pulse.may_join_in else SHARE_HAD
            )
        if not (has_substance and stands_alone(message.text) and (may_speak or may_react)):
            return chatter
        place = await self.memory.rooms.place(message.room, message.author.id)
        interest = await self.interests.keenest(
            message.text, list(awake), place, message.author.id, seed=heard.id
        )
        reading = self.detector.read(message.text, await self.memory.vectors.plain(message.text))
        if interest is None or reading.hostility >= PLAIN:
            return chatter
        event = sightings[awake[interest.character]]
        if may_speak and interest.strength >= KEEN:
            return Burst(Call(interest.character, Grounds.JOINING, event, interest.reason), [heard])
        if may_react and (reaction := _reaction(chatter, event, interest, reading, pulse)):
            return reaction
        return _because(chatter, "no character was drawn to it") if may_speak else chatter

    def _is_not_for_the_room(self, message: Message) -> bool:
        """It is for one person, or for a character elsewhere."""
        return bool(
            message.author.is_bot
            or message.quote
            or message.pictures
            or _HANDLE.search(message.text)
            or self.calls.summons.addressed(message.text)
        )


def stands_alone(text: str) -> bool:
    """Scripts with no spaces are counted by their terms."""
    return max(len(text.split()), len(terms(text))) >= FEWEST_WORDS


def _because(chatter: Passed, why: str) -> Passed:
    reason = f"{chatter.verdict.reason}, and {why}"
    return replace(chatter, verdict=replace(chatter.verdict, reason=reason))


def _reaction(
    chatter: Passed, event: Event, interest: Interest, reading: Reading, pulse: Pulse
) -> Reaction | None:
    feeling = max(reading.scores, key=reading.scores.__getitem__)
    may_glance = pulse.since_reacted >= LINES_BEFORE_A_GLANCE
    if feeling in EMOJI and reading.scores[feeling] >= STRONG_FEELING and not reading.warmth:
        emoji, why = EMOJI[feeling], f"it read {feeling} in the message"
    elif may_glance and interest.strength >= KEEN and feeling in ("neutral", "joy"):
        emoji, why = "🤔" if "?" in event.message.text else "👀", interest.reason
    else:
        return None
    if feeling == "joy" and _LAUGHTER.search(event.message.text):
        emoji = "😁"
    verdict = Verdict(
        outcome=Outcome.REACTED, reason=why, character=interest.character, tellable=True
    )
    return Reaction(replace(chatter, verdict=verdict), event, emoji)
