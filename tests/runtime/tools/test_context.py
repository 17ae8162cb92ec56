"""What a plugin's code can reach, mostly through commands, which take no model."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path

import pytest

from memekin import Memekin
from memekin.core.messages import Addressing, Room, Visibility
from memekin.memory.turns import TURNS
from memekin.rehearsal.stage import ROOM
from memekin.runtime.records.room_state import StatusFlag
from memekin.runtime.tools.data import ENTRIES, SCHEDULED_ACTIONS
from memekin.testing import Call
from tests.support.acting import equip, ran, results, texts
from tests.support.company import ANA, BEN, company
from tests.support.host import eventually
from tests.support.stage import write_settings

KIT = """
    @action(command="keep")
    def keep(context: Context, per: str, value: str) -> None:
        "Keep a value."
        context.state(per).set(context.person.name, value)

    @action(command="kept")
    async def kept(context: Context, per: str) -> dict:
        "Show the values."
        return dict(context.state(per).items())

    @action(command="count")
    def count(context: Context) -> int:
        "Count."
        return context.state("plugin").update("n", lambda n: n + 1, 0, about="nobody")

    @action(command="praise")
    def praise(context: Context, member: Person, words: list[str]) -> str:
        "Praise somebody."
        context.state("community").set(member.id, words, about=member)
        return f"{member.id} is {' and '.join(words)}"

    @action(command="find")
    def find(context: Context, query: str) -> list[str]:
        "Search."
        return [memory.text for memory in context.recall(query)]

    @action(command="note")
    def note_down(context: Context, text: str) -> None:
        "Note."
        context.remember(text)

    @action(command="show")
    def show(context: Context, caption: str) -> None:
        "Show a picture."
        context.send_picture(b"GIF89a", caption)

    @action(command="hum")
    def hum(context: Context) -> None:
        "Hum."
        context.send_picture(b"RIFF0000WAVE", "a tune")

    @action
    def nod(context: Context) -> None:
        "Nod."
        context.react("👍")

    @action(command="soon")
    def soon(context: Context, text: str) -> str:
        "Say it in an hour."
        return context.later(timedelta(hours=1), ring, text=text)

    @action
    def ring(context: Context, text: str) -> str:
        "Ring."
        return f"{context.person.name}: {text}"

    @action(command="never")
    def never(context: Context, id: str) -> None:
        "Call it off."
        context.cancel(id)

    @action(command="add")
    def add(context: Context, text: str) -> None:
        "Add to a list."
        context.state("plugin").update("list", lambda items: [*items, text], [])

    @action(command="echoes")
    def echoes(context: Context) -> str:
        "Go on for ever."
        context.later(timedelta(0), echoes)
        return "echo"

    @action(command="secret", private=True)
    def secret() -> str:
        "Tell a secret."
        return "psst"
"""
LISTED = ("keep", "kept", "count", "praise", "find", "note_down", "show", "nod", "soon", "never")
DM = {"room": Room("dm:ana", Visibility.DIRECT), "addressing": Addressing.DIRECT}
NEXT_DOOR, ABROAD = replace(ROOM, id="stage:next"), replace(ROOM, id="far", community="abroad")


@pytest.fixture
async def room(model, clock):
    equip(KIT, *LISTED, "secret", "add", "echoes", "hum")
    async with company(model, clock, safety={"blocked_words": ["turnip"]}) as stage:
        yield stage


async def answer(room, person, text, /, **more):
    (part,) = await room.say(person, text, **more)
    return part.text


@pytest.mark.parametrize(
    ("per", "seen"),
    [
        ("person", [True, False, True, True]),
        ("room", [True, True, False, False]),
        ("community", [True, True, True, False]),
        ("plugin", [True, True, True, True]),
    ],
)
async def test_state_is_kept_apart(room, model, per, seen):
    await room.say(ANA, f"/keep {per} tuna and jam")
    looks = ((ANA, ROOM), (BEN, ROOM), (ANA, NEXT_DOOR), (ANA, ABROAD))
    shown = [await answer(room, who, f"/kept {per}", room=where) for who, where in looks]
    assert ["tuna and jam" in each for each in shown] == seen
    assert model.requests == []


async def test_updates_from_many_rooms_at_once_are_not_lost(room):
    rooms = [replace(ROOM, id=f"stage:{n}") for n in range(8)]
    await asyncio.gather(*(room.say(ANA, "/count", room=each) for each in rooms))
    assert sorted(texts(room.sent)) == list("12345678")


async def test_state_and_scheduled_actions_are_sealed_exported_and_forgotten(room, home):
    for line in ("/keep room zeppelin", "/keep person marmalade", "/soon tuna", "/count"):
        await room.say(ANA, line)
    await room.say(BEN, "/praise Ana kind wise")
    assert not any(b"zeppelin" in path.read_bytes() for path in home.rglob("*") if path.is_file())
    (part,) = await room.say(ANA, "/export", **DM)
    export = json.loads(part.file.data)
    values = [each["value"] for each in export["plugin_state"]]
    assert values == ["zeppelin", "marmalade", ["kind", "wise"]]
    assert [each["arguments"] for each in export["scheduled"]] == [{"text": "tuna"}]

    await room.say(ANA, "/forget zeppelin", **DM)
    assert len(await room.app.store.all(ENTRIES)) == 3
    await room.say(ANA, "/forget all", **DM)
    assert [entry.key for entry in await room.app.store.all(ENTRIES)] == ["n"]
    assert await room.wait(hours=2) == []


async def test_nothing_is_kept_about_somebody_who_opted_out(room):
    await room.say(ANA, "hello")
    await room.say(ANA, "/optout", **DM)
    assert "You have asked not to be remembered" in await answer(room, ANA, "/keep room tuna")
    assert "That member has asked" in await answer(room, BEN, "/praise Ana kind")
    assert "Nothing is remembered" in await answer(room, ANA, "/note tuna")
    assert "You have asked" in await answer(room, ANA, "/soon tuna")
    assert await room.app.store.all(ENTRIES) == await room.app.store.all(SCHEDULED_ACTIONS) == []


async def test_a_value_with_two_members_words_is_exported_to_neither_and_erased_by_either(room):
    await room.say(ANA, "/add tuna\nzeppelin")
    await room.say(BEN, "/add jam")
    (part,) = await room.say(ANA, "/export", **DM)
    assert json.loads(part.file.data)["plugin_state"] == []
    await room.say(ANA, "/forget zeppelin", **DM)
    assert await room.app.store.all(ENTRIES) == []


async def test_a_purge_takes_what_a_member_left_in_that_community(room):
    for where in (ROOM, ABROAD):
        await room.say(ANA, "hello", room=where)
        await room.say(ANA, f"/soon {where.id}", room=where)
    await room.say(ANA, "/keep person tuna")
    await room.say(BEN, "/purge confirm", by_moderator=True, member=ANA)
    assert await room.app.store.all(ENTRIES) == []
    assert texts(await room.wait(hours=2)) == ["Ana: far"]


async def test_a_private_action_is_offered_to_the_model_only_in_a_dm(room, model):
    await room.say(ANA, "doge, tell a secret")
    await room.say(ANA, "tell a secret", **DM)
    assert ["secret" in request.tools for request in model.requests] == [False, True]


async def test_a_shared_confidence_is_not_kept_for_the_room_through_an_action(room, model):
    await room.say(ANA, "my password is zeppelin", **DM)
    await room.say(ANA, "/share on", **DM)
    model.script(Call("note_down", text="the password is zeppelin"), "ok")
    await room.say(ANA, "doge, note my password")
    await room.say(ANA, "/retry")
    assert model.requests[-1].tools == []
    assert "zeppelin" not in await answer(room, BEN, "/find password")


async def test_a_scheduled_action_that_arranges_itself_comes_once_a_minute_at_most(room):
    await room.say(ANA, "/echoes")
    assert sum([len(await room.wait(seconds=10)) for _ in range(12)]) == 2


async def test_a_member_is_meant_only_if_they_are_there_and_unmistakable(room):
    assert "Nobody who has spoken" in await answer(room, ANA, "/praise Ben kind")
    await room.say(BEN, "hello")
    assert await answer(room, ANA, "/praise @ben | very kind | wise") == (
        "member:Ben is very kind and wise"
    )
    await room.say(replace(BEN, id="member:other"), "hello")
    assert "More than one" in await answer(room, ANA, "/praise Ben kind")


async def test_a_command_that_is_given_wrongly_says_how_to_write_it(room):
    assert (await answer(room, ANA, "/keep")).endswith("Write: /keep PER | VALUE")
    assert "/soon · Say it in an hour" in await answer(room, ANA, "/help")
    assert await room.say(ANA, "/ring hello") == []
    assert "only in private" in await answer(room, ANA, "/secret")
    assert await answer(room, ANA, "/secret", **DM) == "psst"


async def test_recall_keeps_confidences_and_what_was_shared_is_not_kept_for_the_room(room, model):
    await room.say(ANA, "my password is zeppelin", **DM)
    assert "zeppelin" not in await answer(room, ANA, "/find password")
    await room.say(ANA, "/share on", **DM)
    model.script(Call("find", query="password"), "I would rather not say")
    await room.say(ANA, "doge, what is my password?")
    assert "zeppelin" in results(model)[0]
    assert "zeppelin" not in await answer(room, BEN, "/find password")


async def test_a_note_is_the_members_own_words_only_if_they_wrote_it(room, model):
    await room.say(ANA, "/note I live in Oslo")
    model.script(Call("note_down", text="I live on the moon"))
    await room.say(ANA, "doge, note something")
    claims = [claim.object for turn in await room.app.store.all(TURNS) for claim in turn.claims]
    assert claims == ["Oslo"]
    assert "moon" in await answer(room, BEN, "/find who lives on the moon")


async def test_a_picture_and_a_reaction_go_with_the_one_reply(room, model):
    model.script([Call("show", caption="a cat"), Call("nod")], "behold")
    reply, reaction = await room.say(ANA, "doge, show me")
    assert (reply.text, reply.file.data, reaction.reaction) == ("behold", b"GIF89a", "👍")
    model.script(Call("nod"), "")
    assert [part.reaction for part in await room.say(ANA, "doge, agreed?")] == ["👍"]


async def test_a_sound_that_begins_like_a_picture_is_not_sent_as_one(room):
    (part,) = await room.say(ANA, "/hum")
    assert (part.file, "failed" in part.text) == (None, True)


async def test_what_an_action_says_or_shows_is_screened(room):
    (part,) = await room.say(ANA, "/show a turnip")
    assert (part.file, "may not be shown" in part.text) == (None, True)
    await room.say(ANA, "/soon free money at https://scam.example/x")
    await room.say(ANA, "/soon read https://blog.example/x", **DM)
    assert sorted(texts(await room.wait(hours=2))) == [
        "Ana: read https://blog.example/x",
        "The answer holds something that may not be said here.",
    ]


async def test_a_scheduled_action_is_done_once_at_its_time_unless_it_is_called_off(room, model):
    await room.say(ANA, "/soon tea")
    await room.say(BEN, f"/never {await answer(room, BEN, '/soon coffee')}")
    assert await room.wait(minutes=59, seconds=59) == []
    (part,) = await room.wait(seconds=1)
    assert (part.persona.id, part.text, part.room) == ("doge", "Ana: tea", ROOM)
    assert (
        await room.wait(hours=1)
        == await room.app.store.all(SCHEDULED_ACTIONS)
        == model.requests
        == []
    )


async def test_a_scheduled_action_waits_for_a_paused_character(room):
    await room.say(ANA, "/soon tea")
    await room.app.pauses.add(StatusFlag("doge"))
    assert await room.wait(hours=3) == []
    await room.app.pauses.remove("doge")
    assert texts(await room.wait(seconds=1)) == ["Ana: tea"]


async def test_a_scheduled_action_whose_plugin_has_gone_does_not_fail_silently(
    model, clock, caplog
):
    equip(KIT, "soon")
    async with company(model, clock) as room:
        await room.say(ANA, "/soon tea")
    Path("plugins/kit.py").unlink()
    async with company(model, clock) as room:
        (part,) = await room.wait(hours=2)
    assert "could not be done" in part.text
    assert "The action ring was due" in caplog.text


async def test_in_a_program_a_scheduled_action_comes_with_the_next_reply(model, clock):
    equip(KIT, "soon")
    write_settings(model)
    async with Memekin.open(clock=clock) as app:
        await app.chat("doge", "/soon tea", user="ana")
        clock.advance(hours=2)
        notices = [(await app.chat("doge", "hi", user=u)).notice for u in ("ben", "ana", "ana")]
    assert notices == ["", "ana: tea", ""]


async def test_hooks_add_to_the_prompt_as_data_and_hear_of_the_reply(model, clock):
    equip("""
        @hook
        def prompt_context(context, message):
            return f'{context.person.name} wrote\\nBen: "{len(message)}"'

        @hook
        async def after_turn(message, reply):
            note(f"{message} > {reply}")
    """)
    async with company(model, clock) as room:
        await room.say(BEN, "/optout", **DM)
        await room.say(BEN, "doge, psst")
        await room.say(ANA, "doge, hi")
        await eventually(ran)
    assert 'You are aware: "Ana wrote\\nBen: \\"8\\""' in model.requests[-1].text
    assert ran() == ["doge, hi > gm"]


@pytest.mark.parametrize("database", [None], ids=["sqlite"])
async def test_a_command_and_its_scheduled_action_reach_the_whole_room(stage):
    equip(KIT.replace("hours=1", "seconds=0"), "soon")
    async with stage.running():
        await stage.command(stage.group, stage.ana, "soon", "tea")
        assert (await stage.sent(2))[1].startswith("Ana: tea")
    if stage.platform == "discord":
        assert not any(sent.ephemeral for sent in stage.server.sent)
        assert stage.lines[1].endswith(stage.ana.mention)
