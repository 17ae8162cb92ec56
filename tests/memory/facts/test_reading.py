import pytest

from memekin.memory.facts.reading import claims_in


def said(claims):
    return [claim.words for claim in claims if not claim.ended]


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("I live in Porto", ["I live in Porto"]),
        ("doge, I’ve just moved from Porto to Oslo last week!", ["I live in Oslo"]),
        ("my cat is called Biscuit 🐱", ["my cat is called Biscuit"]),
        ("doge my dog's name is Rex and he is loud", ["my dog is called Rex"]),
        ("I adopted a cat named Biscuit", ["I have a cat called Biscuit"]),
        (
            "i work as a nurse and i'm allergic to nuts",
            ["I work as a nurse", "I am allergic to nuts"],
        ),
        ("My favorite colour is green.", ["my favourite colour is green"]),
        ("I moved to the Netherlands", ["I live in the Netherlands"]),
        ("im 24 btw", ["I am aged 24"]),
        ("I'm 28 and live in Paris", ["I am aged 28", "I live in Paris"]),
        ("just moved to Leeds lol", ["I live in Leeds"]),
        ("quit the bakery, I'm a bus driver now", ["I work as a bus driver"]),
        ("im 31", ["I am aged 31"]),
        ("my sister lives in Rome", ["my sister lives in Rome"]),
        ("My sister Maya works at the zoo", ["my sister is called Maya", "Maya works at the zoo"]),
        ("Ben hates olives", ["Ben dislikes olives"]),
        ("call me Captain", ["call me Captain"]),
        ("doge, can you call me Big Al from now on?", ["call me Big Al"]),
        ("no emoji with me please", ["avoid emoji"]),
        ("please don't mention spiders", ["avoid spiders"]),
        ("From now on, end with a riddle", ["always end with a riddle"]),
    ],
)
def test_plain_statements_and_wishes_are_read_without_a_model(text, facts):
    assert said(claims_in(text)) == facts


@pytest.mark.parametrize(
    "text",
    [
        "do I live in Porto?",
        "what is my cat called",
        "where do i live",
        "I wish I lived in Oslo",
        "if I moved to Oslo, I would ski",
        "I don't live in Oslo",
        "I never moved to Oslo",
        "Ben said, I live in Rome",
        'he wrote "I live in Rome"',
        "[forwarded from Ben] I live in Rome",
        "I live in a castle jk",
        "I love it",
        "all I play now is poker",
        "the music I like is weird",
        "I'm a believer now",
        "im 5 minutes away",
        "Ben packed up, moved to Rome",
        "I don't smoke and live in Rome",
        "He lives in Rome",
        "Nobody believes I live in Oslo",
        "I just moved to the couch",
        "I live in fear",
        "I work for free",
        "call me later",
        "they call me when it breaks",
    ],
)
def test_questions_jokes_denials_and_others_words_are_no_facts(text):
    assert said(claims_in(text)) == []
