import pytest

from memekin.core.messages import Visibility
from memekin.core.platform import Bookmark
from memekin.testing.discord import Permission
from tests.support.host import eventually, listening

PUBLIC, PRIVATE = Visibility.PUBLIC, Visibility.PRIVATE
VIEW, HISTORY, MEMBER, NONE = (
    Permission.VIEW,
    Permission.HISTORY,
    Permission.MEMBER,
    Permission.NONE,
)


def changes(host):
    return [(int(room.id.removeprefix("discord:")), room.visibility) for room in host.changed_rooms]


@pytest.mark.parametrize(
    ("member_roles", "overwrites", "expected"),
    [
        ([], {}, PUBLIC),
        ([], {"everyone": (NONE, Permission.SEND)}, PUBLIC),
        ([], {"muted": (NONE, Permission.SEND)}, PUBLIC),
        ([], {"other_bot": (NONE, VIEW)}, PUBLIC),
        ([], {"everyone": (NONE, VIEW)}, PRIVATE),
        ([], {"everyone": (NONE, HISTORY)}, PRIVATE),
        ([], {"muted": (NONE, VIEW)}, PRIVATE),
        ([], {"everyone": (VIEW, NONE), "muted": (NONE, VIEW)}, PRIVATE),
        ([], {"bob": (NONE, VIEW)}, PRIVATE),
        ([], {"bob": (NONE, HISTORY)}, PRIVATE),
        ([], {"everyone": (NONE, VIEW), "verified": (VIEW, NONE)}, PRIVATE),
        (["verified"], {"everyone": (NONE, VIEW), "verified": (VIEW, NONE)}, PUBLIC),
        (["Verified"], {"everyone": (NONE, VIEW), "muted": (VIEW, NONE)}, PRIVATE),
        (["Verified"], {"verified": (NONE, VIEW)}, PRIVATE),
        (["Verified"], {"muted": (NONE, VIEW)}, PRIVATE),
        (["Verified"], {"muted": (NONE, VIEW), "verified": (VIEW, NONE)}, PUBLIC),
        (["Verified"], {"bob": (NONE, VIEW), "verified": (VIEW, NONE)}, PRIVATE),
        (["Nobody"], {"everyone": (NONE, VIEW)}, PRIVATE),
    ],
)
async def test_a_channel_is_public_only_if_every_member_can_read_it(
    server, account, heard, bot, ana, general, member_roles, overwrites, expected
):
    targets = {
        "everyone": server.guild.everyone,
        "verified": server.add_role("Verified", NONE),
        "muted": server.add_role("Muted", NONE),
        "bob": server.add_user("Bob"),
        "other_bot": server.guild.role_of(server.add_bot("ticker_bot")),
    }
    server.overwrite(general, bot, allow=MEMBER)
    for target, (allow, deny) in overwrites.items():
        server.overwrite(general, targets[target], allow=allow, deny=deny)
    thread = server.add_thread(general, "cats")

    async with listening(account(member_roles=member_roles)) as host:
        for room in (general, thread):
            assert (await heard(host, server.say(room, ana, "hi"))).room.visibility is expected


async def test_a_role_counts_by_id_but_not_by_a_name_that_another_shares(
    server, account, heard, ana, general
):
    server.set_permissions(server.guild.everyone, NONE)
    real = server.add_role("Member", MEMBER)
    server.add_role("Member", NONE)

    for name, expected in [(str(real.id), PUBLIC), ("Member", PRIVATE)]:
        async with listening(account(member_roles=[name])) as host:
            assert (await heard(host, server.say(general, ana, "hi"))).room.visibility is expected


async def test_age_restricted_rooms_and_private_threads_are_private(
    server, host, heard, ana, general
):
    adults = server.add_group("adults", nsfw=True)
    rooms = [adults, server.add_thread(adults, "t"), server.add_thread(general, "t", private=True)]
    for room in rooms:
        assert (await heard(host, server.say(room, ana, "hi"))).room.visibility is PRIVATE


async def test_closing_and_opening_a_channel_is_reported_with_its_threads(
    server, host, heard, ana, general
):
    thread, other = server.add_thread(general, "cats"), server.add_group("other")
    for room in (general, thread, other):
        await heard(host, server.say(room, ana, "hi"))

    server.overwrite(general, ana, deny=VIEW)
    await eventually(lambda: len(host.changed_rooms) == 2)
    server.overwrite(general, ana)
    await eventually(lambda: len(host.changed_rooms) == 4)

    assert changes(host) == [
        (room.id, visibility) for visibility in (PRIVATE, PUBLIC) for room in (general, thread)
    ]


CLOSINGS = {
    "role": lambda server, room, bot: server.set_permissions(server.guild.everyone, NONE),
    "deleted": lambda server, room, bot: server.delete(room),
    "parent deleted": lambda server, room, bot: server.delete(room.parent),
    "hidden from the bot": lambda server, room, bot: server.overwrite(
        room.parent, server.guild.role_of(bot), deny=VIEW
    ),
    "kicked": lambda server, room, bot: server.kick(bot, server.guild),
}


@pytest.mark.parametrize("close", CLOSINGS.values(), ids=CLOSINGS)
async def test_a_room_that_closes_becomes_private(server, host, heard, bot, ana, general, close):
    thread = server.add_thread(general, "cats")
    await heard(host, server.say(thread, ana, "hi"))

    close(server, thread, bot)

    await eventually(lambda: host.changed_rooms)
    assert changes(host) == [(thread.id, PRIVATE)]


@pytest.mark.parametrize("close", CLOSINGS.values(), ids=CLOSINGS)
async def test_a_room_that_closed_while_down_is_reported_before_ready(
    server, account, heard, bot, ana, general, close
):
    thread = server.add_thread(general, "cats")
    async with listening(account()) as host:
        message = await heard(host, server.say(thread, ana, "hi"))
    host.saved_bookmarks = [Bookmark(message.room, message.ref)]

    close(server, thread, bot)

    async with listening(account(), host):
        assert changes(host) == [(thread.id, PRIVATE)]


async def test_an_archived_thread_follows_its_channel(server, account, heard, ana, general):
    thread = server.add_thread(general, "cats")
    async with listening(account()) as host:
        await heard(host, server.say(thread, ana, "hi"))
        server.archive(thread)
        server.overwrite(general, ana, deny=Permission.SEND)
        await heard(host, server.say(server.add_group("other"), ana, "hi"))

    async with listening(account(), host):
        assert changes(host) == []
        server.overwrite(general, ana, deny=VIEW)
        await eventually(lambda: host.changed_rooms)
        server.overwrite(general, ana)
        await eventually(lambda: len(host.changed_rooms) == 2)

    assert changes(host) == [(thread.id, PRIVATE), (thread.id, PUBLIC)]


async def test_a_message_keeps_the_audience_that_it_was_said_to(
    server, host, heard, bot, ana, general
):
    host.storing.clear()
    server.say(server.dm(ana, bot), ana, "this one holds up the rest")
    server.overwrite(general, ana, deny=VIEW)
    secret = server.say(general, ana, "secret")
    server.overwrite(general, ana)
    marker = server.complete(general, ana, bot, "talk", "")
    await server.until(lambda: marker.answered)
    host.storing.set()

    assert (await heard(host, secret)).room.visibility is PRIVATE
    await eventually(lambda: changes(host) == [(general.id, PUBLIC)])


async def test_opening_a_channel_while_down_does_not_open_what_was_missed(
    server, account, heard, ana, general
):
    server.overwrite(general, ana, deny=VIEW)
    async with listening(account()) as host:
        message = await heard(host, server.say(general, ana, "hi"))
    host.saved_bookmarks = [Bookmark(message.room, message.ref)]
    secret = server.say(general, ana, "secret")
    server.overwrite(general, ana)

    async with listening(account(), host):
        assert (await heard(host, secret)).room.visibility is PRIVATE
        assert changes(host) == [(general.id, PUBLIC)]
