"""How a tiny model is shown facts, and the example turns that teach it to answer from them.

Without those, it says a member's facts of itself, keeps to an old one, and makes up what it lacks.
It follows the last example most, and a direction only if that comes after the question.
"""

from typing import NamedTuple

from memekin.characters import Character
from memekin.core.models import ChatMessage
from memekin.runtime.prompt.repetition import sign_off

FACTS_HEADING = "Facts:"
CHANGED_FACT = "- {name} used to say: {old}. Since then {name} said: {new}"
FROM_THE_FACTS = "Tell {name} what the facts say."
IF_UNTOLD = "If {name} has not told you that, say so."


class Lesson(NamedTuple):
    fact: str
    question: str
    direction: str
    answer: str

    def turns(self, character: Character) -> tuple[ChatMessage, ChatMessage]:
        direction = self.direction.format(name="Someone")
        asked = f'{FACTS_HEADING}\n{self.fact}\n\nSomeone: "{self.question}"\n{direction}'
        answer = f"{self.answer}. {sign_off(character)}".strip()
        return ChatMessage("user", asked), ChatMessage("assistant", answer)


TOLD = Lesson(
    '- (2 May 2029) Someone: "my shoes are size 41"',
    "ugh I forgot my shoe size, do you remember it?",
    FROM_THE_FACTS,
    "your shoes are size 41",
)
CHANGED = Lesson(
    CHANGED_FACT.format(
        name="Someone",
        old='"I collect stamps"',
        new='"stamps got boring lol, took up fossils this year"',
    ),
    "what's my hobby?",
    FROM_THE_FACTS,
    "you collect fossils now",
)
UNTOLD = Lesson(
    '- "Someone\'s goldfish is called Finn"',
    "how tall am I?",
    IF_UNTOLD,
    "you have not told me that",
)
"""It is shown only with its direction, or the model would deny what it does know."""
LESSONS = TOLD, CHANGED, UNTOLD
