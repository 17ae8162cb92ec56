import asyncio

import openai
import pytest

from memekin.testing.model import Failure, Truncated


@pytest.fixture
async def ask(server):
    async with openai.AsyncOpenAI(base_url=server.base_url, api_key="k", max_retries=0) as client:

        async def ask(*roles, **extra):
            messages = [{"role": role, "content": role, **extra} for role in roles or ["user"]]
            return await client.chat.completions.create(model="m", messages=messages)

        yield ask


async def test_a_reply_can_be_made_from_the_request(server, ask):
    server.reply = lambda request: request.text.upper()
    answer = await ask("system", "user")
    assert answer.choices[0].message.content == "SYSTEM\nUSER"
    assert answer.usage.total_tokens > 0
    assert server.requests[0].messages[1] == {"role": "user", "content": "user"}


async def test_scripted_answers_come_once_each_and_outlast_a_failure(server, ask):
    server.script(Truncated("g"), Failure(429))
    server.fail_with = 500
    with pytest.raises(openai.InternalServerError):
        await ask()
    server.fail_with = None
    assert (await ask()).choices[0].finish_reason == "length"
    with pytest.raises(openai.RateLimitError):
        await ask()
    assert (await ask()).choices[0].message.content == "gm"


async def test_held_requests_are_counted_until_released_or_abandoned(server, ask):
    server.hold()
    kept, abandoned = asyncio.create_task(ask()), asyncio.create_task(ask())
    await server.until(lambda: server.waiting == 2)
    abandoned.cancel()
    await server.until(lambda: server.waiting == 1)
    server.release()
    assert (await kept).choices[0].message.content == "gm"
    assert server.waiting == 0


@pytest.mark.parametrize(
    "roles",
    ["system", "system system user", "user system", "assistant user", "user user", "user tool"],
)
async def test_an_order_of_roles_that_a_strict_server_refuses_is_refused(ask, roles):
    with pytest.raises(openai.BadRequestError):
        await ask(*roles.split())


async def test_names_and_keys_are_checked(server, ask):
    with pytest.raises(openai.BadRequestError, match="name"):
        await ask(name="a.b")
    server.key = "another"
    with pytest.raises(openai.AuthenticationError):
        await ask()


async def test_pictures_are_exposed_or_refused_as_by_a_text_only_model(server, ask):
    def showing(url):
        picture = {"type": "image_url", "image_url": {"url": url}}
        return ask(content=[{"type": "text", "text": "look"}, picture])

    await showing("data:image/png;base64,d293")
    assert (server.requests[0].text, server.requests[0].pictures) == ("look", [b"wow"])
    with pytest.raises(openai.BadRequestError, match="picture parts"):
        await showing("d293")
    server.sees = False
    with pytest.raises(openai.BadRequestError, match="image_url"):
        await showing("data:image/png;base64,d293")
    assert (await ask()).choices[0].message.content == "gm"
