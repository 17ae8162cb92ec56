from dataclasses import replace

import pytest

from memekin.core.messages import Addressing
from memekin.memory.facts.history import Fact
from memekin.memory.knowledge.documents import Passage
from memekin.memory.recall import RecalledTurn, RecallResult
from memekin.memory.turns import StatedFact
from memekin.runtime.prompt.prompt import Prompt
from memekin.runtime.prompt.strategy import TinyModelStrategy
from memekin.runtime.prompt.tiny_lessons import UNTOLD
from memekin.runtime.records.official_facts import OfficialFact
from memekin.runtime.tools.choice import DID
from tests.runtime.prompt.test_prompt import AT, CAST, DOGE, turn
from tests.support.characters import write_character
from tests.support.company import ANA, company
from tests.support.turns import request_for

FAQ = [Passage(text="Picnics are on the first day of spring.", source="faq", at=None, score=1)]
TAUGHT = [OfficialFact(id="1", community="c", text="Bea runs the shop.", order=1, at=AT)]
HOME = Fact(StatedFact("I", "live in", "Turin"), [turn("I live in Turin")])
CAT = Fact(StatedFact("my cat", "is called", "Pico"), [turn("my cat is called Pico")])


def messages_for(text, found=None, window=()):
    request = request_for(DOGE, [*window, turn(text)], official_facts=TAUGHT)
    prompt = Prompt.of(request, CAST, TinyModelStrategy(1500), known=FAQ)
    return prompt.remembering(found or RecallResult(profile=[HOME, CAT])).messages()


def nearest(text, found=None):
    return last_fact(messages_for(text, found))


def last_fact(messages):
    return [line for line in messages[-1].text.splitlines() if line.startswith("- ")][-1]


def test_what_a_question_touches_stands_nearest_to_it_in_the_third_person():
    assert nearest("where do I live?") == '- "Ana lives in Turin"'
    assert nearest("cat") == '''- "Ana's cat is called Pico"'''
    assert nearest("my pet?") == nearest("cat")
    assert nearest("who runs the shop?") == '- "Bea runs the shop."'
    assert "Picnics" in nearest("what day is the picnic?")
    assert nearest("what day is it tomorrow").endswith("2030. Tomorrow is Tuesday, 5 March.")


def test_only_a_question_gets_the_date_and_all_that_is_known():
    asked, told = messages_for("anything on?"), messages_for("the bus was late again")
    assert "This is a group chat." in asked[0].text
    for words in "Today is Monday, 4 March 2030", "Picnics", "Bea runs":
        assert words in asked[-1].text
        assert words not in told[-1].text


def test_words_that_were_overtaken_stand_only_before_those_that_overtook_them():
    changed = replace(HOME, later=turn("greetings from Malmo"))
    gone = RecalledTurn(turn("I live in Oslo"), 1, outdated=True)
    found = RecallResult([RecalledTurn(HOME.sources[0], 1), gone], [changed])
    last = messages_for("where do I live?", found)[-1].text
    assert '"I live in Turin". Since then Ana said: "greetings from Malmo"' in last
    assert (last.count("Turin"), last.count("Oslo")) == (1, 0)
    assert "Oslo" in messages_for("where did I live before?", found)[-1].text


def test_a_newer_fact_whose_line_tells_of_a_change_is_shown_with_the_one_that_it_names():
    said = replace(turn("sick of Turin, I like Malmo now"), order=5)
    found = RecallResult(profile=[Fact(StatedFact("I", "like", "Malmo"), [said]), HOME])
    assert nearest("where do I live?", found).endswith(f'Since then Ana said: "{said.text}"')


def test_a_question_about_the_member_gets_their_line_as_a_fact_and_no_me_too():
    window = [turn("the door code is 55"), turn("my code is 55 too", "Doge", "character:doge")]
    messages = messages_for("what was my code?", window=window)
    assert last_fact(messages).endswith('Ana: "the door code is 55"')
    assert not any("55 too" in each.text for each in messages)


@pytest.mark.parametrize(
    ("said", "is_a_copy"), [("everybody say bananas", True), ("apples or bananas?", False)]
)
def test_a_word_of_the_message_is_a_reply_only_to_a_question(said, is_a_copy):
    request = request_for(DOGE, [turn(said)])
    assert TinyModelStrategy(1500).is_a_copy("bananas. wow", request, CAST) is is_a_copy


def test_a_question_follows_no_older_answer_than_the_last():
    lines = ["I got a bike", "such wheel", "is it raining?", "very wet", "and snow?", "no snow"]
    window = [turn(it, *("Doge", "character:doge") * (n % 2)) for n, it in enumerate(lines)]
    text = "\n".join(each.text for each in messages_for("and hail?", window=window))
    assert [line for line in lines if line in text] == ["I got a bike", "and snow?", "no snow"]


TALK = [turn("the picnic is off, trust me"), turn("such sad", "Doge", "character:doge")]


def shown(text, found=None):
    return "\n".join(each.text for each in messages_for(text, found, TALK))


@pytest.mark.parametrize(
    ("asked", "fact"),
    [("where do I live?", "Turin"), ("who runs the shop?", "Bea"), ("what day is it?", "Monday")],
)
def test_a_question_that_a_fact_settles_gets_that_alone_and_no_talk(asked, fact):
    text = shown(asked)
    assert [it for it in ("Turin", "Bea", "Monday", "Pico", "such sad") if it in text] == [fact]
    assert text.endswith(f'Ana: "{asked}"\nTell Ana what the facts say.')
    assert UNTOLD.answer not in text


def test_a_question_about_the_member_that_no_fact_touches_comes_with_leave_not_to_know():
    text = shown("when is my graduation?")
    assert text.endswith("If Ana has not told you that, say so.")
    assert all(words in text for words in (UNTOLD.answer, "Turin", "Pico", "picnic is off"))


@pytest.mark.parametrize(
    "asked",
    [
        *("what should I feed my cat?", "do you like my cat?", "how do I boil an egg?"),
        *("my cat died, what do I do?", "can you write a poem about my cat?", "cat pics"),
        *("who is France's president?", "where do I buy stamps?", "what is Ben's cat called?"),
    ],
)
def test_a_question_that_wants_more_than_a_fact_keeps_the_talk_and_gets_no_direction(asked):
    text = shown(asked)
    assert "such sad" in text
    assert text.endswith(f'Ana: "{asked}"')


def test_a_statement_gets_only_the_facts_that_it_touches():
    text = shown("the cat was sick on the rug")
    assert ("Pico" in text, "Turin" in text) == (True, False)


def test_an_earlier_question_or_reply_is_no_fact_unless_it_is_asked_for():
    reply = replace(turn("cats are soup", "Doge", "character:doge"), answers=("a",))
    found = RecallResult([RecalledTurn(it, 1) for it in (turn("is my cat fat?"), reply)], [CAT])
    assert not any(words in shown("what is my cat called?", found) for words in ("fat", "soup"))
    assert "soup" in shown("what did you say about cats?", found)


def test_what_another_member_just_said_is_a_fact_unless_an_official_one_answers():
    lines = "the party is on Saturday", "the party is now on Sunday", "Cai runs the shop"
    window = [turn(line, "Ben", "member:ben") for line in lines]
    party, shop = (
        messages_for(asked, window=window) for asked in ("when is the party?", "who runs the shop?")
    )
    assert "Saturday" in party[-1].text
    assert last_fact(party).endswith('Ben: "the party is now on Sunday"')
    assert not any("Cai" in each.text for each in shop)


def test_later_words_on_the_same_thing_come_too_though_the_question_does_not_touch_them():
    lines = "my bike is a Brompton", "sold the Brompton, got a Moulton", "sold my sofa"
    found = [RecalledTurn(replace(turn(line), order=n), 1) for n, line in enumerate(lines)]
    messages = messages_for("what is my bike?", RecallResult(found))
    assert "Moulton" in last_fact(messages)
    assert "sofa" not in messages[-1].text


async def test_a_question_that_runs_an_action_gets_no_direction_to_the_facts(model, clock):
    write_character("doge", actions=["quiz"])
    tiny = {"name": "stand-in", "base_url": model.base_url, "tiny": True}
    async with company(model, clock, model=tiny) as stage:
        await stage.say(ANA, "who is my rival, who leads the quiz?", addressing=Addressing.MENTION)
    last = model.requests[-1].text
    assert DID in last
    assert "has not told you" not in last
