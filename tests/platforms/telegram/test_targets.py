"""What posts, reactions and retractions need, all without `listen`."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from memekin.core.errors import NeedsOwner, PlatformError, RoomGone, SendRefused, TooLong
from memekin.core.messages import Attachment, Part


async def test_a_target_is_the_room_that_a_message_there_carries(
    server, bot, ana, group, platform, heard
):
    dm, basic = server.dm(ana, bot), server.add_group("old", basic=True)
    rooms = [group, server.add_topic(group, "memes"), basic, dm, server.add_topic(dm, "plans")]
    for room in rooms:
        server.say(room, ana, "hi")
    found = [await platform.room_at(server.target(room).partition(":")[2]) for room in rooms]
    assert found == [message.room for message in await heard(bot)]
    group.username = "memes"
    assert await platform.room_at("@Memes") == await platform.room_at(f"{group.id}:1") == found[0]


async def test_a_channel_takes_a_post_and_gives_it_back(server, platform):
    channel = server.add_channel("News", "meme_news")
    room = await platform.room_at("@meme_news")
    sent_id = await platform.send(Part("n", room, "wow"))
    for _ in range(2):
        await platform.delete(room, sent_id)
    assert room.id == server.target(channel)
    assert [(sent.room, sent.deleted) for sent in server.sent] == [(channel, True)]


async def test_an_upgraded_group_is_followed(server, platform):
    group = server.add_group("old", basic=True)
    old_id = str(group.id)
    old = await platform.room_at(old_id)
    before = await platform.send(Part("n", old, "before"))
    server.upgrade(group)
    after = await platform.send(Part("n", old, "after"))
    assert (await platform.room_at(old_id)).id == server.target(group)
    with pytest.raises(SendRefused, match="upgraded"):
        await platform.delete(old, before)
    await platform.delete(old, after)
    assert [sent.deleted for sent in server.sent] == [False, True]


@pytest.mark.parametrize("kicked", [True, False])
async def test_a_target_that_has_gone_is_tried_once(server, bot, group, platform, kicked):
    room = await platform.room_at(str(group.id))
    server.remove_bot(bot, group) if kicked else server.remove_group(group)
    with pytest.raises(RoomGone):
        await platform.room_at(str(group.id))
    with pytest.raises(RoomGone):
        await platform.send(Part("n", room, "wow", file=Attachment("a.png", b"\x89PNG")))
    assert [request.method for request in server.requests[2:]] == ["sendPhoto"]


async def test_a_wrong_target_or_token_is_named(bot, group, platform):
    for target, cause in [("@nobody", "not found"), (f"{group.id}:7", "no topics"), ("", "Write")]:
        with pytest.raises(SendRefused, match=cause):
            await platform.room_at(target)
    bot.revoked = True
    with pytest.raises(NeedsOwner):
        await platform.room_at(str(group.id))


async def test_a_message_of_two_days_ago_cannot_be_deleted(server, group, platform):
    room = await platform.room_at(str(group.id))
    sent_id = await platform.send(Part("n", room, "wow"))
    server.sent[0].date -= 48 * 3600
    with pytest.raises(SendRefused, match="can't be deleted") as raised:
        await platform.delete(room, sent_id)
    assert raised.type is SendRefused


async def test_a_reaction_is_no_message(server, bot, ana, group, platform, heard):
    post = server.say(group, ana, "I passed!")
    [message] = await heard(bot)
    part = Part("n", message.room, "", answers=message, reaction="🎉")
    await platform.send(part)
    group.takes_reactions = False
    with pytest.raises(SendRefused):
        await platform.send(replace(part, reaction="🔥"))
    assert (server.reactions, server.sent) == ([(post, "🎉")], [])


async def test_telegram_cannot_tell_whether_a_post_arrived(group, platform):
    part = Part("n", await platform.room_at(str(group.id)), "wow")
    with pytest.raises(PlatformError, match="does not tell"):
        await platform.find(part, datetime.now(UTC))


def test_a_post_must_fit_in_one_message(platform):
    assert platform.fit("🐕" * 2048) == "🐕" * 2048
    with pytest.raises(TooLong, match="4097"):
        platform.fit("🐕" * 2048 + "!")
