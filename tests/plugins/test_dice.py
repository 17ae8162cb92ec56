import re
from pathlib import Path

import pytest

from memekin.testing import Call, Harness

DICE = Path(__file__).parents[2] / "plugins/dice.py"


@pytest.fixture
async def chat():
    async with Harness(DICE, actions=["roll_dice"]) as chat:
        yield chat


async def test_the_model_is_told_the_roll_and_one_reply_is_sent(chat):
    chat.model.script(Call("roll_dice", sides=20), "such roll")
    assert await chat.say("Ana", "roll a d20") == "such roll"
    assert 1 <= int(re.search(r"d20 shows (\d+)", chat.results[0])[1]) <= 20
    assert len(chat.sent) == 1


async def test_the_command_adds_dice_up_with_no_model(chat):
    *rolls, total = map(int, re.findall(r" (\d+)", await chat.say("Ana", "/roll 4 3")))
    assert (len(rolls), sum(rolls)) == (3, total)
    assert set(rolls) <= {1, 2, 3, 4}
    assert await chat.say("Ana", "/roll 0") == "Roll 1 to 20 dice, with 2 to 1000 sides."
    assert chat.model.requests == []
