"""What a character would say. Nothing is stored, and no action runs."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from memekin.characters import Character
from memekin.core.messages import Person
from memekin.runtime.direct import DirectLine
from memekin.runtime.pipeline import Pipeline


@dataclass(frozen=True, slots=True)
class Sample:
    text: str
    """Empty if the model wrote nothing usable."""
    fixed: bool = False
    """No model is asked for such a message."""
    withheld: tuple[str, ...] = ()
    """The kinds of thing that were kept out of it."""


async def samples(
    pipeline: Pipeline, character: Character, text: str, person: Person, count: int = 1
) -> AsyncIterator[Sample]:
    """Its replies to one DM. `character` need not be as the cast has it."""
    turns, cue = pipeline.answers.turns, DirectLine(pipeline).cue_for(character, text, person)
    if fixed := turns.out_of_character(cue):
        yield Sample(fixed, fixed=True)
        return
    cue, briefing = await turns.rehearse(cue)
    for _ in range(count):
        speech = await turns.voice.speak(cue, briefing)
        yield Sample(speech.words.remembered, withheld=speech.withheld)
