import asyncio

import pytest
from typer.testing import CliRunner

from memekin import cli
from memekin.core.errors import MemekinError
from tests.support.api import open_api
from tests.support.stage import write_settings


@pytest.fixture
async def api(model, monkeypatch):
    monkeypatch.setattr(cli, "start_logging", lambda **_: None)
    write_settings(model)
    async with open_api() as api:
        yield api


async def command(line):
    """Its stdout. It opens the store for itself, as another process would."""
    run = CliRunner().invoke
    result = await asyncio.to_thread(run, cli.app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout.removesuffix("\n")


async def test_keys_are_made_and_ended_beside_a_running_cast(api):
    client = await api.client()

    async def me(secret):
        return (await client.get("/v1/me", headers={"Authorization": f"Bearer {secret}"})).json()

    secret = await command("keys create site --scope chat --scope read --character doge")
    assert (await me(secret))["scopes"] == ["chat", "read"]
    assert "site: chat, read for doge" in await command("keys list")

    renewed = await command("keys renew site")
    assert ["error" in await me(each) for each in (secret, renewed)] == [True, False]
    await command("keys revoke site")
    assert "revoked" in (await me(renewed))["error"]["message"]

    await command("keys create site --scope chat")
    await command("keys create site --scope admin")
    for line, problem in [
        ("keys revoke site", "Several keys"),
        ("keys revoke other", "No key"),
        ("keys create other --scope chat --character nobody", "no character `nobody`"),
    ]:
        with pytest.raises(MemekinError, match=problem):
            await command(line)


async def test_login_prints_a_link_to_the_running_cast_and_can_end_the_others(api, home):
    with pytest.raises(MemekinError, match="memekin run"):
        await command("login")
    (home / "api.url").write_text(api.url)
    browser = await api.client()

    assert (await browser.post("/login", json={"token": await command("login")})).is_success
    unused, fresh = await api.login_link(), await command("login --end-others")

    assert (await browser.get("/v1/me")).status_code == 401
    assert (await browser.post("/login", json={"token": unused})).status_code == 401
    assert (await browser.post("/login", json={"token": fresh})).is_success
