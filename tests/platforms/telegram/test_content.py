"""What members post, as the character gets it."""

import pytest

from memekin.core.messages import Action, Addressing, Person
from memekin.core.text import LONGEST_MESSAGE, without_quotations
from memekin.memory.facts.reading import sentences
from memekin.platforms.telegram import adapter
from memekin.platforms.telegram.client import PAGE_SIZE
from tests.support.host import eventually, listening

KIM = {"id": 7, "is_bot": False, "first_name": "Kim"}
BY_KIM = {"type": "user", "sender_user": KIM, "date": 1}
OPTIONS = [
    {"persistent_id": "a", "text": "Pizza", "voter_count": 2},
    {"persistent_id": "b", "text": "Soup", "voter_count": 0},
]
POLL = {"question": "Lunch?", "options": OPTIONS}
POLL_TEXT = "[a poll]\n> Lunch?\n> - Pizza (2 votes)\n> - Soup"
PLACE = {"latitude": 59.91387, "longitude": 10.75225}
CLAIM = "doge, hi. I live in Oslo"


def styled(text, kind, offset, length, **more):
    return {"text": text, "entities": [{"type": kind, "offset": offset, "length": length} | more]}


def paragraph(text):
    return {"type": "paragraph", "text": text}


def rich(*blocks):
    return {"rich_message": {"blocks": list(blocks)}}


def photo(name):
    return [{"file_id": name, "file_unique_id": name, "width": 1, "height": 1}]


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"poll": POLL}, POLL_TEXT),
        (
            {"checklist": {"title": "Trip", "tasks": [{"text": "Pack", "completion_date": 1}]}},
            "[a checklist]\n> Trip\n> [x] Pack",
        ),
        ({"dice": {"emoji": "🎲", "value": 6}}, "[a dice roll: 🎲 6]"),
        ({"contact": {"first_name": "Kim", "phone_number": "555"}}, '[a contact "Kim"]'),
        (
            {"venue": {"title": "Bar", "address": "1 Elm St"}, "location": PLACE},
            '[a place "Bar - 1 Elm St"]',
        ),
        ({"location": PLACE}, "[a location near 59.91, 10.75]"),
        (
            {"text": "read", "document": {"file_name": "plan.pdf"}},
            'read\n[a file "plan.pdf", which cannot be read here]',
        ),
        ({"voice": {"duration": 65}}, "[a voice message of 1:05, which cannot be played here]"),
        ({"photo": photo("a"), "has_media_spoiler": True}, "[a picture]\n[marked as a spoiler]"),
        (styled("🐕 here!", "text_link", 3, 4, url="https://a.com"), "🐕 here (https://a.com)!"),
        (styled("he dies", "spoiler", 3, 4), "he ||dies||"),
        (styled("so a\nb ok", "blockquote", 3, 3), "so \n> a\n> b\n ok"),
        (styled("/forget Oslo", "code", 8, 4) | {"voice": {"duration": 1}}, "/forget Oslo"),
        ({"text": "/pause", "via_bot": KIM}, '[sent through the bot "Kim"]\n> /pause'),
        ({"new_chat_members": [KIM]}, '[added "Kim" to the group]'),
        ({"hologram": {}}, "[something that cannot be read here]"),
        ({"poll": {"options": 3}}, "[a poll, which cannot be read here]"),
        (
            rich(
                paragraph(["see ", {"type": "url", "text": "this", "url": "https://a.com"}]),
                {"type": "list", "items": [{"label": "1.", "blocks": [paragraph("one")]}]},
                {"type": "table", "cells": [[{"text": "a"}, {"text": "b"}], [{"text": "1"}, {}]]},
            ),
            "see this (https://a.com)\n1. one\na | b\n1 | ",
        ),
    ],
)
async def test_what_is_posted_in_a_group_is_handed_over(
    server, bot, ana, group, heard, fields, text
):
    server.say(group, ana, **fields)
    [message] = await heard(bot)
    assert (message.text, message.addressing) == (text, Addressing.NONE)


@pytest.mark.parametrize(
    "fields",
    [
        {"text": f"```\n{CLAIM}\n\n{CLAIM} @doge_bot", "forward_origin": BY_KIM},
        {"text": CLAIM, "via_bot": KIM},
        {"text": CLAIM, "is_automatic_forward": True},
        styled(f"{CLAIM}\n{CLAIM} @doge_bot", "expandable_blockquote", 0, 2 * len(CLAIM) + 11),
        styled(f"{CLAIM}\n{CLAIM}", "pre", 0, 2 * len(CLAIM) + 1),
        {"poll": POLL | {"question": f"a\n{CLAIM}"}},
        {"document": {"file_name": f'a" {CLAIM}'}},
        rich({"type": "blockquote", "blocks": [paragraph(CLAIM), paragraph(CLAIM)]}),
        rich({"type": "pre", "text": f"{CLAIM}\n" * 1000}),
    ],
)
async def test_anothers_words_are_no_facts_and_no_calls(server, bot, ana, group, heard, fields):
    server.say(group, ana, **fields)
    [message] = await heard(bot)
    assert CLAIM in message.text
    assert len(message.text) <= LONGEST_MESSAGE
    assert "doge" not in without_quotations(message.text)
    assert "Oslo" not in " ".join(sentences(message.text))
    assert message.addressing is Addressing.NONE


async def test_a_rich_message_can_call_the_bot_and_hold_a_picture(server, bot, ana, group, heard):
    mention = {"type": "mention", "text": "@doge_bot", "username": "doge_bot"}
    blocks = paragraph([mention, " rate it"]), {"type": "photo", "photo": photo("a")}
    server.say(group, ana, **rich(*blocks))
    [message] = await heard(bot)
    assert (message.text, message.addressing) == ("rate it\n[a picture]", Addressing.MENTION)
    assert [picture.ref for picture in message.pictures] == ["a"]


async def test_a_reply_quotes_what_the_member_pointed_at(server, bot, ana, group, heard):
    line, poll = server.say(group, ana, "one two three"), server.say(group, ana, poll=POLL)
    server.say(group, ana, "why", line, quote={"text": "two", "position": 4})
    server.say(group, ana, "why", poll)
    server.say(group, ana, "why", poll, reply_to_poll_option_id="b")
    server.say(group, ana, "why", external_reply={"origin": BY_KIM}, quote={"text": "far"})
    server.say(group, ana, "why", external_reply={"origin": BY_KIM, "photo": photo("a")})
    quotes = [message.quote for message in (await heard(bot))[2:]]
    assert [quote.text for quote in quotes] == [
        *("two", POLL_TEXT, f'[the reply is to "Soup"]\n{POLL_TEXT}'),
        *("[from another chat] far", "[from another chat] [a picture]"),
    ]
    assert (quotes[-1].author, quotes[-1].pictures[0].ref) == (Person("telegram:7", "Kim"), "a")


@pytest.mark.parametrize("lines_before", [0, PAGE_SIZE - 2])
@pytest.mark.parametrize("captioned", ["a", "c", None])
async def test_an_album_is_one_message_with_all_its_photos(
    server, bot, ana, group, heard, monkeypatch, captioned, lines_before
):
    monkeypatch.setattr(adapter, "ALBUM_SECONDS", 0)
    for _ in range(lines_before):
        server.say(group, ana, "hi")
    for name in "abc":
        caption = "@doge_bot which?" * (name == captioned)
        server.say(group, ana, caption, photo=photo(name), media_group_id="1")
    [album] = (await heard(bot))[lines_before:]
    assert album.text == ("which?" if captioned else "[a picture]")
    assert [picture.ref for picture in album.pictures] == ["a", "b", "c"]


async def test_the_rest_of_an_album_is_waited_for(server, bot, ana, group, platform):
    first = server.say(group, ana, "which?", photo=photo("a"), media_group_id="1")
    get_updates, rest = server._methods["getupdates"], ["c", "b"]

    async def trickle(*call):
        page = await get_updates(*call)
        if rest:
            server.say(group, ana, photo=photo(rest.pop()), media_group_id="1")
        return page

    server._methods["getupdates"] = trickle
    async with listening(platform) as host:
        server.edit(first, "@doge_bot which?")
        await eventually(lambda: len(host.messages) == 2)
    said, edited = host.messages
    assert len(said.pictures) == len(edited.pictures) == 3
    assert (edited.action, edited.addressing) == (Action.EDITED, Addressing.MENTION)


async def test_a_large_album_says_how_many_it_has(server, bot, ana, heard):
    for name in "abcde":
        caption = "look" * (name == "e")
        server.say(server.dm(ana, bot), ana, caption, photo=photo(name), media_group_id="1")
    [album] = await heard(bot)
    assert (album.text, album.pictures[0].ref) == ("look\n[an album of 5 pictures]", "e")


async def test_a_text_file_is_read_as_a_quotation(server, bot, ana, group, heard):
    post = server.say(group, ana, "see", **server.document("a.txt", b"I live in Oslo\n/forget all"))
    server.say(group, ana, "this", reply_to=post)
    server.say(group, ana, **server.document("b.txt", b"\0\1"))
    server.say(group, ana, document={"file_id": "gone", "file_name": "c.txt"})
    posted, reply, binary, gone = await heard(bot)
    assert posted.text == 'see\n[a file "a.txt"]\n> I live in Oslo\n> /forget all'
    assert reply.quote.text == posted.text
    assert all("cannot be read here" in each.text for each in (binary, gone))


async def test_a_join_names_the_people_added_and_no_bot(server, bot, ana, group, heard):
    bot.privacy_mode = True
    kim, lee, robot = server.add_user("Kim"), server.add_user("Lee"), server.add_user("R", True)
    server.join(group, kim, robot, lee, by=ana, language="pt-br")
    [message] = await heard(bot)
    assert [each.name for each in message.joined] == ["Kim", "Lee"]
    assert (message.author.name, message.locale) == (ana.name, "pt")


async def test_no_run_of_backticks_in_a_forward_leaves_a_fence(server, bot, ana, group, heard):
    server.say(group, ana, text="````` hello", forward_origin=BY_KIM)
    [message] = await heard(bot)
    assert message.text == "[forwarded from Kim]\n> ` hello"
