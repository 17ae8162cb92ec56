"""What is erased stays erased: through rewording, waiting replies, crashes and wrong clocks."""

import asyncio
from dataclasses import replace
from pathlib import Path

import pytest

from memekin.app import Project, open_app
from memekin.app.backups import restore_backup
from memekin.core.messages import Person, Quote, Room, Visibility
from memekin.memory import erasing
from memekin.memory.echoes import EchoFinder
from memekin.runtime.privacy import forgetting, progress_notes
from memekin.runtime.privacy.forgetting import Forgetting
from memekin.runtime.records.exchanges import OUTBOX
from memekin.runtime.turn.generate import Generation
from memekin.store.backup import back_up
from tests.support.records import decrypted
from tests.support.stage import write_settings
from tests.support.wire import GROUP, Line, dm_of

GUS, BEN, CY = Person("wire:7", "Gus"), Person("wire:8", "Ben"), Person("wire:9", "Cy")
LOBBY, LOUNGE = (
    Room(f"wire:{n}", Visibility.PUBLIC, community="wire:s", chats=(n,))
    for n in ("lobby", "lounge")
)
UNRELATED = "Pineapple belongs on pizza."
EVELYN = "My name is Evelyn, I am 28, I live in Paris and I work as a pilot"

on_sqlite = pytest.mark.parametrize("database", [None], ids=["sqlite"])


@pytest.fixture
def settings():
    return {}


@pytest.fixture
def opened(model, database, clock, settings):
    write_settings(model, database, memory={"notice": "off"} | settings)
    return lambda: open_app(Project.load(None), clock=clock)


@pytest.fixture
async def line(opened, model):
    async with opened() as app:
        yield Line(app, model)


async def kept(line):
    return "".join((await decrypted(line.app.store)).values())


async def facts(line, person=GUS):
    return (await line.command(person, "/memory")).partition("Lately:")[0]


async def gossip(line):
    told = await line.say(GROUP, GUS, "I live in Oslo", "Good to know.")
    await line.say(GROUP, BEN, "who is up north?", "Gus is in Norway.")
    await line.say(GROUP, BEN, "favourite food?", UNRELATED)
    for number in range(30):
        await line.say(GROUP, BEN, f"goal number {number}")
        if number == 10:
            await line.say(GROUP, CY, "any news?", "One of us enjoys the fjords of Norway.")
    await line.say(GROUP, CY, "go on", "Such fjords, he says.")
    return told


WAYS = {
    "forget all": lambda line, told: line.command(GUS, "/forget all"),
    "forget words": lambda line, told: line.command(GUS, "/forget Oslo"),
    "correct": lambda line, told: line.command(GUS, "/correct I live in Lima"),
    "edit": lambda line, told: line.amend(told, "doge, hello"),
    "delete": lambda line, told: line.amend(told),
    "purge": lambda line, told: line.command(
        BEN, "/purge confirm", GROUP, member=GUS, by_moderator=True
    ),
    "owner": lambda line, told: line.app.forgetting.person(GUS.id, line.app.clock.tick()),
}


@pytest.mark.parametrize(
    ("database", "way"),
    [*(("sqlite", way) for way in WAYS), ("mongodb", "forget all"), ("mongodb", "edit")],
    indirect=["database"],
)
async def test_reworded_and_second_hand_replies_go_and_others_stay(line, way):
    await WAYS[way](line, await gossip(line))
    left = await kept(line)
    assert [word for word in ("Oslo", "Norway", "fjords") if word in left] == []
    assert {UNRELATED, "doge, who is up north?", "doge, any news?"} <= {*await line.remembered()}


@on_sqlite
async def test_a_reply_that_shares_no_word_and_names_nobody_goes_by_its_meaning(line):
    await line.say(GROUP, GUS, "I was diagnosed with diabetes last week")
    await line.say(GROUP, BEN, "what's up?", "Somebody here needs insulin for blood sugar.")
    await line.say(GROUP, BEN, "favourite food?", UNRELATED)
    await line.command(GUS, "/forget diabetes")
    assert await line.remembered() == ["doge, what's up?", "doge, favourite food?", UNRELATED]


async def test_an_echo_is_followed_into_another_room_that_recalled_it(line):
    await line.say(LOBBY, GUS, "I live in Oslo")
    await line.say(LOBBY, BEN, "who is up north?", "Gus is in Norway.")
    await line.say(LOUNGE, CY, "what did you say about Norway?", "Gus is there.")
    assert "Gus is in Norway" in line.model.requests[-1].text
    await line.command(GUS, "/forget all")
    assert "Gus is" not in await kept(line)


@on_sqlite
@pytest.mark.parametrize("way", ["forget all", "forget words", "delete", "purge"])
async def test_a_reply_to_chatter_goes_though_the_chatter_has_expired(line, way):
    told = await line.say(GROUP, GUS, "I live in Oslo")
    await line.say(GROUP, BEN, "who is up north?", "We have a Norwegian.")
    line.app.clock.advance(hours=7)
    await WAYS[way](line, told)
    assert await line.remembered() == ["doge, who is up north?"]


@on_sqlite
async def test_a_reply_goes_that_saw_an_echo_only_in_a_quotation(line):
    await line.say(GROUP, GUS, "I live in Oslo", "Norway is cold.")
    quote = Quote(line.wire.parts[-1].nonce, Person(line.wire.id, "Doge", True), "Norway is cold.")
    for number in range(35):
        await line.say(GROUP, BEN, f"goal number {number}")
    await line.say(GROUP, CY, "whom was that for?", "Gus, naturally.", quote=quote)
    await line.command(GUS, "/forget Oslo")
    assert "naturally" not in await kept(line)


async def test_a_purge_takes_a_dm_reply_only_if_it_repeats_the_words(line):
    await line.say(LOBBY, GUS, "I live in Oslo", "Good to know.")
    await line.say(dm_of(GUS), GUS, "favourite food?", UNRELATED)
    await line.say(dm_of(GUS), GUS, "where am I?", "You are in Norway.")
    await line.command(BEN, "/purge confirm", LOBBY, member=GUS, by_moderator=True)
    assert await line.remembered() == ["doge, favourite food?", UNRELATED, "doge, where am I?"]


@on_sqlite
async def test_a_characters_habits_do_not_spread_an_erasing(line):
    for thing in ("socks", "rain", "tennis", "soup"):
        await line.say(GROUP, BEN, f"thoughts on {thing}?", f"Splendid {thing}, comrade.")
    await line.say(GROUP, GUS, "I live in Oslo", "Splendid Norway, comrade.")
    await line.say(GROUP, BEN, "thoughts on chess?", "Splendid chess, comrade.")
    await line.command(GUS, "/forget all")
    assert "Splendid chess, comrade." in await line.remembered()
    assert "Norway" not in await kept(line)


async def test_a_reply_being_written_meanwhile_is_written_anew(line):
    await line.say(GROUP, GUS, "I live in Oslo")
    began, go = asyncio.Event(), asyncio.Event()
    write = Generation.write

    async def slowly(generation):
        began.set()
        await go.wait()
        return await write(generation)

    def reply(request):
        return "Gus is in Norway." if "Oslo" in request.text else "No idea."

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Generation, "write", slowly)
        asking = asyncio.create_task(line.say(GROUP, BEN, "who is up north?", reply))
        await began.wait()
        await line.app.forgetting.words(GUS.id, "Oslo")
        go.set()
        await asking
    assert line.wire.sent == ["No idea."]


async def test_a_reply_that_waits_in_the_outbox_is_written_anew(line):
    await line.say(GROUP, GUS, "I live in Oslo")

    async def crash(part):
        raise asyncio.CancelledError

    line.wire.send = crash
    with pytest.raises(asyncio.CancelledError):
        await line.say(GROUP, BEN, "who is up north?", "Gus is in Norway.")
    del line.wire.send
    assert await line.app.store.all(OUTBOX)
    await line.command(GUS, "/forget Oslo")
    assert "Norway" not in await kept(line)
    line.model.reply = "No idea."
    await line.runtime.pipeline.serve(GROUP.id)
    assert line.wire.sent[-1] == "No idea."


@on_sqlite
@pytest.mark.parametrize("command", ["/forget Oslo", "/correct I live in Lima"])
async def test_a_command_takes_the_messages_that_it_overtook(line, command):
    await line.host.accept([line.message(GROUP, GUS, "doge, I live in Oslo")])
    assert "1 message" in await line.command(GUS, command)
    await line.runtime.pipeline.serve(GROUP.id)
    assert "Oslo" not in await kept(line)


@on_sqlite
async def test_what_came_during_an_opt_out_is_not_kept_after_it(line):
    await line.command(GUS, "/optout")
    await line.host.accept([line.message(GROUP, GUS, "doge, I live in Oslo")])
    await line.command(GUS, "/optin")
    await line.say(GROUP, GUS, "I like jazz", "Good to know.")
    assert [text for text in await line.remembered() if "doge" in text] == ["doge, I like jazz"]


async def test_an_erasing_that_a_crash_cut_short_is_finished(line, monkeypatch):
    told = await gossip(line)
    with monkeypatch.context() as patch:
        patch.setattr(EchoFinder, "of", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            await line.app.forgetting.words(told.author.id, "Oslo")
    assert "Oslo" not in await kept(line)
    await line.app.forgetting.what_is_due()
    assert "fjords" not in await kept(line)


@on_sqlite
async def test_a_deleted_room_is_erased(line):
    told = await line.say(LOBBY, GUS, "I live in Oslo", "Good to know.")
    await line.say(LOUNGE, BEN, "favourite food?", UNRELATED)
    await line.amend(replace(told, id=""))
    assert await line.remembered() == ["doge, favourite food?", UNRELATED]


@pytest.mark.parametrize("by", ["forget all", "owner"])
@pytest.mark.parametrize(
    ("database", "before", "between", "after"),
    [
        ("mongodb", 1, -1, 0),
        *(("sqlite", *hours) for hours in [(1, -1, 0), (7, 0, 0), (-7, 0, 0), (0, 7, -7)]),
    ],
    indirect=["database"],
)
async def test_under_any_clock_old_words_stay_out_and_new_ones_are_kept(
    opened, model, clock, by, before, between, after
):
    clock.step(hours=before)
    async with opened() as app:
        line = Line(app, model)
        unseen = line.message(GROUP, GUS, "doge, I like jazz")
        told = await line.say(GROUP, GUS, "I live in Oslo", "Good to know.")
    clock.step(hours=min(between, 0))
    async with opened() as app:
        line = Line(app, model)
        clock.step(hours=max(between, 0))
        await WAYS[by](line, told)
        clock.step(hours=after)
        for old in (told, unseen):
            await line.serve(old)
        await line.say(GROUP, GUS, "I live in Lima", "Good to know.")
        assert "Oslo" not in model.requests[-1].text
        assert await line.remembered() == ["doge, I live in Lima", "Good to know."]


async def test_chatter_lasts_six_hours_under_a_clock_that_is_ahead(line):
    line.app.clock.step(hours=7)
    await line.say(GROUP, GUS, "gm")
    line.app.clock.advance(hours=5)
    assert await line.remembered() == ["gm"]
    line.app.clock.advance(hours=2)
    assert await line.remembered() == []


@on_sqlite
@pytest.mark.parametrize("settings", [{"keep_days": 30}])
@pytest.mark.parametrize("fault", ["steps ahead", "starts ahead", "was behind"])
async def test_retention_is_not_hastened_by_a_wrong_clock(opened, model, clock, fault):
    clock.step(days=-400 * (fault == "was behind"))
    async with opened() as app:
        await Line(app, model).say(GROUP, GUS, "I live in Oslo", "Good to know.")
    clock.step(days=400 * (fault != "steps ahead"))
    async with opened() as app:
        line = Line(app, model)
        clock.step(days=400 * (fault == "steps ahead"))
        for days, is_kept in [(0, True), (29, True), (2, False)]:
            await app.forgetting.what_is_due()
            clock.advance(days=days)
            await line.say(GROUP, BEN, "gm")
            await app.forgetting.what_is_due()
            assert ("Oslo" in await kept(line), "Good to" in await kept(line)) == (is_kept,) * 2


@pytest.mark.parametrize(
    ("database", "way"),
    [("sqlite", "forget words"), ("sqlite", "delete"), ("sqlite", "edit"), ("mongodb", "delete")],
    indirect=["database"],
)
async def test_forgetting_a_move_does_not_bring_the_old_home_back(line, way):
    await line.say(GROUP, GUS, "I live in Porto", "Good to know.")
    await WAYS[way](line, await line.say(GROUP, GUS, "I moved to Oslo", "Good to know."))
    assert "live in" not in await facts(line)
    await line.say(dm_of(GUS), GUS, "where do I live?", "Hm.")
    assert 'no longer so) Gus: "doge, I live in Porto' in line.model.requests[-1].text
    await line.say(GROUP, GUS, "I live in Porto", "Good to know.")
    assert "· I live in Porto\n" in await facts(line)


@pytest.mark.parametrize(
    ("database", "command"),
    [
        *(("sqlite", each) for each in ("/correct I am 29", "/correct 28 -> I am 29")),
        *((store, "/forget 28") for store in ("sqlite", "mongodb")),
    ],
    indirect=["database"],
)
async def test_one_fact_leaves_a_message_and_the_others_stay(line, command):
    await line.say(GROUP, GUS, "I live in Madrid", "Good to know.")
    told = await line.say(GROUP, GUS, EVELYN, "Twenty-eight, so young!")
    await line.command(GUS, command)
    await line.amend(told, told.text)
    known = await facts(line)
    for fact in ("my name is Evelyn", "I live in Paris (before: Madrid)", "I work as a pilot"):
        assert fact in known
    assert ("aged 29" in known) is ("29" in command)
    assert "My name is Evelyn, I live in Paris and I work as a pilot" in await line.remembered()
    assert not any("28" in text or "Twenty" in text for text in await line.remembered())
    await line.amend(told, f"{told.text}. I like jazz")
    assert ("jazz" in (known := await facts(line)), "28" in known) == (True, False)


@on_sqlite
async def test_a_correction_keeps_what_else_was_said_and_forgetting_keeps_only_facts(line):
    await line.say(GROUP, GUS, "I lived in Madrid, but now I live in Paris", "Good to know.")
    await line.command(GUS, "/correct I live in Lyon")
    await line.say(GROUP, GUS, "I have asthma, the inhaler helps. I like jazz", "Good to know.")
    await line.command(GUS, "/forget asthma")
    assert await line.remembered() == ["I lived in Madrid", "I live in Lyon", "I like jazz"]


@on_sqlite
@pytest.mark.parametrize("words", ["baker", "pilot -> baker"])
async def test_a_correction_that_states_no_fact_changes_nothing(line, words):
    await line.say(GROUP, GUS, EVELYN, "Good to know.")
    before = await line.remembered()
    answer = await line.command(GUS, f"/correct {words}")
    assert ("nothing was changed" in answer, await line.remembered()) == (True, before)
    assert ("/correct I work as a baker" in answer) is ("->" in words)


@on_sqlite
@pytest.mark.parametrize(
    ("words", "goes", "stays"),
    [
        ("everything I said", "Elm", None),
        ("all please", "Elm", None),
        ("todo lo que dije", "Elm", None),
        ("всё", "Elm", None),
        ("全部", "Elm", None),
        ("all that you know about me", "Elm", None),
        ("my address", "Elm", "Evelyn"),
        ("my job", "pilot", "Evelyn"),
    ],
)
async def test_what_was_probably_meant_is_offered_to_confirm(line, words, goes, stays):
    for text in ("I live at 12 Elm Street", EVELYN.replace("I live in Paris", "I like jazz")):
        await line.say(dm_of(GUS), GUS, text, "Good to know.")
    before = await line.remembered()
    answer = await line.command(GUS, f"/forget {words}")
    button = line.wire.parts[-1].buttons[0]
    assert (await line.remembered(), button.command in answer) == (before, True)
    await line.command(GUS, button.command)
    left = " ".join(await line.remembered())
    assert goes not in left
    assert stays in left if stays else not left


@on_sqlite
async def test_forgetting_only_ones_question_still_offers_the_answer_to_it(line):
    for text in ("I live at 12 Elm Street", "what is my address?"):
        await line.say(dm_of(GUS), GUS, text, "Good to know.")
    assert "Elm Street" in await line.command(GUS, "/forget my address")


@on_sqlite
async def test_a_group_is_told_only_how_to_erase_everything(line):
    await line.say(dm_of(GUS), GUS, "I live at 12 Elm Street", "Good to know.")
    assert "/forget all" in await line.command(GUS, "/forget all please", GROUP)
    assert "Elm" not in await line.command(GUS, "/forget my address", GROUP)
    assert "Elm" in await kept(line)


async def test_a_restore_undoes_no_correction_and_loses_no_other_fact(
    opened, model, database, home, clock
):
    async with opened() as app:
        line = Line(app, model)
        for text in (EVELYN, "I work at Acme", "I work at Initech"):
            await line.say(GROUP, GUS, text, "Good to know.")
        await back_up(database, home, clock, backup := Path("backup"))
        for command in ("/correct I am 29", "/forget Paris", "/forget Initech"):
            await line.command(GUS, command)
    await restore_backup(database, home, clock, backup, replace=True)
    async with opened() as app:
        line = Line(app, model)
        assert await line.remembered() == [
            "My name is Evelyn and I work as a pilot",
            "doge, I work at Acme",
        ]
        assert "Acme" not in await facts(line)


async def test_an_edit_takes_the_facts_that_forgetting_had_left_in_a_message(line):
    told = await line.say(GROUP, GUS, EVELYN, "wow")
    await line.command(GUS, "/forget pilot")
    assert "Paris" in await facts(line)
    await line.amend(told, "doge, never mind")
    assert "Paris" not in await kept(line)


@on_sqlite
async def test_a_fact_stays_that_shares_only_a_verb_with_the_forgotten_one(line):
    await line.say(GROUP, GUS, "I live in Paris and my sister lives in Rome", "wow")
    await line.command(GUS, "/forget I live in Paris")
    assert "Paris" not in await kept(line)
    assert "Rome" in await facts(line)


@on_sqlite
async def test_other_ways_to_say_everything_are_offered_to_confirm(line):
    await line.say(GROUP, GUS, "I said that my messages are about bees", "wow")
    for words in ("delete everything", "what I said", "my messages", "all my personal details"):
        assert (await line.command(GUS, f"/forget {words}")).startswith("Nothing is erased yet")
    assert "bees" in await kept(line)


@on_sqlite
async def test_an_erasing_embeds_no_reply_again_for_each_batch(line, monkeypatch):
    for text in ("I keep bees", "my roof leaks", "I sold my canoe"):
        await line.say(GROUP, GUS, text, "Good to know.")
    await line.say(GROUP, BEN, "favourite food?", UNRELATED)
    vectors, asked = line.app.memory.vectors, []
    of = vectors.of
    monkeypatch.setattr(vectors, "of", lambda turn: asked.append(turn.text) or of(turn))
    monkeypatch.setattr(erasing, "BATCH_TURNS", 1)
    await line.command(GUS, "/forget all")
    assert asked.count(UNRELATED) == 1


@pytest.mark.parametrize("platform", ["telegram"])
@on_sqlite
async def test_a_slow_erasing_shows_typing(stage, monkeypatch):
    async def until_it_shows(*_):
        await stage.server.until(lambda: stage.dm in stage.server.typing)

    monkeypatch.setattr(Forgetting, "person", until_it_shows)
    async with stage.running():
        await stage.command(stage.dm, stage.ana, "forget", "all")
    assert "is erased" in stage.lines[-1]


@pytest.mark.parametrize("platform", ["telegram", "discord"])
@on_sqlite
async def test_a_long_erasing_says_how_far_it_has_come(stage, monkeypatch):
    note = "Still erasing. Messages and replies so far: 2"

    async def until_it_is_said(*_):
        await stage.server.until(lambda: note in stage.lines)

    monkeypatch.setattr(progress_notes, "FEWEST_TURNS", 2)
    monkeypatch.setattr(forgetting, "tidy", until_it_is_said)
    async with stage.running():
        await stage.ask(stage.dm, stage.ana, "I keep bees")
        await stage.ask(stage.dm, stage.ana, "/forget all")
        await stage.server.until(lambda: "is erased" in stage.lines[-1])
    assert stage.lines[-2] == note
