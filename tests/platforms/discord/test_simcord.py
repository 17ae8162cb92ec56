"""The adapter, and a whole cast, against a Discord that was written without Memekin in mind."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import discord
import pytest
from simcord.enums import MessageType

from memekin.config.accounts import AccountSettings
from memekin.core.alerts import Level
from memekin.core.clock import Clock
from memekin.core.messages import Action, Attachment, Button, Part, Poll, Visibility, VoiceNote
from memekin.platforms.discord import DiscordPlatform
from memekin.platforms.live.results import StepOutcome
from tests.support.acting import equip
from tests.support.host import eventually, listening
from tests.support.simulator import simulator
from tests.support.stage import Stage, write_settings

GAMES = """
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

    @hook
    def on_reaction(context: Context, emoji: str):
        return f"{context.person.name} says {emoji}"
"""


@pytest.fixture
async def sim():
    async with simulator() as sim:
        sim.guild = sim.env.create_guild("Meme Lab")
        sim.general = sim.guild.create_text_channel("general")
        sim.ana = sim.guild.add_member(sim.env.create_user("ana", global_name="Ana"))
        sim.mention = f"<@{sim.bot_id}>"
        sim.account = {"platform": "discord", "token": "a.b.c", "base_url": sim.base_url}
        sim.account["pacing"] = False
        yield sim
    assert sim.gaps == []


@pytest.fixture
async def adapter(sim, doge, stonks):
    adapter = DiscordPlatform(AccountSettings(**sim.account), [doge, stonks], Clock())
    yield adapter
    await adapter.close()


@pytest.fixture
def cast(sim, model):
    def cast(**settings):
        write_settings(model, accounts=[sim.account], **settings)
        return Stage.running(SimpleNamespace())

    return cast


async def said(sim, room, words):
    """The bot's first message there with these words."""

    def found():
        return next((it for it in room.history() if it.author.bot and words in it.content), None)

    return await sim.until(found)


async def test_a_cast_answers_mentions_replies_dms_and_commands(sim, cast, model):
    async with cast(groups={"welcome": True}):
        model.reply = "much hello @everyone"
        await sim.ana.send(sim.general, f"{sim.mention} hi, doge")
        hello = await said(sim, sim.general, "much hello")
        assert (hello.author.name, bool(hello.webhook_id)) == ("Doge", True)
        assert not hello.mention_everyone

        model.reply = "such reply"
        await sim.ana.send(sim.general, "and how are you?", reply_to=hello)
        assert (await said(sim, sim.general, "such reply")).webhook_id == hello.webhook_id
        assert "Ana" in model.requests[-1].text

        model.reply = "very private"
        await sim.ana.send_dm("doge, can you keep a secret?")
        assert (await said(sim, sim.ana.user.dm_channel, "very private")).webhook_id is None

        helped = await sim.ana.slash(sim.general, "help")
        await sim.until(lambda: helped.response and helped.response.content)
        assert helped.response.ephemeral
        assert "/memory" in helped.response.content

        model.reply = "wow. such arrival"
        kim = sim.guild.add_member(sim.env.create_user("kim", global_name="Kim"))
        sim.guild.create_system_message(sim.general, MessageType.NEW_MEMBER, author=kim)
        assert "Kim" in (await said(sim, sim.general, "such arrival")).content
    assert len([it for it in sim.general.history() if it.author.bot]) == 3
    assert (len(sim.backend.webhooks), sim.refusals) == (1, [])


async def test_a_cast_holds_a_poll_offers_buttons_and_sees_reactions(sim, cast):
    equip(GAMES, "kit")
    async with cast():
        asked = await sim.ana.send(sim.general, "/ask Lunch? | pizza | sushi")
        poll = await sim.until(lambda: next((it for it in sim.general.history() if it.poll), None))
        assert [answer.text for answer in poll.poll.answers] == ["pizza", "sushi"]
        await sim.ana.vote(poll, answer=2)
        await said(sim, sim.general, "Ana chose sushi")
        await sim.ana.remove_vote(poll, answer=2)
        await said(sim, sim.general, "Ana chose nothing")

        await sim.ana.send(sim.general, "/offer Tea? | green | black")
        await sim.ana.click(await said(sim, sim.general, "Tea?"), label="black")
        await said(sim, sim.general, "Ana chose black")

        await sim.ana.react(asked, "🔥")
        await said(sim, sim.general, "Ana says 🔥")
    assert sim.refusals == []


async def test_a_button_opens_a_form_whose_answer_is_a_command(sim, adapter):
    async with listening(adapter) as host:
        room = await adapter.room_at(str(sim.general.id))
        buttons = (Button("Edit", "/edit 1f", "The new words"),)
        await adapter.send(Part("draft", room, "A draft", buttons=buttons))
        pressed = await sim.ana.click(sim.general.last_message, label="Edit")
        await sim.until(lambda: pressed.modal)
        sent = await sim.ana.submit_modal(pressed, {"answer": "much better"})
        (command,) = await eventually(lambda: host.messages)
        await adapter.send(Part("done", room, "Done.", answers=command))
    assert (command.text, command.author.name) == ("/edit 1f much better", "Ana")
    assert (sent.response.content, sent.response.ephemeral) == ("Done.", True)
    assert not sent.followups


async def test_names_are_completed_and_a_second_start_leaves_the_menu_alone(sim, adapter, doge):
    async with listening(adapter):
        await sim.ana.autocomplete(sim.general, "talk", "character", "sto")
        (typed,) = sim.backend.interactions.values()
        assert await sim.until(lambda: typed.autocomplete_choices) == [
            {"name": "Stonks", "value": "stonks"}
        ]
    async with listening(DiscordPlatform(AccountSettings(**sim.account), [doge])):
        pass
    assert [it.method for it in sim.env.http_requests].count("PUT") == 1


async def test_pictures_edits_deletions_and_closed_rooms_are_read(sim, adapter, doge):
    hidden = {sim.guild.default_role: discord.PermissionOverwrite(read_message_history=False)}
    staff, png = sim.guild.create_text_channel("staff", overwrites=hidden), doge.picture
    async with listening(adapter) as host:
        meme = await sim.ana.send(sim.general, "look", attachments=[("a.png", png.read_bytes())])
        (first,) = await eventually(lambda: host.messages)
        assert await adapter.fetch(first.pictures[0]) == png.read_bytes()
        await sim.ana.edit(meme, "look at this")
        await sim.ana.delete(meme)
        await sim.ana.send(staff, "psst")
        _, edited, deleted, closed = await eventually(lambda: host.messages[3:] and host.messages)
    assert (edited.action, edited.text, edited.id) == (Action.EDITED, "look at this", first.id)
    assert (deleted.action, deleted.id) == (Action.DELETED, first.id)
    assert (first.room.visibility, closed.room.visibility) == (
        Visibility.PUBLIC,
        Visibility.PRIVATE,
    )


async def test_a_part_of_any_kind_is_found_again_and_no_other_is_taken_for_it(sim, adapter, doge):
    room, since = await adapter.room_at(str(sim.general.id)), await adapter.now()
    poll, note = Poll("1", "Tea?", ("yes", "no")), VoiceNote(Attachment("a.ogg", b"OggS"), 1, (9,))
    parts = [
        Part("1", room, "", file=Attachment("a.png", doge.picture.read_bytes())),
        Part("2", room, "", voice=note),
        Part("3", room, "Tea?\n1) yes\n2) no", poll=poll),
        Part("4", room, "Coffee?\n1) yes", poll=replace(poll, question="Coffee?", as_buttons=True)),
        Part("5", room, "wow", doge),
    ]
    for part in parts:
        assert await adapter.find(part, since) is None
        assert await adapter.send(part) == await adapter.find(part, since)


async def test_the_doctor_finds_nothing_wrong(sim, adapter):
    findings = await adapter.diagnose()
    assert Level.FAILURE not in {finding.level for finding in findings}
    assert "It has all that it needs in Meme Lab" in {finding.text for finding in findings}


async def test_the_live_check_finds_just_what_simcord_leaves_out(sim, adapter):
    note = VoiceNote(Attachment("voice.ogg", b"OggS OpusHead"), 1, (0, 9))
    check, results = adapter.live_check(note), []
    assert (await check.enter(str(sim.general.id))).outcome is StepOutcome.PASSED
    await check.run(results.append, asyncio.Event())
    others = {it.step: it for it in results if it.outcome is not StepOutcome.PASSED}
    # It keeps no emoji's image and no nonce, and nothing has set a menu.
    assert others.keys() == {"Avatar", "Repeated send", "Thread or topic", "Command menu"}, others
    assert "arrived twice" in others["Repeated send"].text
    assert not any((sim.general.history(), sim.backend.webhooks, sim.backend.application_emojis))
