"""The table of who may hear what."""

from dataclasses import replace

from memekin.core.messages import Room, Visibility

ROOMS = {
    "ana's dm": Room("dm:1:ana", Visibility.DIRECT),
    "ana's dm with another bot": Room("dm:2:ana", Visibility.DIRECT),
    "ben's dm": Room("dm:1:ben", Visibility.DIRECT),
    "group": Room("group", Visibility.PRIVATE),
    "staff": Room("staff", Visibility.PRIVATE, community="server"),
    "general": Room("general", Visibility.PUBLIC, community="server"),
    "memes": Room("memes", Visibility.PUBLIC, community="server"),
    "elsewhere": Room("elsewhere", Visibility.PUBLIC, community="another server"),
}
ANAS_DMS = {"ana's dm", "ana's dm with another bot"}
SECRET = "my birthday is on the ninth of May"


async def who_hears(mind, character="doge"):
    return {
        name
        for name, room in ROOMS.items()
        if await mind.ask(room, "ben" if name == "ben's dm" else "ana", "birthday", character)
    }


async def test_a_dm_stays_in_that_persons_dms_with_that_character(mind):
    await mind.tell(ROOMS["ana's dm"], "ana", SECRET)
    assert await who_hears(mind) == ANAS_DMS
    assert await who_hears(mind, "stonks") == set()


async def test_a_group_keeps_its_words_but_for_the_speakers_own_dm(mind):
    await mind.tell(ROOMS["group"], "ana", SECRET)
    assert await who_hears(mind) == {"group", *ANAS_DMS}


async def test_a_private_channel_keeps_its_words_from_its_server(mind):
    await mind.tell(ROOMS["staff"], "ben", SECRET)
    assert await who_hears(mind) == {"staff", "ben's dm"}


async def test_a_public_channel_is_heard_all_over_its_server(mind):
    await mind.tell(ROOMS["general"], "ana", SECRET)
    assert await who_hears(mind) == {"general", "memes", "staff", *ANAS_DMS}


async def test_opening_a_channel_does_not_open_its_past(mind):
    await mind.tell(ROOMS["staff"], "ben", SECRET)
    await mind.memory.rooms.note([replace(ROOMS["staff"], visibility=Visibility.PUBLIC)])
    assert await who_hears(mind) == {"ben's dm"}
    assert await mind.window(ROOMS["staff"], "ana") == []


async def test_closing_a_channel_closes_its_past(mind):
    await mind.tell(ROOMS["general"], "ben", SECRET)
    await mind.memory.rooms.note([replace(ROOMS["general"], visibility=Visibility.PRIVATE)])
    assert await who_hears(mind) == {"general", "ben's dm"}
    assert await mind.window(ROOMS["general"], "ana") == [SECRET]


async def test_chatter_is_only_in_the_window_and_only_for_a_while(mind, clock):
    await mind.tell(ROOMS["group"], "ana", SECRET, chatter=True)
    assert await who_hears(mind) == set()
    assert await mind.window(ROOMS["group"], "ben") == [SECRET]
    clock.advance(hours=6)
    assert await mind.window(ROOMS["group"], "ben") == []
