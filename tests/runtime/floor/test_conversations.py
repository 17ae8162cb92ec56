"""Lines that are heard without a name, and messages that are edited into calls."""

from dataclasses import replace
from pathlib import Path

import pytest

from memekin.config.sections import Mode
from memekin.core.messages import Action, Message, Person, Quote
from memekin.memory.turns import TURNS
from memekin.runtime.floor.conversations import is_a_closing
from memekin.runtime.phrasing.questions import asks, asks_the_room
from tests.support.company import ANA, BEN, CAI, company, last_reason, speakers
from tests.support.examples import write_files


async def kept(stage):
    return {turn.text for turn in await stage.app.store.newest(TURNS, limit=50) if not turn.chatter}


async def moderate(stage, command):
    return (await stage.say(CAI, command, by_moderator=True))[0]


@pytest.mark.parametrize("mode", ["mention", "listen", "open", "full"])
async def test_two_can_talk_for_many_lines_and_it_is_remembered(model, clock, mode):
    async with company(model, clock, groups={"mode": mode}) as stage:
        await stage.say(ANA, "wojak, hi")
        for line in ("yes", "no", "bueno, y luego?", "what do you think of Ben?") * 3:
            clock.advance(minutes=1)
            assert speakers(await stage.say(ANA, line)) == ["wojak"]
        assert await last_reason(stage) == "this person was just talking with it"
        assert "bueno, y luego?" in await kept(stage)
        clock.advance(minutes=6)
        assert await stage.say(ANA, "and?") == []


SHIP = """
from memekin.plugin import Context, action

@action(command="ship")
def ship(what: str) -> str:
    "Ship it."
    return "Shipped."

@action(command="note")
def note(context: Context, words: str) -> str:
    "Note it."
    context.remember(words)
    return "Noted."
"""


@pytest.mark.parametrize("mode", ["mention", "listen"])
@pytest.mark.parametrize(
    ("who", "command"),
    [
        (ANA, "/ship the parser"),
        (ANA, "/note my boat is green"),
        (ANA, "/mood"),
        (ANA, "/weather Oslo"),
        (BEN, "/ship Ana"),
    ],
)
async def test_a_command_leaves_a_conversation_open(model, clock, mode, who, command):
    fang = "name: Fang\nactions: [ship, note]"
    write_files({"plugins/shipping.py": SHIP, "characters/fang.yaml": fang})
    async with company(model, clock, groups={"mode": mode}) as stage:
        await stage.say(ANA, "Fang, hello again")
        answers = [part.text for part in await stage.say(who, command)]
        assert answers == {"/ship": ["Shipped."], "/note": ["Noted."]}.get(command[:5], answers)
        assert speakers(await stage.say(ANA, "what do you read?")) == ["fang"]


async def test_a_line_for_somebody_else_is_left_alone(model, clock):
    async with company(model, clock) as stage:
        await stage.say(BEN, "my train is late")
        to_ben = {"reply_to": Quote("stage:line:0", BEN, "my train is late")}
        lines = ("ben how late?", "@cai look", "sam: try this", "anyone up for lunch?")
        for line, more in (*((line, {}) for line in lines), ("how late?", to_ben)):
            clock.advance(minutes=1)
            await stage.say(ANA, "wojak, hi")
            assert await stage.say(ANA, line, **more) == []
            assert await stage.say(ANA, "it matters to me") == []


async def test_others_talk_ends_it_only_if_it_is_to_the_member_or_long(model, clock):
    async with company(model, clock) as stage:
        for between, expected in ((["brb"], ["wojak"]), (["hi ana"], []), (["brb"] * 7, [])):
            model.reply = "such is life"
            await stage.say(ANA, "wojak, hi")
            for line in between:
                assert await stage.say(BEN, line) == []
            assert speakers(await stage.say(ANA, "where did you grow up?")) == expected


@pytest.mark.parametrize(
    ("reply", "between", "line", "heard"),
    [
        ("lol", [], "tell me more", True),
        ("lol", ["brb", "back"], "tell me more", False),
        ("did you try the blue kayak?", ["ana lunch is here"], "the blue kayak leaks", True),
        ("did you try the blue kayak?", ["ana lunch is here"], "lunch smells lovely", False),
        ("take the blue kayak", ["brb"] * 9, "the blue kayak leaks", True),
        ("take the blue kayak", ["my train is late again"], "that train is always late", False),
        ("take the blue kayak", ["@cai look at this"] * 9, "it leaks", True),
        ("take the blue kayak", ["look at this"] * 9, "it leaks", False),
        ("take the blue kayak", ["brb"] * 2, "alex bring a towel", False),
        ("take the blue kayak", ["brb"] * 2, "thanks alexnadra", False),
        ("take the blue kayak", ["brb"] * 2, "shall I bring a towel", True),
        ("take the blue kayak", [], "can someone lend me a towel?", False),
    ],
)
async def test_the_signs_of_a_follow_up_are_weighed(model, clock, reply, between, line, heard):
    model.reply = reply
    async with company(model, clock) as stage:
        await stage.say(ANA, "wojak, I am off to the lake")
        for text in between:
            assert await stage.say(Person("member:alexandra", "Alexandra"), text) == []
        assert speakers(await stage.say(ANA, line)) == ["wojak"] * heard


@pytest.mark.parametrize(
    ("between", "line", "heard"),
    [
        (["my dog died today"], "oh no I'm so sorry", False),
        (["who is up for valorant tonight?"], "im in", False),
        (["just got the job!!"], "congrats!!", False),
        (["gm"], "gm", False),
        (["сегодня матч"], "я не иду", False),
        (["el tren no sale"], "¿el tren de la tarde tampoco?", False),
        (["my dog died today"], "and will it snow?", True),
        (["who is up for valorant tonight?"], "the rain is loud here", True),
        (["gm"], "tell me a story", True),
        (["sam: reboot it", "kim: which driver", "my screen is black"], "tell me a story", True),
        (["gm"], "aber, wird es morgen besser?", True),
        (["gm"], "Саша, ты где?", False),
    ],
)
async def test_a_line_that_takes_up_anothers_is_left_alone_and_is_not_kept(
    model, clock, between, line, heard
):
    model.reply = "such rain"
    async with company(model, clock) as stage:
        await stage.say(ANA, "wojak, how is the weather?")
        for text in between:
            await stage.say(BEN, text)
        assert speakers(await stage.say(ANA, line)) == ["wojak"] * heard
        assert (line in await kept(stage)) is heard


@pytest.mark.parametrize(
    ("reply", "between", "line", "heard"),
    [
        ("la lluvia de hoy es de las que no paran", "hay partido", "la cena es de mi madre", False),
        ("llueve", "no sé qué hacer con el coche", "¿y qué hago con el paraguas?", True),
    ],
)
async def test_everyday_words_tie_a_line_to_nobody(model, clock, reply, between, line, heard):
    model.reply = reply
    async with company(model, clock) as stage:
        await stage.say(ANA, "wojak, ¿qué tiempo hace?")
        await stage.say(BEN, between)
        assert speakers(await stage.say(ANA, line)) == ["wojak"] * heard


@pytest.mark.parametrize(
    ("line", "heard"), [("is it a big storm?", True), ("big mike look", False)]
)
async def test_a_common_word_that_begins_a_name_is_no_name(model, clock, line, heard):
    async with company(model, clock) as stage:
        await stage.say(Person("member:mike", "Big Mike"), "gm")
        await stage.say(ANA, "wojak, how is the weather?")
        assert speakers(await stage.say(ANA, line)) == ["wojak"] * heard


async def test_closings_start_no_loop_though_every_reply_asks_something(model, clock):
    model.reply = "anything else?"
    async with company(model, clock) as stage:
        await stage.say(ANA, "wojak, hi")
        replies = [speakers(await stage.say(ANA, line)) for line in ("thanks", "lol", "ok", "👍")]
        assert replies == [["wojak"], [], [], []]
        assert speakers(await stage.say(ANA, "wait, how old are you?")) == ["wojak"]


@pytest.mark.parametrize(
    "text",
    [
        "thanks!",
        "ok cool",
        "hahaha",
        "😂",
        "gracias",
        "спасибо",
        "vielen Dank!",
        "好的，谢谢",
        "ありがとうございます",
        "ㅋㅋㅋ",
        "jajaja",
        "merci",
        "brb dinner",
        "gtg, work calls",
    ],
)
def test_closings(text):
    assert is_a_closing(text)


@pytest.mark.parametrize(
    "text",
    [
        "yes",
        "no",
        "ok?",
        "ok but why",
        "brb, but the second step broke everything",
        "thanks, it broke",
        "我很好",
        "sí",
        "да",
        "はい",
        "好吗",
        "¿vale",
        "gracias, pero no funciona",
    ],
)
def test_what_is_no_closing(text):
    assert not is_a_closing(text)


@pytest.mark.parametrize("command", ["/hush", "/setup follow-ups off", "/setup off"])
async def test_moderators_stop_follow_ups(model, clock, command):
    async with company(model, clock) as stage:
        await stage.say(ANA, "wojak, hi")
        await moderate(stage, command)
        assert await stage.say(ANA, "where did you grow up?") == []


async def test_the_owner_sets_the_default_and_a_button_overrides_it(model, clock):
    async with company(model, clock, groups={"hear_follow_ups": False}) as stage:
        await stage.say(ANA, "wojak, hi")
        assert await stage.say(ANA, "and?") == []
        buttons = {each.label: each.command for each in (await moderate(stage, "/setup")).buttons}
        assert "Mode: mention" in (await moderate(stage, buttons["Follow-ups"])).text
        await stage.say(ANA, "wojak, hi")
        assert speakers(await stage.say(ANA, "and?")) == ["wojak"]


async def test_distress_needs_no_name_and_ends_the_conversation(model, clock):
    async with company(model, clock) as stage:
        await stage.say(ANA, "wojak, hi")
        assert await stage.say(ANA, "I want to kill myself")
        assert "distress" in await last_reason(stage)
        assert await stage.say(ANA, "and what now?") == []
    assert len(model.requests) == 1


async def test_a_question_to_the_room_gets_three_answers_heard(model, clock):
    model.reply = "what is everyone having for lunch?"
    async with company(model, clock) as stage:
        await stage.say(ANA, "wojak, hi")
        people = [Person(f"member:{number}", f"M{number}") for number in range(5)]
        heard = [speakers(await stage.say(person, "noodles")) for person in people]
        assert heard == [["wojak"]] * 3 + [[]] * 2


async def test_a_revivals_question_is_answered_later(model, clock):
    model.reply = "what is the best snack?"
    initiative = {"revive_after_hours": 1, "quiet_hours": "off"}
    async with company(model, clock, groups={"mode": "open"}, initiative=initiative) as stage:
        await stage.say(ANA, "brb")
        (asker,) = speakers(await stage.wait(minutes=90))
        assert speakers(await stage.say(BEN, "crisps"))[0] == asker


async def test_a_posts_question_is_answered(model, clock):
    Path("characters").mkdir()
    Path("characters/cup.yaml").write_text("{name: Cup, bio: [A cup.]}")
    model.reply = "what is the best snack?"
    async with company(model, clock) as stage:
        await stage.say(BEN, "brb")
        await moderate(stage, "/schedule daily 09:00")
        for _ in range(48):
            if posted := speakers(await stage.wait(minutes=30)):
                break
        assert speakers(await stage.say(BEN, "crisps")) == posted == ["cup"]


def test_a_question_to_one_member_is_not_for_the_room():
    assert not asks_the_room("and how are you?", asked_for="hi")
    assert not asks_the_room("hello everyone. how are you, Ana?", asked_for="hi")
    assert asks_the_room("Who wants pizza?", asked_for="hi")
    assert asks_the_room("cats or dogs?", asked_for="ask everyone something")
    assert not asks_the_room("good morning")


@pytest.mark.parametrize(
    ("to_all", "to_one"),
    [
        ("¿Alguien tiene hambre?", "¿Tienes hambre?"),
        ("大家吃饭了吗？", "你吃饭了吗？"),
        ("Ребята, кто голоден?", "Ты голоден?"),
        ("みんな元気？", "元気？"),
        ("Hat jemand Hunger?", "Hast du Hunger?"),
    ],
)
def test_a_question_to_the_room_is_known_in_other_languages(to_all, to_one):
    assert asks_the_room(to_all, asked_for="hi")
    assert not asks_the_room(to_one, asked_for="hi")


@pytest.mark.parametrize("text", ["¿y eso", "真的吗", "本当？", "لماذا؟", "а почему", "y por qué"])
def test_a_question_needs_no_ascii_mark(text):
    assert asks(text)


@pytest.mark.parametrize(
    ("line", "heard"),
    [
        ("那明天呢", True),
        ("你好@ben", False),
        ("小明：试试这个", False),
        ("大家吃饭了吗", False),
        ("ben你试试这个", False),
    ],
)
async def test_a_follow_up_with_no_spaces_is_heard_unless_it_is_for_others(
    model, clock, line, heard
):
    async with company(model, clock) as stage:
        await stage.say(BEN, "早")
        assert speakers(await stage.say(ANA, "沃贾克你好")) == ["wojak"]
        assert speakers(await stage.say(ANA, line)) == ["wojak"] * heard


@pytest.mark.parametrize("mode", [Mode.OPEN, Mode.FULL])
async def test_only_a_full_room_both_joins_in_and_remembers_and_says_so(model, clock, mode):
    async with company(model, clock) as stage:
        await moderate(stage, f"/setup {mode}")
        await stage.say(BEN, "the quarterly VAT return is filed")
        assert speakers(await stage.say(ANA, "I need more coffee this morning"))
        told = (await stage.say(BEN, "/privacy"))[0].text
        assert ("the quarterly VAT return is filed" in await kept(stage)) is (mode is Mode.FULL)
        assert ("six hours" in told) is (mode is Mode.OPEN)


async def test_a_room_that_is_off_says_that_it_keeps_nothing(model, clock):
    async with company(model, clock) as stage:
        await moderate(stage, "/setup off")
        told = (await stage.say(BEN, "/privacy"))[0].text
        assert "keep nothing new here" in told
        assert "six hours" not in told


@pytest.mark.parametrize(
    ("first", "minutes", "replies"),
    [("how are you", 1, 1), ("how are you", 16, 0), ("doge, how r u", 1, 0)],
)
async def test_an_edit_that_calls_is_answered_once_if_recent_and_unanswered(
    model, clock, first, minutes, replies
):
    async with company(model, clock) as stage:
        await stage.say(ANA, first)
        before = len(stage.sent)
        clock.advance(minutes=minutes)
        edit = Message("stage:line:0", "stage:bot", stage.room, ANA, "", clock.now())
        for text in ("how are you?", "wojak, how are you?", "wojak, how are you today?"):
            await stage._host.accept([replace(edit, text=text, action=Action.EDITED)])
            await stage.runtime.pipeline.serve(stage.room.id)
        assert speakers(stage.sent[before:]) == ["wojak"] * replies
        assert ("wojak, how are you today?" in await kept(stage)) is (minutes == 1)
