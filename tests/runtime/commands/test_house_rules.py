"""Rules, as moderators lay them down."""

from datetime import timedelta

import pytest

from memekin.config.sections import Mode
from memekin.core.messages import Person, Quote
from memekin.core.text import plain_name
from memekin.runtime.commands.moderation import span_in
from memekin.runtime.records import room_settings
from memekin.runtime.records.room_settings import RoomSettings, RoomSettingsStore
from tests.support.desk import (
    ABROAD,
    ANA,
    BEN,
    DM,
    GENERAL,
    GROUP,
    OTHER_BOT,
    STAFF,
    SUPERGROUP,
    THREAD,
    TOPIC,
)


async def test_a_thread_follows_its_channel_until_it_is_set_itself(desk):
    assert "tell your members" in (await desk.give("/setup Listen doge, Stonks")).text
    assert await desk.rules.of(THREAD) == RoomSettings(Mode.LISTEN, ("doge", "stonks"))
    await desk.give("/setup all", THREAD)
    await desk.give("/setup open")
    assert await desk.rules.of(THREAD) == RoomSettings(Mode.OPEN)
    assert await desk.rules.of(GENERAL) == RoomSettings(Mode.OPEN, ("doge", "stonks"))
    assert await desk.rules.of(STAFF) == RoomSettings(Mode.MENTION)


async def test_setup_is_done_with_buttons_and_a_second_press_changes_nothing(desk):
    panel = await desk.give("/setup")
    await desk.press(panel, "Open")
    await desk.press(panel, "✓ Doge")
    panel = await desk.press(panel, "✓ Doge")
    assert await desk.rules.of(GENERAL) == RoomSettings(Mode.OPEN, ("stonks", "wojak"))
    await desk.press(panel, "Doge")
    assert await desk.rules.of(GENERAL) == RoomSettings(Mode.OPEN)


async def test_setup_takes_names_with_spaces(desk):
    desk.accounts[OTHER_BOT].characters += ("thisisfine",)
    await desk.give(f"/setup {desk.cast['thisisfine'].name} doge")
    assert (await desk.rules.of(GENERAL)).cast == ("doge", "thisisfine")


async def test_a_setup_that_is_unclear_changes_nothing(desk):
    for words in ("open dgoe", "open philosoraptor", "open -", "open -doge -wojak -stonks"):
        assert not (await desk.give(f"/setup {words}")).buttons
    assert await desk.rules.of(GENERAL) == RoomSettings(Mode.MENTION)


async def test_rules_follow_a_group_that_becomes_a_supergroup(desk):
    for text in ("/setup open", "/hush server", "/ignore chat:2"):
        await desk.give(text, GROUP)
    await desk.memory.rooms.move(GROUP, SUPERGROUP)
    for room in (SUPERGROUP, TOPIC):
        assert await desk.rules.of(room) == RoomSettings(Mode.OPEN, (), True, frozenset({BEN.id}))
    await desk.give("/hush off chat", TOPIC)
    assert not (await desk.rules.of(SUPERGROUP)).hushed


async def test_the_owners_default_mode_does_not_reach_dms(store, clock):
    rules = RoomSettingsStore(store, clock, Mode.OFF)
    assert [(await rules.of(room)).mode for room in (GENERAL, DM)] == ["off", "mention"]


async def test_a_hush_covers_a_room_or_its_server_and_ends(desk):
    async def hushed():
        return [(await desk.rules.of(room)).hushed for room in (GENERAL, THREAD, STAFF, ABROAD)]

    assert (await desk.give("/hush")).text == "Hushed here for 1 hour."
    assert await hushed() == [True, True, False, False]
    assert "Still hushed" in (await desk.give("/hush off", THREAD)).text
    desk.clock.advance(hours=1)
    assert await hushed() == [False] * 4
    answer = await desk.give("/hush server 2d")
    assert "still hushed" in (await desk.give("/hush off")).text
    assert await hushed() == [True, True, True, False]
    await desk.press(answer, "Undo")
    assert await hushed() == [False] * 4


async def test_a_repeated_command_neither_lengthens_nor_undoes_a_later_one(desk):
    hush, ignore = desk.request("/hush 30m"), desk.request("/ignore", member=BEN)
    for _ in range(2):
        await desk.commands.answer(hush)
        await desk.commands.answer(ignore)
        await desk.give("/ignore off", STAFF, member=BEN)
        desk.clock.advance(minutes=20)
    await desk.commands.answer(ignore)
    assert await desk.rules.of(GENERAL) == RoomSettings(Mode.MENTION)


async def test_an_ignore_holds_in_the_whole_server_and_outlasts_forgetting(desk):
    answer = await desk.give("/ignore", quote=Quote("chat:q", BEN, "spam"))
    await desk.give("/ignore @Ana 2h", member=ANA, quote=Quote("chat:q", BEN, "spam"))
    await desk.give("/forget all", DM, BEN)
    assert answer.text == "The characters ignore Ben in this server for 1 day."
    assert (await desk.rules.of(STAFF)).ignored == {ANA.id, BEN.id}
    assert not (await desk.rules.of(ABROAD)).ignored
    await desk.press(answer, "Undo")
    desk.clock.advance(hours=2)
    assert not (await desk.rules.of(STAFF)).ignored


async def test_an_undo_names_a_member_who_has_spoken_in_that_server(desk):
    await desk.said("hi", by=ANA)
    undone = await desk.press(await desk.give("/ignore", member=ANA), "Undo")
    assert undone.text == "The characters hear Ana again."
    assert "that member" in (await desk.give(f"/ignore {ANA.id} off", ABROAD)).text


async def test_nobody_is_ignored_by_mistake(desk):
    await desk.replied("wow", await desk.said("hi"))
    webhook = Quote("wow 0", Person("chat:77", "Doge", is_bot=True), "wow")
    assert "one of the cast" in (await desk.give("/ignore", quote=webhook)).text
    assert "one of the cast" in (await desk.give(f"/ignore {OTHER_BOT}")).text
    assert "Say whom" in (await desk.give("/ignore @cy", quote=Quote("chat:q", BEN, "hi"))).text
    assert "how long" in (await desk.give("/ignore forever", member=BEN)).text
    assert not (await desk.rules.of(GENERAL)).ignored


async def test_the_list_of_the_ignored_is_bounded(desk, monkeypatch):
    monkeypatch.setattr(room_settings, "MOST_IGNORED", 2)
    answers = [await desk.give(f"/ignore chat:{n} {n}h") for n in (1, 2, 4)]
    assert "ignored already" in answers[-1].text
    desk.clock.advance(hours=1)
    await desk.give("/ignore chat:4")
    assert (await desk.rules.of(GENERAL)).ignored == {"chat:2", "chat:4"}


async def test_reset_covers_what_was_answered_while_it_waited(desk):
    request = desk.request("/reset")
    turn = await desk.said("hi")
    await desk.commands.answer(request)
    assert "moderators" in (await desk.give("/reset", by=BEN)).text
    assert [(await desk.rules.of(room)).reset for room in (GENERAL, THREAD)] == [turn.order, 0]
    assert await desk.remembered() == ["hi"]


def test_spans_are_read_as_people_write_them():
    good = {"": 7, "off": 0, "30m": 30, "1h30m": 90, "for 2 hours": 120, "1.5h": 90, "1w": 10_080}
    good |= {"an hour": 60, "1h30": 90}
    for text, minutes in good.items():
        assert span_in(text.split(), timedelta(minutes=7)) == timedelta(minutes=minutes)
    for text in ("5", "0m", "-1h", "31d", "2 months", "9" * 400 + "d", "999999999w", "soon"):
        assert span_in(text.split(), timedelta(minutes=7)) is None


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Zoë O'Neil 🐸", "Zoë O'Neil 🐸"),
        ("@everyone **[x](a.io)**\n/purge", "everyone x a io purge"),
        ("\u202e||", "that member"),
    ],
)
def test_a_name_is_only_text(name, shown):
    assert plain_name(name) == shown
