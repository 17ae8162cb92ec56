from pathlib import Path

from memekin.testing import Call, Harness

SCORE = Path(__file__).parents[2] / "plugins/score.py"


async def test_points_go_to_others_and_are_counted_in_each_community():
    async with Harness(SCORE, actions=["score"]) as chat:
        await chat.say("Ben", "hi")
        assert await chat.say("Ben", "/point Ben") == "You cannot give yourself a point."
        await chat.say("Ben", "/point", reply_to="Ana")
        assert await chat.say("Ana", "/point Ben") == "Ben now has 1."
        chat.model.script(Call("give_point", member="Ben"), "wow")
        await chat.say("Cy", "give Ben a point")
        assert await chat.say("Cy", "/leaderboard") == "Ben: 2\nAna: 1"
        assert await chat.say("Cy", "/leaderboard", group="other") == "No points yet."
