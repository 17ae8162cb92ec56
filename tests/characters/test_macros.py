import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memekin.characters.macros import expand


def filled(text, seed="1", user="Ana"):
    return expand(text, character="Doge", user=user, seed=seed)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("{{char}} {{ CHAR }} <BOT> <char> {{agentName}} {{agent_name}}", " ".join(["Doge"] * 6)),
        ("{{User}} <USER> {{user1}} {{name1}}", "Ana Ana Ana Ana"),
        ("{{user1}} met {{name2}}", "Ana met someone else"),
        ("{{original}} Be brief.", "Be brief."),
        ("a {{// a note on {{char}}}} b {{comment: c}}{{hidden_key:d}} e", "a b e"),
        ("{{reverse:abc}} {{reverse:{{user}}}}", "cba anA"),
        ("{{random:{{pick:<BOT>}}}}", "Doge"),
        (r"{{random:a\, b}}", "a, b"),
        ("{{roll:1}} {{roll:d1}} {{roll 3d1+2}}", "1 1 5"),
        ("a{{roll:0}}{{roll:999d6}}{{roll:x}}{{random}}{{}}", "a"),
        ("a{{newline}}b\n\n{{trim}}\nc", "a\nbc"),
        ("{{setvar::x::1}}{{#if x}}a{{/if}}{{recentMessages}}{{bio}}", "a"),
        (
            "{{Seraphina}} in {{the old forest}}, {{Age: 20}}",
            "Seraphina in the old forest, Age: 20",
        ),
        ("open {{char", "open char"),
        ('{"a": {"b": 1}} <b> <3', '{"a": {"b": 1}} <b> <3'),
    ],
)
def test_a_macro_becomes_its_words(text, result):
    assert filled(text) == result


def test_chance_follows_the_seed_and_a_pick_stays():
    def over_seeds(text):
        return {filled(text, str(seed)) for seed in range(60)}

    assert filled("{{roll:1000000}}") == filled("{{roll:1000000}}")
    assert over_seeds("{{roll:d6}}") == set("123456")
    assert over_seeds("{{random:a, b}}{{random:a, b}}") == {"aa", "ab", "ba", "bb"}
    assert over_seeds("{{random::a, b::c}}") == {"a, b", "c"}
    assert over_seeds("{{pick:a,b,c}}") in [{"a"}, {"b"}, {"c"}]


@pytest.mark.parametrize("name", ["{{char}}", "<BOT>", "a,b", "}} {{roll:6", r"\1", "\ufdd0"])
def test_a_members_name_stays_text(name):
    assert filled("{{user}} {{random:{{user}}}}", user=name) == f"{name} {name}"


def test_a_flood_of_macros_is_bounded():
    assert filled("{{roll:1}}" * 600) == "1" * 500
    assert filled("{{" + "a_" * 100_000 + " b}}").endswith("_ b")
    assert filled("{{random:" * 20_000 + "x" + "}}" * 20_000).endswith("x")


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([*"{}:, a", "{{", "}}", "//", "trim", "reverse:", "random:"])))
def test_no_macro_is_ever_left(pieces):
    assert "{{" not in filled("".join(pieces))
