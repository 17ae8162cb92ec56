"""The emotions, and how a character takes things."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

Emotion: TypeAlias = Literal["anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise"]
EMOTIONS: tuple[Emotion, ...] = get_args(Emotion)


@dataclass(frozen=True, slots=True)
class Temperament:
    baseline: Emotion = "neutral"
    """What it mildly feels when nothing has happened."""
    when_insulted: Emotion = "sadness"
    sensitivity: float = 1.0
    """How far an event moves it, from 0, which is never, to 2."""
    recovery_hours: float = 2.0
    """How soon half of a push has worn off."""


TEMPERAMENTS = {
    "steady": Temperament(),
    "cheerful": Temperament("joy", "sadness", sensitivity=1.2, recovery_hours=0.5),
    "calm": Temperament("neutral", "surprise", sensitivity=0.5, recovery_hours=1),
    "fiery": Temperament("neutral", "anger", sensitivity=1.6, recovery_hours=1),
    "gloomy": Temperament("sadness", "sadness", sensitivity=1.2, recovery_hours=6),
    "anxious": Temperament("fear", "fear", sensitivity=1.4, recovery_hours=3),
}
DEFAULT_TEMPERAMENT = TEMPERAMENTS["steady"]
