from pathlib import Path

import pytest

from memekin.testing import Harness

POLL = Path(__file__).parents[2] / "plugins/poll.py"


@pytest.fixture
async def chat():
    async with Harness(POLL, actions=["poll"]) as chat:
        await chat.say("Ana", "/poll Lunch? | pizza | sushi")
        yield chat


async def test_each_person_has_one_vote_which_is_erased_with_them(chat):
    for name, choice in [("Ana", "1"), ("Ben", "1"), ("Ben", "Sushi"), ("Cy", "2")]:
        await chat.say(name, f"/vote {choice}")
    assert await chat.say("Ana", "/results") == "Lunch?\npizza: 1\nsushi: 2"
    await chat.say("Ben", "/forget all", dm=True)
    await chat.say("Ben", "/forget all confirm", dm=True)
    assert await chat.say("Ana", "/results") == "Lunch?\npizza: 1\nsushi: 1"


async def test_a_poll_is_its_rooms_alone_and_a_new_one_starts_from_nothing(chat):
    await chat.say("Ben", "/vote 1")
    assert "no poll here" in await chat.say("Ben", "/vote 1", group="other")
    assert await chat.say("Ben", "/vote 3") == "Vote with a number from 1 to 2."
    assert "2 to 10" in await chat.say("Ben", "/poll Dinner? | pizza")
    await chat.say("Ben", "/poll Dinner? | pizza | soup")
    assert await chat.say("Ana", "/results") == "Dinner?\npizza: 0\nsoup: 0"
