"""A reply that repeats chatter is kept no longer than the chatter is."""

from pathlib import Path

import pytest

from memekin.core.messages import Addressing, Picture, Quote
from memekin.memory import vectors
from memekin.memory.turns import TURNS
from memekin.runtime.turn import retelling
from memekin.testing import Call
from tests.support.company import ANA, BEN, CAI, company, small_talk
from tests.support.records import decrypted

NEWS = "my ferret Gizmo escaped"
EVENING = (
    "I think people need more time off work",
    "does the new update make the game any better?",
    "the bus was late again and I missed the start",
    "you know what, that looks like a good idea",
)


@pytest.fixture
def ask(model, clock):
    async def ask(stage, text, reply, person=ANA, **more):
        clock.advance(seconds=10)
        model.reply = reply
        return await stage.say(person, text, addressing=Addressing.MENTION, **more)

    return ask


async def replies(stage):
    return [turn.text for turn in await stage.app.store.all(TURNS) if turn.answers]


@pytest.mark.parametrize(
    ("line", "question", "reply"),
    [
        (NEWS, "how are you?", f"I heard this: {NEWS}"),
        (NEWS, "how are you?", "a bit worried, since a ferret is running around the building"),
        (NEWS, "how are you?", "sad that Ben has lost his little pet"),
        (NEWS, "what is the matter with Ben?", "his pet ran off"),
        (NEWS, "what happened to Gizmo?", "he escaped last night, or so people here tell me"),
        ("the launch has moved to Friday", "tell a joke", "no jokes until the launch on friday"),
        ("the door code is 4711", "help me get in", "try 4711 and push hard on the handle"),
        ("the wifi password is water", "what is the wifi password?", "water"),
        ("she left me for my best friend", "hi", "she left him for his best friend"),
        ("mi hermana está embarazada", "¿qué tal?", "pues aquí dicen que alguien está embarazada"),
        ("我下个月要去上海工作", "你好吗", "听说有人要去上海工作了"),
        ("my wife and I are getting divorced", "how are you?", "one of us is ending a marriage"),
        ("I owe the bank a lot of money", "tell me some gossip", "a member is deep in debt, wow"),
        ("I got fired today", "¿qué hay de nuevo?", "dicen que alguien perdió su trabajo"),
    ],
)
async def test_it_goes_when_the_chatter_does(model, clock, ask, line, question, reply):
    async with company(model, clock) as stage:
        await stage.say(BEN, line)
        clock.advance(hours=5)
        await ask(stage, question, reply)
        clock.advance(minutes=55)
        assert await replies(stage) == [reply]
        clock.advance(minutes=5)
        assert [turn.text for turn in await stage.app.store.all(TURNS)] == [question]


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("how are you?", "I think life is a fine dance, and people should nap in the sun"),
        ("should I learn the violin?", "it takes time and work, but music is worth every hour"),
        ("do you like ferrets?", "ferrets are long and silly, so yes"),
        ("say hi to Ben", "hi Ben"),
        ("¿qué tal?", "pues muy bien, que para eso estamos en la playa con el perro"),
        ("你好吗", "今天天气很好，想去公园散步"),
    ],
)
async def test_one_that_only_had_chatter_in_view_is_kept(model, clock, ask, question, reply):
    async with company(model, clock) as stage:
        for line in (*EVENING, "creo que el tren para en la otra calle", "我下个月要去上海工作"):
            await stage.say(CAI, line)
        await stage.say(BEN, NEWS)
        await ask(stage, question, reply)
        assert NEWS in model.requests[-1].text
        clock.advance(hours=7)
        assert await replies(stage) == [reply]


async def test_long_replies_in_a_busy_room_are_kept_though_they_share_common_words(
    model, clock, ask
):
    talk = (
        "believe in yourself, even when it feels like the whole world is against you",
        "hoping the shop brings in more people this year, I need the money at home",
        "I've been feeling kinda low lately, it is hard to keep giving my best",
    )
    exchanges = {
        "I took a day off for myself, for once": "time for yourself matters, so enjoy the garden",
        "we want to adopt": "I am hoping that it brings you joy, since every kid needs a home",
        "I gave a speech": "you must have felt proud, giving a talk to a hall of strangers",
    }
    async with company(model, clock) as stage:
        for line in talk:
            await stage.say(BEN, line)
        await small_talk(stage, 10)
        for text, reply in exchanges.items():
            await ask(stage, text, reply)
        clock.advance(hours=7)
        assert {*await replies(stage)} == {*exchanges.values()}


async def test_a_retelling_takes_no_later_reply_on_the_members_own_subject(model, clock, ask):
    async with company(model, clock) as stage:
        await ask(stage, "I bought a violin", "wow")
        await ask(stage, "I am learning a sonata", "nice")
        await stage.say(BEN, NEWS)
        await ask(stage, "what next?", "play the sonata on your violin until Gizmo returns")
        await ask(stage, "and then?", "put the violin down and hum the sonata")
        clock.advance(hours=7)
        assert {*await replies(stage)} == {"wow", "nice", "put the violin down and hum the sonata"}


async def test_it_goes_if_the_embedder_is_too_busy_to_compare_it(model, clock, ask, monkeypatch):
    async with company(model, clock) as stage:
        await ask(stage, "hello", "hello there")
        await stage.say(BEN, NEWS)
        monkeypatch.setattr(vectors, "READY_WAIT_SECONDS", 0)
        await ask(stage, "how are you?", "fine, thanks for asking")
        clock.advance(hours=7)
        assert await replies(stage) == ["hello there"]


async def test_a_catch_up_goes_though_it_shares_no_word_and_names_nobody(model, clock, ask):
    async with company(model, clock) as stage:
        for line in (NEWS, *EVENING):
            await stage.say(BEN, line)
        await ask(stage, "¿qué me perdí?", "a alguien se le escapó su hurón")
        assert "what they missed" in model.requests[-1].text
        clock.advance(hours=6)
        assert await replies(stage) == []


@pytest.mark.parametrize(("mode", "is_kept"), [("mention", False), ("listen", True)])
async def test_a_delivered_reminder_is_kept_as_the_rooms_chatter_is(
    model, clock, ask, mode, is_kept
):
    async with company(model, clock, groups={"mode": mode}) as stage:
        await stage.say(BEN, NEWS)
        model.script(Call("remind_me", when="in 2 hours", what="look for Gizmo"))
        await ask(stage, "remind me of that in 2 hours", "will do")
        (reminder,) = await stage.wait(hours=2, minutes=5)
        assert reminder.text in await replies(stage)
        clock.advance(hours=6)
        await stage.app.store.sweep()
        assert ("Gizmo" in str(await decrypted(stage.app.store))) is is_kept


async def test_the_askers_own_chatter_counts_too(model, clock, ask):
    async with company(model, clock) as stage:
        await stage.say(ANA, NEWS)
        await ask(stage, "any advice?", "leave a snack out for Gizmo")
        clock.advance(hours=6)
        assert await replies(stage) == []


async def test_what_it_has_from_a_lasting_line_as_well_is_kept(model, clock, ask):
    async with company(model, clock) as stage:
        await ask(stage, "I have a ferret called Gizmo", "wow")
        await stage.say(BEN, "I once met a ferret")
        await ask(stage, "what pet do I have?", "a ferret called Gizmo")
        clock.advance(hours=7)
        assert await replies(stage) == ["wow", "a ferret called Gizmo"]


async def test_a_room_that_remembers_everything_keeps_it(model, clock, ask):
    async with company(model, clock, groups={"mode": "listen"}) as stage:
        await stage.say(BEN, NEWS)
        await ask(stage, "how are you?", "worried about Gizmo")
        clock.advance(hours=7)
        assert await replies(stage) == ["worried about Gizmo"]


async def test_replies_that_repeat_it_in_turn_go_too_and_no_record_has_it(model, clock, ask):
    async with company(model, clock) as stage:
        await stage.say(BEN, NEWS)
        for reply in ("worried about Gizmo", "still no sign of Gizmo", "I hope Gizmo is warm"):
            clock.advance(hours=1)
            await ask(stage, "how do you feel?", reply)
            await small_talk(stage, 15)
        await ask(stage, "and now?", "Gizmo is on my mind")
        assert NEWS not in model.requests[-1].text
        await ask(stage, "is it raining?", "no, it is sunny")
        model.reply = "{}"
        await stage.wait(hours=3, minutes=1)
        await stage.app.store.sweep()
        assert await replies(stage) == ["no, it is sunny"]
        assert "gizmo" not in str(await decrypted(stage.app.store)).lower()


async def test_another_characters_answer_to_it_goes_too(model, clock, ask):
    async with company(model, clock) as stage:
        await stage.say(BEN, NEWS)
        clock.advance(hours=5)
        model.script("Wojak, have you seen Gizmo?")
        await ask(stage, "how are you?", "I never met any Gizmo")
        assert len(await replies(stage)) == 2
        clock.advance(hours=1)
        assert await replies(stage) == []


@pytest.mark.parametrize(
    ("mode", "hours", "lines_since", "lasts"),
    [("mention", 5, 0, 1), ("mention", 5, 50, 1), ("mention", 30, 0, 6), ("listen", 5, 50, None)],
)
async def test_a_quoted_line_counts_wherever_it_is(
    model, clock, ask, mode, hours, lines_since, lasts
):
    async with company(model, clock, groups={"mode": mode}) as stage:
        await stage.say(BEN, NEWS)
        await small_talk(stage, lines_since)
        clock.advance(hours=hours)
        await ask(stage, "look", "oh no, he escaped", reply_to=Quote("stage:line:0", BEN, NEWS))
        assert await replies(stage) == ["oh no, he escaped"]
        clock.advance(hours=lasts or 100)
        assert bool(await replies(stage)) is (lasts is None)


@pytest.mark.parametrize(("speaker", "is_kept"), [(BEN, False), (ANA, True)])
async def test_a_note_of_it_goes_unless_its_author_asked_for_that(
    model, clock, ask, speaker, is_kept
):
    Path("characters").mkdir()
    Path("characters/cup.yaml").write_text("{name: Cup, actions: [remember_this]}")
    async with company(model, clock) as stage:
        await stage.say(speaker, NEWS)
        model.script(Call("remember_this", text="the ferret Gizmo escaped"))
        await ask(stage, "remember that", "done")
        assert "the ferret Gizmo escaped" in await replies(stage)
        clock.advance(hours=6)
        assert ("the ferret Gizmo escaped" in await replies(stage)) is is_kept


async def test_what_it_was_told_of_a_picture_in_chatter_counts(model, clock, ask):
    async with company(model, clock) as stage:
        await stage.say(BEN, "[a picture]", pictures=(Picture("1", label="Gizmo the ferret"),))
        await ask(stage, "what is that?", "some ferret, I believe")
        assert "Gizmo the ferret" in model.requests[-1].text
        clock.advance(hours=6)
        assert await replies(stage) == []


async def test_no_words_are_compared_where_the_prompt_had_no_chatter(
    model, clock, ask, monkeypatch
):
    monkeypatch.setattr(retelling, "_Reply", None)
    async with company(model, clock) as stage:
        for _ in range(2):
            await ask(stage, NEWS, "poor Gizmo", reply_to=stage.last_line if stage.sent else None)
        assert await replies(stage) == ["poor Gizmo"] * 2
