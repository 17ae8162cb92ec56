"""Dice: /roll, /roll 20, or /roll 6 3 for three of them."""

import random

from memekin.plugin import ActionError, action


@action(
    command="roll",
    examples={
        "roll a die": {},
        "roll a d20": {"sides": 20},
        "throw 3 dice with 8 sides": {"sides": 8, "count": 3},
    },
)
def roll_dice(sides: int = 6, count: int = 1) -> str:
    """Roll dice."""
    if not (2 <= sides <= 1000 and 1 <= count <= 20):
        raise ActionError("Roll 1 to 20 dice, with 2 to 1000 sides.")
    rolls = [random.randint(1, sides) for _ in range(count)]
    if count == 1:
        return f"The d{sides} shows {rolls[0]}."
    return f"{count}d{sides}: {' + '.join(map(str, rolls))} = {sum(rolls)}."
