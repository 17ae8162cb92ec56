import asyncio
import logging
import threading

import pytest

from memekin.core.errors import NeedsOwner, RetryLater
from memekin.core.messages import Addressing
from tests.support.host import RecordingHost, eventually, listening


@pytest.fixture
async def running(solo):
    """A host, and the task of `listen`, for tests in which that task ends."""
    host = RecordingHost()
    task = asyncio.create_task(solo.listen(host))
    await eventually(lambda: host.times_ready)
    yield host, task
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]


async def test_a_dropped_connection_resumes_and_replays(server, host, heard, bot, ana, general):
    await heard(host, server.say(general, ana, "one"))
    server.disconnect(bot)
    await heard(host, server.say(general, ana, "two"))

    assert [message.text for message in host.messages] == ["one", "two"]
    assert bot.identifies == 1


async def test_the_session_outlives_a_network_failure(
    server, solo, running, heard, bot, ana, general
):
    host, task = running
    await server.stop()
    with pytest.raises(RetryLater, match="could not be reached"):
        await task
    missed = server.say(general, ana, "in a room with no bookmark")
    await server.start()

    async with listening(solo, host):
        await heard(host, missed)
    assert bot.identifies == 1


async def test_a_stale_session_is_not_resumed(server, solo, running, bot, clock):
    host, task = running
    await server.stop()
    with pytest.raises(RetryLater):
        await task
    clock.advance(hours=1)
    await server.start()

    async with listening(solo, host):
        assert bot.identifies == 2


@pytest.mark.parametrize("code", [4007, 4009])
async def test_a_session_that_is_over_is_replaced_after_a_pause(server, host, bot, clock, code):
    before = clock.now()
    server.disconnect(bot, code)
    await eventually(lambda: host.times_ready == 2)

    assert bot.identifies == 2
    assert (clock.now() - before).total_seconds() >= 5


async def test_a_connection_that_keeps_dropping_is_left_to_the_runtime(server, running, bot):
    host, task = running
    for drops in range(1, 4):
        server.disconnect(bot)
        await eventually(lambda drops=drops: host.times_ready > drops)
    server.disconnect(bot)

    with pytest.raises(RetryLater, match="keeps dropping"):
        await task


@pytest.mark.parametrize(
    ("code", "remedy"), [(4004, "Reset Token"), (4011, "sharding"), (4012, "Upgrade")]
)
async def test_a_fatal_close_needs_the_owner(server, running, bot, code, remedy):
    server.disconnect(bot, code)
    with pytest.raises(NeedsOwner, match=remedy):
        await running[1]
    assert bot.identifies == 1


async def test_a_wrong_token_needs_the_owner(account, bot):
    with pytest.raises(NeedsOwner, match="Reset Token") as caught:
        await account(token=bot.token + "x").listen(RecordingHost())
    assert bot.token not in str(caught.value)


@pytest.mark.parametrize("path", ["/users/@me", "/oauth2", "/gateway/bot"])
@pytest.mark.parametrize("status", [403, 429, 502])
async def test_a_failure_to_log_in_can_be_tried_again(server, solo, path, status):
    with server.failing(path, status), pytest.raises(RetryLater):
        await solo.listen(RecordingHost())

    async with listening(solo) as host:
        assert host.times_ready == 1


async def test_a_base_url_that_is_not_discord_is_a_passing_failure(server, account):
    with pytest.raises(RetryLater, match="HTTP 404"):
        await account(base_url=f"{server.base_url}/elsewhere").listen(RecordingHost())


async def test_the_last_of_the_days_log_ins_are_never_spent(solo, bot):
    bot.identifies = 985
    with pytest.raises(RetryLater, match="log-ins") as caught:
        await solo.listen(RecordingHost())
    assert (bot.identifies, caught.value.after) == (985, 3600)


async def test_without_the_intent_it_runs_on_mentions_replies_and_dms(
    server, shared, heard, answer, bot, ana, general, stonks, caplog
):
    bot.message_content = False
    async with listening(shared) as host:
        server.say(general, ana, "chatter")
        mention = await heard(host, server.say(general, ana, f"{bot.mention} hi"))
        await shared.send(answer(mention, "line go up", stonks))
        reply = await heard(host, server.say(general, ana, "more", reply_to=server.sent[0]))
        await heard(host, server.say(server.dm(ana, bot), ana, "psst"))

    assert [message.text for message in host.messages] == ["hi", "more", "psst"]
    assert reply.addressing is Addressing.REPLY
    assert bot.identifies == 1
    [warning] = warnings(caplog)
    assert "Message Content Intent" in warning


async def test_an_intent_taken_away_while_running_costs_one_warning(
    server, host, heard, bot, ana, general, caplog
):
    bot.message_content = False
    server.disconnect(bot, resumable=False)
    await eventually(lambda: host.times_ready == 2)

    assert (await heard(host, server.say(general, ana, f"{bot.mention} hi"))).text == "hi"
    [warning] = warnings(caplog)
    assert "Message Content Intent" in warning


async def test_an_event_that_cannot_be_read_is_skipped(server, host, heard, ana, general, caplog):
    server.say(general, ana, "odd", attachments=[{"of": "a new shape"}])
    last = await heard(host, server.say(general, ana, "hi"))

    assert host.messages == [last]
    assert "Skipped an event" in caplog.text
    caplog.clear()


async def test_leaving_ends_the_session_and_all_that_it_started(server, solo, bot):
    tasks, threads = asyncio.all_tasks(), set(threading.enumerate())
    async with listening(solo):
        assert server.is_connected(bot)

    await server.until(lambda: not server.is_connected(bot))
    await eventually(lambda: asyncio.all_tasks() <= tasks)
    await eventually(lambda: set(threading.enumerate()) <= threads)


async def test_a_bot_in_no_server_is_ready_for_dms(server, solo, heard, bot, ana):
    server.kick(bot, server.guild)
    async with listening(solo) as host:
        assert (await heard(host, server.say(server.dm(ana, bot), ana, "hi"))).text == "hi"


async def test_a_server_joined_while_running_is_heard(server, host, heard, bot, ana):
    other = server.add_guild("Other")
    room = server.add_group("general", within=other)
    server.invite(bot, other)

    message = await heard(host, server.say(room, ana, "welcome"))
    assert message.room.community == f"discord:{other.id}"


async def test_the_debug_log_has_no_token_and_no_members_text(
    server, account, heard, answer, bot, ana, general, doge, stonks, caplog
):
    caplog.set_level(logging.DEBUG)
    logging.getLogger("discord").setLevel(logging.NOTSET)
    platform = account(doge, stonks)
    async with listening(platform) as host:
        message = await heard(host, server.say(general, ana, "my secret"))
        await platform.send(answer(message, "your secret", doge))
        command = server.command(general, ana, bot, "help")
        await platform.send(answer(await heard(host, command)))
        for status in (429, 500):
            server.fail_next_send(status)
            with pytest.raises(RetryLater) as caught:
                await platform.send(answer(message, "your secret", doge))
            logging.getLogger("test").warning("The send failed", exc_info=caught.value)

    for secret in (bot.token, server.webhooks[0].token, command.token, "my secret"):
        assert secret not in caplog.text
