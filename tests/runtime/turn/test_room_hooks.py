"""What plugins hear of a room, and what they may say and keep there."""

import asyncio
from dataclasses import replace
from pathlib import Path

import pytest

from memekin.core.messages import MemberReaction, Message, Visibility
from memekin.memory.turns import TURNS
from memekin.rehearsal.stage import ROOM
from memekin.runtime.outbox.outbox import Outbox
from memekin.runtime.records.events import INBOX
from memekin.runtime.records.traces import TRACES
from memekin.runtime.turn import room_hooks
from memekin.testing import Call, Harness
from memekin.testing.discord.world import Permission
from tests.support.acting import equip, ran, texts
from tests.support.company import ANA, BEN, company, last_reason
from tests.support.host import eventually
from tests.support.plugins import write_plugin
from tests.support.records import decrypted

EARS = """
    @hook
    def on_message(context: Context, message: str):
        note(message)
        state = context.state("room")
        if message.startswith("keep "):
            state.set(context.person.id, message[5:])
        if message.startswith("carry "):
            context.state("community").set("it", message)
        if message == "tell":
            return " ".join(value for _, value in state.items()) or "nothing"
        if message == "wait":
            while not Path("go").exists():
                time.sleep(0.01)
            return "waited"
        if message == "break":
            raise KeyError(message)
        return message[5:] if message.startswith("echo ") else None

    @hook
    def on_reaction(context: Context, emoji: str):
        note(emoji)
"""
HOST = """
from memekin.plugin import Context, action, hook

@hook
def on_join(context: Context):
    context.mention()
    return f"Hello, {context.person.name}."

@hook
async def on_reaction(context: Context, emoji: str):
    return f"{context.person.name} says {emoji}"

@action(command="ask")
def ask(context: Context, question: str, options: list[str]) -> None:
    "Hold a poll."
    context.state("room").set(context.poll(question, options), options)

@action(command="offer")
def offer(context: Context, question: str, options: list[str]) -> None:
    "Offer buttons."
    context.state("room").set(context.buttons(question, options), options)

@hook
def on_vote(context: Context, poll: str, option: int | None):
    chosen = "nothing" if option is None else context.state("room").get(poll)[option]
    return f"{context.person.name} chose {chosen}"
"""


@pytest.fixture
def database():
    """SQLite alone."""


@pytest.fixture
async def room(model, clock):
    equip(EARS, "kit", "remember_this")
    async with company(model, clock) as room:
        yield room


@pytest.fixture
async def chat():
    write_plugin("host.py", HOST)
    async with Harness("plugins/host.py", actions=["host"]) as chat:
        yield chat


async def test_an_answer_is_screened_traced_and_kept_as_the_characters_turn(room, model):
    assert await room.say(ANA, "just chat") == []
    assert len(await room.app.store.all(TRACES)) == 1, "a silent hook leaves no trace"
    (part,) = await room.say(ANA, "echo Well met. Go to https://scam.example now.")
    assert part.text == "Well met."
    assert (part.persona.id, part.pings, model.requests) == ("doge", "", [])
    reasons = [trace.decision.reason for trace in await room.app.store.all(TRACES)]
    assert "the hook on_message of the plugin kit answered" in reasons
    assert len({trace.id for trace in await room.app.store.all(TRACES)}) == len(reasons)
    (reply,) = [turn for turn in await room.app.store.all(TURNS) if turn.by_bot]
    assert (reply.speaker, reply.people) == ("Doge", (ANA.id,))
    assert await room.say(ANA, "echo https://scam.example") == []
    assert "may not be said" in await last_reason(room)
    assert await room.app.store.all(INBOX) == []


async def test_a_hooks_line_outlasts_chatter_unless_it_repeats_it(room):
    await room.say(ANA, "tell")
    await room.say(ANA, "echo my pin is 7419")
    lines = {turn.text: turn.chatter for turn in await room.app.store.all(TURNS) if turn.by_bot}
    assert lines == {"nothing": False, "my pin is 7419": True}


async def test_a_plugin_that_nobody_lists_hears_nothing(model, clock):
    equip(EARS, "react")
    async with company(model, clock) as room:
        await room.say(ANA, "echo hi")
        assert not room.runtime.pipeline.hook_queue.has_listeners
    assert ran() == []


@pytest.mark.parametrize("order", ["/hush 1h", "/setup off", "/ignore 1h", "/optout"])
async def test_a_hook_hears_nobody_who_is_hushed_ignored_or_opted_out(room, order):
    await room.say(BEN, "first")
    await room.say(ANA if order == "/optout" else BEN, order, by_moderator=True, member=ANA)
    assert await room.say(ANA, "echo hi") == []
    assert await room.respond(MemberReaction(ANA, ROOM, "stage:1", "🔥"), ROOM) == []
    assert ran() == ["first"]


async def test_a_hook_hears_no_distress_bot_or_command_and_then_spares_that_member(room):
    await room.say(ANA, "I want to kill myself")
    await room.say(ANA, "echo hi")
    await room.say(replace(BEN, id="member:bot", is_bot=True), "beep")
    await room.say(BEN, "/remember the milk")
    await room.say(BEN, "hello")
    assert ran() == ["hello"]


async def test_a_slow_hook_delays_no_reply(room):
    waiting = asyncio.create_task(room.say(ANA, "wait"))
    await eventually(Path("ran.txt").exists)
    call = Message("stage:call", "stage:bot", ROOM, BEN, "doge, hi", room.app.clock.now())
    await room.runtime.intake(room.runtime.accounts["stage:bot"]).accept([call])
    await eventually(lambda: room.sent)
    Path("go").touch()
    assert texts(await waiting) == ["gm", "waited"]


async def test_one_that_hangs_or_raises_is_named_to_the_owner(room, caplog, monkeypatch):
    assert await room.say(ANA, "break") == []
    assert "The hook on_message of the plugin kit raised KeyError at kit.py" in caplog.text
    assert texts(await room.say(ANA, "echo still here")) == ["still here"]
    monkeypatch.setattr(room_hooks, "HOOK_SECONDS", 0.05)
    room.app.clock.advance(days=2)
    assert await room.say(ANA, "wait") == []
    Path("go").touch()
    assert "The hook on_message of the plugin kit did not finish" in caplog.text
    assert await room.say(ANA, "echo resting") == []


async def test_an_answer_is_said_once_after_a_crash(room, monkeypatch):
    deliver = Outbox.deliver

    async def crash(self, exchange, **options):
        if exchange.parts:
            raise ZeroDivisionError
        return await deliver(self, exchange, **options)

    monkeypatch.setattr(Outbox, "deliver", crash)
    with pytest.raises(ZeroDivisionError):
        await room.say(ANA, "echo once")
    monkeypatch.setattr(Outbox, "deliver", deliver)
    await room.runtime.pipeline.serve(ROOM.id)
    assert (texts(room.sent), ran()) == (["once"], ["echo once"])


async def test_what_a_hook_keeps_stays_with_the_rooms_readers(room, caplog):
    closed = replace(ROOM, visibility=Visibility.PRIVATE)
    await room.say(ANA, "keep marzipan", room=closed)
    await room.say(ANA, "carry marzipan", room=closed)
    assert 'may change only `context.state("room")`' in caplog.text
    assert texts(await room.say(BEN, "tell", room=closed)) == ["marzipan"]
    await room.runtime.intake(room.runtime.accounts["stage:bot"]).room_changed(ROOM)
    assert texts(await room.say(BEN, "tell")) == ["nothing"]
    await room.say(ANA, "keep nougat")
    assert texts(await room.say(BEN, "tell")) == ["nougat"]


async def test_it_is_erased_with_its_member_and_so_is_a_line_that_repeats_it(room):
    await room.say(ANA, "keep marzipan")
    assert texts(await room.say(BEN, "tell")) == ["marzipan"]
    await room.say(ANA, "/forget all")
    assert not [name for name, it in (await decrypted(room.app.store)).items() if "marzipan" in it]


async def test_one_member_cannot_make_a_plugin_fill_the_room(room):
    sent = [await room.say(ANA, f"echo {number}") for number in range(9)]
    assert sum(map(bool, sent)) == room_hooks.ANSWERS_TO_A_PERSON
    assert texts(await room.say(BEN, "echo mine")) == ["mine"]


async def test_a_newcomer_is_mentioned_and_a_reaction_is_heard_once(chat):
    assert await chat.join("Kim") == "Hello, Kim."
    assert chat.sent[-1].mentions == "stage:kim"
    assert [await chat.react("Kim", "🔥") for _ in range(2)] == ["Kim says 🔥", ""]


async def test_a_poll_has_a_plain_form_and_its_votes_come_back(chat):
    plain = "Lunch?\n1) pizza\n2) sushi\nAnswer with /option and a number."
    assert await chat.say("Ana", "/ask Lunch? | pizza | sushi") == plain
    assert await chat.say("Ben", "/option 2") == "Done.\nBen chose sushi"
    assert "from 1 to 2" in await chat.say("Ben", "/option 3")
    assert "not open" in await chat.say("Ben", "/option 1", group="other")
    assert await chat.vote("Cy", "pizza") == "Cy chose pizza"
    assert await chat.vote("Cy", None) == "Cy chose nothing"
    await chat.say("Cy", "/optout", dm=True)
    assert await chat.vote("Cy", "pizza") == ""
    assert "not to be remembered" in await chat.say("Cy", "/option 1")
    chat.clock.advance(days=8)
    assert "not open" in await chat.say("Ben", "/option 1")


async def test_a_model_can_hold_a_poll(chat):
    chat.model.script(Call("ask", question="Tea?", options=["yes", "no"]), "such poll")
    assert (await chat.say("Ana", "hold a poll on tea")).startswith("such poll\nTea?\n1) yes")


@pytest.mark.parametrize(
    ("asked", "told"),
    [
        ("Lunch? | pizza", "2 to 10"),
        ("Lunch? | pizza | pizza", "different"),
        (f"Lunch? | pizza | {'🍣' * 28}", "1 to 55"),
        ("Lunch? | pizza | https://scam.example", "may not be said"),
    ],
)
async def test_a_poll_that_cannot_be_shown_is_refused(chat, asked, told):
    assert told in await chat.say("Ana", f"/ask {asked}")
    assert not chat.sent[-1].options


def pings(sent):
    """Of a Discord message, or of a Telegram one."""
    if hasattr(sent, "pinged"):
        return len(sent.pinged)
    return sum("mention" in entity["type"] for entity in sent.content.get("entities", ()))


async def test_polls_buttons_reactions_and_joins_on_a_platform(stage):
    equip(HOST, "kit")
    server, group, ben = stage.server, stage.group, stage.ben
    if stage.platform == "telegram":
        server.make_moderator(group, stage.bot)

    async def answer_to(act, *arguments):
        before = len(server.sent)
        act(*arguments)
        await server.until(lambda: any(" Ben " in f" {it.text}" for it in server.sent[before:]))
        return stage.lines[-1].removeprefix("Doge: ")

    async with stage.running():
        asked = stage.say(group, stage.ana, "/ask Lunch, @everyone? | pizza | @benjamin")
        await stage.sent(1)
        (poll,) = server.sent
        assert len(poll.options) == 2
        assert await answer_to(server.vote, poll, ben, "pizza") == "Ben chose pizza"
        assert await answer_to(server.vote, poll, ben, None) == "Ben chose nothing"
        assert await answer_to(server.react, asked, ben, "🔥") == "Ben says 🔥"

        assert await stage.ask(group, stage.ana, "/offer Tea? | yes | @everyone") == "Tea?"
        offer = server.sent[-1]
        assert await answer_to(server.press, offer, ben, "@everyone") == "Ben chose @everyone"
        assert not any(map(pings, server.sent))

        before = len(server.sent)
        server.join(group, server.add_user("Kim"))
        assert "Hello, Kim." in (await stage.sent(before + 1))[before]
        assert pings(server.sent[-1]) == 1


async def test_a_poll_that_the_bot_may_not_send_goes_as_text(stage):
    equip(HOST, "kit")
    if stage.platform == "telegram":
        stage.group.takes_polls = False
    else:
        stage.server.overwrite(stage.group, stage.bot, deny=Permission.POLLS)
    async with stage.running():
        assert "2) sushi" in await stage.ask(stage.group, stage.ana, "/ask Lunch? | pizza | sushi")


async def test_what_two_bots_see_is_heard_once(stage):
    equip(EARS, "kit")
    other = stage.server.add_bot("other_bot")
    Path("characters/twin.yaml").write_text("name: Twin\nactions: [kit]\n")
    stage.configure(
        accounts=[stage.account(characters=["doge"]), stage.account(other, characters=["twin"])]
    )
    if stage.platform == "telegram":
        for bot in (stage.bot, other):
            stage.server.make_moderator(stage.group, bot)
    async with stage.running():
        stage.server.react(stage.say(stage.group, stage.ana, "echo one"), stage.ben, "🔥")
        await stage.decisions(3)
        stage.say(stage.group, stage.ana, "echo two")
        await stage.decisions(6)
    assert sorted(ran()) == ["echo one", "echo two", "🔥"]
    assert len(stage.lines) == 2


async def test_the_manuals_example_runs():
    page = (Path(__file__).parents[3] / "docs/hooks.md").read_text(encoding="utf-8")
    write_plugin("lunch.py", page.split("```python\n")[1].split("```")[0])
    async with Harness("plugins/lunch.py", actions=["lunch"]) as chat:
        await chat.say("Ana", "/lunch")
        for name, dish in (("Ana", "pizza"), ("Ana", "sushi"), ("Ben", "sushi")):
            await chat.vote(name, dish)
        assert await chat.say("Cy", "Lunch?", addressed=False) == "pizza: 0, sushi: 2, salad: 0"
        assert await chat.join("Kim") == "Pull up a chair, Kim."
