"""What a character is told for this turn alone: lore that the talk touched, and how to be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memekin.characters import Character
from memekin.characters.macros import expand
from memekin.core.models import estimate_tokens
from memekin.emotion.stance import EAGER, RELUCTANT, Stance
from memekin.runtime.fitting import clipped, quoted_within

FEWEST_TOKENS = 12
"""A line that would be cut shorter than this is left out."""

GENTLY = "This person is in real distress. Drop the act and the jokes: be plain and kind."


@dataclass(frozen=True, slots=True, kw_only=True)
class Directions:
    character: Character
    stance: Stance
    talk: Sequence[str]
    """The room's last lines, the oldest first."""
    seed: str
    offers: Sequence[str] = ()
    left_out: Sequence[str] = ()
    """Lines of its persona that bear on the message."""
    greeting: str = ""
    """With which it opened a DM that has only just begun."""
    gently: bool = False
    unasked: bool = False
    company: Sequence[str] = ()

    def lines(self, asker: str, room: int) -> list[str]:
        """Filled in order of need, and shown with the most needed nearest the question."""
        if self.gently:
            return [GENTLY]
        kept = []
        for line, share in self._wanted(asker, room):
            if line and (allowed := int(room * share)) >= min(FEWEST_TOKENS, estimate_tokens(line)):
                kept.append(clipped(line, allowed))
                room -= estimate_tokens(kept[-1]) + 1
        return kept[::-1]

    def _wanted(self, asker: str, room: int) -> Iterator[tuple[str, float]]:
        """Each line, with its share of what is then left."""
        character, stance = self.character, self.stance

        def filled(text: str) -> str:
            return expand(text, character=character.name, user=asker, seed=self.seed)

        if stance.is_moved:
            curt = " You are in no mood to say much." * (stance.readiness < RELUCTANT)
            yield f"Right now you feel {stance.mood.words}, and it shows.{curt}", 1
        yield "You are in the mood to talk: ask something back." * (stance.readiness > EAGER), 1
        yield stance.regard and f"To you, {asker} is {stance.regard}.", 1
        yield "Keep it to one short remark." * self.unasked, 1
        yield filled(character.instructions), 0.5
        lore = character.lorebook.touched(self.talk, tokens=room // 2, seed=self.seed)
        if lore := [*lore, *self.left_out]:
            yield "\n".join(("You know:", *map(filled, lore))), 0.85
        for offer in self.offers:
            yield offer, 1
        if self.company:
            others = ", ".join(self.company)
            yield f"Also here: {others}. Rarely, speak to one by name. Never speak for one.", 1
        if self.greeting:
            yield f"You opened with: {quoted_within(filled(self.greeting), room // 4)}", 1
