import io

from PIL import Image

from memekin.testing import Call, Harness


async def test_a_meme_goes_with_the_reply_or_answers_the_command():
    async with Harness(actions=["make_meme"]) as chat:
        chat.model.script(Call("make_meme", top="such test", bottom="very pass"), "here")
        await chat.say("Ana", "make a meme")
        await chat.say("Ana", "/meme such test | very pass")
        by_model, by_command = chat.sent
        assert (by_model.text, by_command.text) == ("here", "")
        assert by_model.file == by_command.file
        assert Image.open(io.BytesIO(by_model.file)).format == "JPEG"
        assert "needs words" in await chat.say("Ana", "/meme |")
        assert "Shorten it" in await chat.say("Ana", f"/meme {'wow ' * 100}")
        chat.model.script(Call("make_meme", top="visit scam.com"), "here it is")
        assert "may not be shown" in await chat.say("Ana", "make another")
        assert chat.sent[-1].file is None


async def test_a_note_is_found_again_but_not_outside_its_dm():
    async with Harness(actions=["remember_this", "search_memory"]) as chat:
        said = await chat.say("Ana", "/remember my cat is called Miso", dm=True)
        assert said == "I will remember that."
        for dm in (True, False):
            chat.model.script(Call("search_memory", query="cat called"), "wow")
            await chat.say("Ana", "search your memory", dm=dm)
            assert ("Ana, 1 Jan 2030: my cat is called Miso" in chat.results[0]) is dm


async def test_a_reaction_is_one_that_every_platform_takes():
    async with Harness(actions=["react"]) as chat:
        chat.model.script(Call("react", emoji="🦆"), Call("react", emoji="🔥"), "wow")
        await chat.say("Ana", "react to this")
        assert "Only these" in chat.results[0]
        assert [each.reaction for each in chat.sent if each.reaction] == ["🔥"]
