from dataclasses import replace

import pytest

from memekin.memory.facts.history import Fact
from memekin.memory.knowledge.documents import Passage
from memekin.memory.recall import RecalledTurn, RecallResult
from memekin.memory.turns import StatedFact
from memekin.runtime.prompt.prompt import Prompt
from memekin.runtime.prompt.strategy import TinyModelStrategy
from memekin.runtime.records.official_facts import OfficialFact
from tests.runtime.prompt.test_prompt import AT, CAST, DOGE, turn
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
    return messages_for(text, found)[-1].text.splitlines()[-3]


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
    assert messages[-1].text.splitlines()[-3].endswith('Ana: "the door code is 55"')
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
    text = "\n".join(each.text for each in messages_for("what did I get?", window=window))
    assert [line for line in lines if line in text] == ["I got a bike", "and snow?", "no snow"]
