import asyncio
import base64
import json
from datetime import timedelta

import pytest
from websockets.asyncio.client import connect

from memekin.api.auth.keys import Caller
from memekin.api.chat.talks import MOST_WAITING, pieces_of
from memekin.app.runtime import Runtime
from memekin.core.errors import BadLinkCode
from memekin.core.messages import Person
from memekin.runtime.records.events import INBOX
from memekin.runtime.records.traces import TRACES, trace_with
from memekin.testing.model import Call, Failure
from tests.support.acting import equip, ran
from tests.support.api import OWNER, open_api
from tests.support.examples import DOCS
from tests.support.host import eventually
from tests.support.stage import write_settings

KIT = """
    @action(who="moderators", command="ban")
    def ban() -> str:
        "Ban somebody."
        note("ban")
        return "banned"
"""


async def say(client, text, **more):
    response = await client.post("/v1/chat", json={"text": text} | more)
    assert response.status_code == 200, response.text
    return response.json()


async def history(client, **query):
    return (await client.get("/v1/chat/history", params=query)).json()


async def opened(api, *scopes):
    headers = {"Authorization": f"Bearer {await api.key(*scopes)}"}
    address = api.url.replace("http", "ws") + "/v1/chat/stream"
    return await connect(address, additional_headers=headers, proxy=None)


async def frames(socket, **message):
    await socket.send(json.dumps(message))
    told = [json.loads(await socket.recv())]
    while told[-1]["type"] not in ("end", "error"):
        told.append(json.loads(await socket.recv()))
    return told


async def until(condition):
    async with asyncio.timeout(30):
        while not await condition():
            await asyncio.sleep(0.01)


async def test_a_dm_is_answered_remembered_and_given_back_to_its_own_user_alone(api, model):
    client, other = await api.client("chat"), await api.client("chat")
    model.script("such cat", "[meme: much | biscuit]")
    first = await say(client, "my cat is Biscuit", character="Doge", user="ana")
    assert (first["character"], first["text"], first["banter"]) == ("doge", "such cat", [])
    second = await say(client, "make a meme of my cat", character="doge", user="ana")
    assert "Biscuit" in model.requests[-1].text
    assert (second["text"], second["picture"]["media_type"]) == ("", "image/jpeg")
    assert "biscuit" in second["picture"]["description"]
    assert base64.b64decode(second["picture"]["data"]).startswith(b"\xff\xd8")

    newest = await history(client, character="doge", user="ana", limit=3)
    older = await history(client, character="doge", user="ana", cursor=newest["next"])
    lines = [*newest["data"], *older["data"]][::-1]
    assert [(line["character"], line["trace"]) for line in lines] == [
        (who, reply["trace"]) for reply in (first, second) for who in (None, "doge")
    ]
    assert [line["text"] for line in lines[:2]] == ["my cat is Biscuit", "such cat"]
    assert older["next"] is None
    assert older["greeting"]

    for stranger, user in ((client, "ben"), (other, "ana")):
        assert (await history(stranger, character="doge", user=user))["data"] == []
        await say(stranger, "what is my cat called?", character="doge", user=user)
        assert "Biscuit" not in model.requests[-1].text
    assert {trace.account for trace in await api.app.store.all(TRACES)} == {"api"}


async def test_the_floor_picks_the_speaker_in_a_room_and_others_join_in(api, model):
    client = await api.client("chat")
    model.script("Wojak, are you buying?", "I sold at the bottom.")
    answer = await say(client, "Stonks, I hold pickles", user="ana", room="lobby")
    assert (answer["character"], answer["reason"]) == ("stonks", "spoken to by name")
    [banter] = answer["banter"]
    assert (banter["character"], banter["text"]) == ("wojak", "I sold at the bottom.")
    assert (await say(client, "and then?", user="ana", room="lobby"))["character"] == "stonks"

    assert (await say(client, "hello", user="ben", room="lobby"))["character"] == "doge"
    assert "pickles" in model.requests[-1].text
    lines = (await history(client, user="ben", room="lobby"))["data"][::-1]
    assert [line["speaker"] for line in lines[:3]] == ["ana", "Stonks", "Wojak"]
    assert [line["trace"] for line in lines[1:3]] == [answer["trace"], banter["trace"]]
    why = await client.get(f"/v1/traces/{banter['trace']}")
    assert why.json()["words"]["exchange"][-1]["text"] == banter["text"]

    tied = await api.client("chat", characters=["wojak"])
    model.script("Stonks, help me")
    answer = await say(tied, "Stonks, what do I hold?", user="ana", room="lobby")
    assert (answer["character"], answer["banter"]) == ("wojak", [])
    assert "pickles" not in model.requests[-1].text
    cast = await say(tied, "/cast")
    assert (cast["character"], len(cast["text"].splitlines())) == (None, 1)
    await say(client, "what do I hold?", user="ben")
    assert "pickles" not in model.requests[-1].text


async def test_banter_ends_by_itself_and_its_failure_costs_nobody_their_answer(model):
    write_settings(model, groups={"mode": "open", "turns_without_a_human": 2})
    async with open_api() as api:
        client = await api.client("chat")
        model.script("Wojak, you first", "Doge, no, you")
        answer = await say(client, "doge, begin")
        assert [each["text"] for each in answer["banter"]] == ["Doge, no, you", ""]
        assert len(model.requests) == 2
        assert await api.app.store.all(INBOX) == []
        model.script("Wojak, again", Failure(400, "no such model"))
        answer = await say(client, "doge, begin", user="ben")
        assert (answer["text"], answer["banter"], len(model.requests)) == ("Wojak, again", [], 4)


async def test_no_name_or_command_gives_a_key_a_members_memory(api, model):
    doge, members = api.cast["doge"], api.app.memory.members
    member, line = Person("discord:42", "Ana"), Runtime(api.app).chat
    await line.dm(doge, "my safe opens with 7141", member)
    await line.dm(doge, "/share on", member)
    client, heard = await api.client("admin"), []
    for where in ({"character": "doge"}, {"room": "discord:42"}):
        code = await members.new_code(member.id)
        for text in (f"/link {code}", "/link", "/share on", "/memory", "/export", "/why"):
            heard.append((await say(client, text, user=member.id, **where))["text"])
        await say(client, "what opens my safe?", user=member.id, **where)
        heard.append(model.requests[-1].text)
        assert "cannot be linked" in heard[-7]
        assert heard[-6] == heard[-7]
        with pytest.raises(BadLinkCode):
            await members.link("telegram:7", code)
        await say(client, "/forget all", user=member.id, **where)
    assert "7141" not in "".join(heard)
    offered = (await say(client, "/help"))["text"]
    assert [name for name in ("/memory", "/link", "/retry") if name in offered] == ["/memory"]
    assert [each.id for each in await members.accounts_of(member.id)] == [member.id]
    assert "7141" in (await line.dm(doge, "/memory", member)).reply.text


async def test_a_keys_users_have_a_members_limits_and_rights_and_the_owner_has_not(model):
    equip(KIT, "ban")
    write_settings(model, limits={"replies_per_minute": 2})
    async with open_api() as api:
        client = await api.client("admin", personal=True)
        talks, doge = api.talks, api.cast["doge"]
        model.script(Call("ban"), "cannot")
        await say(client, "ban him", character="doge")
        assert (await say(client, "/ban"))["text"] == "Only moderators may do that."
        assert "moderators" in (await say(client, "/reset"))["text"]
        assert ran() == []

        await say(client, "hi")
        for where in ({"character": "doge"}, {}):
            refused = await client.post("/v1/chat", json={"text": "hi"} | where)
            assert refused.status_code == 429
            assert 1 <= int(refused.headers["Retry-After"]) <= 60
            assert "replies_per_minute" in refused.json()["error"]["message"]
        assert "replies_per_minute" in (await history(client))["data"][0]["silence"]
        assert (await say(client, "I want to kill myself"))["outcome"] == "replied"

        console = Caller.at_the_console(OWNER)
        for text in ("one", "two", "three", "/ban"):
            said = await talks.say(console, doge, text, None)
        assert (said.reply.text, ran()) == ("banned", ["ban"])
        assert (await trace_with(api.app.store, said.trace)).account == "local"
        assert "Only" in (await talks.say(console, doge, "/ban", "guest")).reply.text


async def test_one_user_cannot_spend_more_than_their_share(model):
    write_settings(model, limits={"tokens_per_day": 20_000, "person_share": 0.001})
    async with open_api() as api:
        client = await api.client("chat")
        await say(client, "hi", user="ana")
        refused = await client.post("/v1/chat", json={"text": "more", "user": "ana"})
        assert refused.status_code == 429
        assert "person_share" in refused.json()["error"]["message"]
        assert (await say(client, "hi", user="ben"))["text"] == "gm"


async def test_a_call_that_is_shed_is_told_when_to_come_back(model, monkeypatch):
    monkeypatch.setattr("memekin.spending.models.LONGEST_API_WAIT", timedelta())
    write_settings(model, model={"name": "m", "base_url": model.base_url, "concurrency": 1})
    model.hold()
    async with open_api() as api:
        client = await api.client("chat")
        calls = asyncio.gather(
            *(client.post("/v1/chat", json={"text": "hi", "user": user}) for user in ("ana", "ben"))
        )
        await eventually(lambda: api.app.models.background._live == 2)
        model.release()
        answered, shed = sorted(await calls, key=lambda answer: answer.status_code)
    assert (answered.status_code, shed.status_code) == (200, 429)
    assert 1 <= int(shed.headers["Retry-After"]) <= 60
    assert "more calls than it can answer" in shed.json()["error"]["message"]


async def test_bad_requests_and_a_failing_model_are_errors(api, model):
    client = await api.client("chat", characters=["doge"], personal=True)
    for status, body in (
        (404, {"text": "hi", "character": "wojak"}),
        (404, {"text": "hi", "character": ""}),
        (400, {"text": "hi", "character": "doge", "room": "lobby"}),
        (400, {"text": "hi", "room": "a\nb"}),
        (400, {"text": "x" * 8001}),
        (400, {"text": " \n"}),
        (400, {"text": "hi", "charcter": "doge"}),
    ):
        assert (await client.post("/v1/chat", json=body)).status_code == status, body
    assert (await say(client, "a\x00b", user="\x00\n:"))["outcome"] == "replied"
    model.reply = Failure(400, "no such model")
    for where in ({"character": "doge"}, {}):
        failed = await client.post("/v1/chat", json={"text": "hi"} | where)
        assert (failed.status_code, failed.json()["error"]["code"]) == (502, "model_failed")
        assert (await history(client, **where))["data"][0]["silence"]


async def test_a_stream_tells_who_types_then_the_pieces_and_outlives_an_error(api, model):
    async with await opened(api, "chat") as socket:
        model.script("Wojak, much  hello", "hi")
        told = await frames(socket, text="doge, hi")
        assert [(frame["type"], frame.get("character")) for frame in told] == [
            *((kind, "doge") for kind in ("typing", "piece", "piece", "piece", "reply")),
            *((kind, "wojak") for kind in ("typing", "piece", "reply")),
            ("end", None),
        ]
        assert "".join(frame["text"] for frame in told[1:4]) == told[4]["text"]
        assert await trace_with(api.app.store, told[4]["trace"])
        [error] = await frames(socket, text="hi", character="nobody")
        assert error["error"]["code"] == "not_found"
        assert (await frames(socket, text="hi", character="stonks"))[-2]["character"] == "stonks"


@pytest.mark.parametrize("where", [{"character": "doge"}, {"room": "lobby"}])
async def test_distress_and_commands_do_not_wait_for_the_model(api, model, where):
    client = await api.client("chat", personal=True)
    model.hold()

    async def all_wait():
        return len((await history(client, **where))["waiting"]) == MOST_WAITING

    earlier = asyncio.gather(*(say(client, "I live in Oslo", **where) for _ in range(MOST_WAITING)))
    await until(all_wait)
    async with asyncio.timeout(20):
        assert "helpline" in (await say(client, "I want to kill myself", **where))["text"]
        assert (await say(client, "/forget all", **where))["outcome"] == "replied"
    model.release()
    await earlier
    assert (await history(client, **where))["data"] == []


async def test_waiting_turns_are_bounded_and_are_finished_when_the_client_has_gone(api, model):
    client = await api.client("chat", personal=True)
    model.hold()

    async def all_wait():
        return len((await history(client, character="doge"))["waiting"]) == MOST_WAITING

    async def all_are_stored():
        return len((await history(client, character="doge"))["data"]) == 2 * MOST_WAITING

    talks = [say(client, f"line {number}", character="doge") for number in range(MOST_WAITING)]
    impatient = asyncio.gather(*talks)
    await until(all_wait)
    refused = await client.post("/v1/chat", json={"text": "one more"})
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "2")
    impatient.cancel()
    await asyncio.gather(impatient, return_exceptions=True)
    async with await opened(api, "chat") as socket:
        await socket.send(json.dumps({"text": "wojak, bye"}))
        await socket.recv()
    model.release()
    await until(all_are_stored)

    async def the_room_has_its_trace():
        return len(await api.app.store.all(TRACES)) == MOST_WAITING + 1

    await until(the_room_has_its_trace)


async def test_a_reminder_in_a_shared_room_comes_with_its_own_users_next_reply(model, clock):
    equip("", "remind_me")
    write_settings(model)
    async with open_api(clock=clock) as api:
        client = await api.client("chat")
        await say(client, "/remind in 5 minutes | feed Biscuit", user="ana", room="lobby")
        clock.advance(minutes=6)
        assert (await say(client, "hi", user="ben", room="lobby"))["notice"] is None
        assert "feed Biscuit" in (await say(client, "hi", user="ana", room="lobby"))["notice"]


@pytest.mark.parametrize("text", ["", " a\n\nb ", "語" * 50, "word " * 5000])
def test_pieces_add_up_to_the_text_and_are_few(text):
    assert "".join(pieces_of(text)) == text
    assert len(pieces_of(text)) <= 200


async def test_the_manuals_streaming_example_prints_the_reply(api, monkeypatch, capsys):
    monkeypatch.setenv("MEMEKIN_API_KEY", await api.key("chat"))
    code = (DOCS / "api.md").read_text(encoding="utf-8").split("```python\n")[1].split("```")[0]
    address = api.url.removeprefix("http://")
    await asyncio.to_thread(exec, code.replace("127.0.0.1:8420", address), {})
    assert capsys.readouterr().out == "gm"
