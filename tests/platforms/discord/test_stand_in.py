"""The stand-in enforces Discord's rules on any client, which is what makes it a test."""

import asyncio
import subprocess
import sys

import aiohttp
import discord
import pytest
from yarl import URL

from memekin.testing.discord import Permission


@pytest.fixture
async def session():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def post(server, session, bot):
    async def post(path, **body):
        headers = {"Authorization": f"Bot {bot.token}"}
        url = f"{server.base_url}/api/v10{path}"
        async with session.post(url, json=body, headers=headers) as response:
            return response, await response.json() if response.status != 204 else None

    return post


@pytest.fixture
def gateway(server, session, bot):
    async def identified(intents=513, token=bot.token):
        socket = await session.ws_connect(f"{server.base_url}/gateway")
        assert (await socket.receive_json())["op"] == 10
        await socket.send_json({"op": 2, "d": {"token": token, "intents": intents}})
        return socket

    return identified


def test_importing_it_does_not_import_the_library():
    code = "import sys, memekin.testing.discord; sys.exit('discord' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


async def test_a_stock_client_can_reply(server, bot, ana, general, monkeypatch):
    monkeypatch.setattr(discord.http.Route, "BASE", f"{server.base_url}/api/v10")
    monkeypatch.setattr(
        discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", URL(server.base_url) / "gateway"
    )
    server.heartbeat_seconds = 0.05
    server.fail_next_send(429, retry_after=0.01)
    async with discord.Client(intents=discord.Intents.default()) as client:
        running = asyncio.create_task(client.start(bot.token))
        await server.until(lambda: server.is_connected(bot))
        posted = server.say(general, ana, f"{bot.mention} hi")
        await (await client.wait_for("message")).reply("hello @everyone")
    await running

    [sent] = server.sent
    assert (sent.bot, sent.reply_to, sent.pinged) == (bot, posted, {"@everyone", ana.mention})


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"content": "🐕" * 2000}, None),
        ({"content": "x" * 2001}, 50035),
        ({"content": " "}, 50006),
        ({"content": "x", "nonce": "n" * 26}, 50035),
        ({"content": "x", "message_reference": {"message_id": "1"}}, 50035),
        ({"content": "x", "allowed_mentions": {"parse": ["users"], "users": ["1"]}}, 50035),
    ],
)
async def test_messages_are_held_to_the_limits(post, general, body, code):
    assert (await post(f"/channels/{general.id}/messages", **body))[1].get("code") == code


async def test_a_nonce_counts_only_if_enforced_and_recent(server, post, general):
    async def send(**options):
        await post(f"/channels/{general.id}/messages", content="x", nonce="n", **options)
        return len(server.sent)

    assert [await send(), await send(), await send(enforce_nonce=True)] == [1, 2, 2]
    server.skip(3600)
    assert await send(enforce_nonce=True) == 3


async def test_permissions_are_enforced(server, post, bot, general):
    for denied, route, code in [
        (Permission.VIEW, "messages", 50001),
        (Permission.SEND, "messages", 50013),
        (Permission.WEBHOOKS, "webhooks", 50013),
    ]:
        server.overwrite(general, bot, deny=denied)
        assert (await post(f"/channels/{general.id}/{route}", content="x", name="x"))[1][
            "code"
        ] == code


async def test_a_webhook_checks_names_and_pings_users_alone(server, post, ana, general):
    _, hook = await post(f"/channels/{general.id}/webhooks", name="hook")
    path = f"/webhooks/{hook['id']}/{hook['token']}"
    for name in ("Clyde", "my DISCORD", "a@b", "here", "", "x" * 81):
        assert (await post(path, content="x", username=name))[1]["code"] == 50035

    response, _ = await post(path, content=f"@everyone {ana.mention}")
    assert (response.status, server.sent[0].pinged) == (204, {ana.mention})


async def test_a_flood_gets_429_with_via(server, post, general):
    server.flood_limit = (1, 60)
    await post(f"/channels/{general.id}/messages", content="x")
    response, body = await post(f"/channels/{general.id}/messages", content="x")

    assert (response.status, "Via" in response.headers) == (429, True)
    assert 0 < body["retry_after"] <= 60


async def test_a_command_is_answered_once_and_in_time(server, post, bot, ana, general):
    bot.commands = [{"id": "1", "name": "help"}]

    async def defer(command):
        _, body = await post(f"/interactions/{command.id}/{command.token}/callback", type=5)
        return body and body["code"]

    late = server.command(general, ana, bot, "help")
    server.skip(4)
    prompt = server.command(general, ana, bot, "help")
    assert [await defer(prompt), await defer(prompt), await defer(late)] == [None, 40060, 10062]

    await post(f"/webhooks/{bot.id}/{prompt.token}", content="x", flags=64)
    assert not server.sent[0].ephemeral


async def test_a_command_that_is_not_registered_is_plain_text(server, bot, ana, general):
    assert server.command(general, ana, bot, "price", "btc").text == "/price btc"


async def test_the_gateway_answers_heartbeats(gateway):
    socket = await gateway()
    await socket.send_json({"op": 1, "d": None})
    frames = [await socket.receive_json() for _ in range(3)]
    assert [frame["t"] or frame["op"] for frame in frames] == ["READY", "GUILD_CREATE", 11]
    await socket.close()


async def test_the_gateway_refuses_with_discords_close_codes(gateway, bot):
    bot.message_content = False
    assert (await (await gateway(token="wrong")).receive()).data == 4004
    assert (await (await gateway(intents=1 << 15)).receive()).data == 4014
    bot.identifies = 1000
    assert (await (await gateway()).receive()).data == 4004
    assert bot.revoked
