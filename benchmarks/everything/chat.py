"""Chat commands, on the Telegram stand-in: from the member's message to the bot's answer."""

import subprocess
import sys
from contextlib import asynccontextmanager

from benchmarks.everything import inputs
from benchmarks.everything.cases import (
    BULK,
    LOCAL_MODEL,
    Case,
    expect,
    median_time,
    resolved,
    subject_of,
)
from benchmarks.everything.inputs import character, line, person
from benchmarks.everything.past import draft_of
from benchmarks.everything.world import stopping
from memekin.actions.loading import load_plugins
from memekin.core.menu import MENU

FLOOR = "a python-telegram-bot command that says one word"
BARE = """
import sys
from telegram.ext import Application, CommandHandler

bot = Application.builder().token(sys.argv[1]).base_url(sys.argv[2]).build()
bot.add_handler(CommandHandler("hi", lambda update, _: update.message.reply_text("hi")))
bot.run_polling()
"""
UNTIMED = {}


def offered():
    built_in = (action.options.command for action in load_plugins(None).actions.values())
    return {f"/{name}" for name in (*(each.name for each in MENU), *filter(None, built_in))}


@asynccontextmanager
async def session(world):
    floor = await _floor(world)
    async with world.running():
        yield world, floor


async def _floor(world):
    telegram, member = world.telegram, world.members[0]
    arguments = (sys.executable, "-c", BARE, world.bot.token, telegram.base_url)
    async with stopping(await world.start(*arguments, stderr=subprocess.DEVNULL)):
        await telegram.until(lambda: telegram.is_connected(world.bot))
        room = world.dm_of(member)
        return await median_time(lambda: world.answer_to(telegram.say(room, member, "/hi")))


def in_a_dm(number=0):
    return lambda world: (world.dm_of(world.members[number]), world.members[number])


def in_the_group(number=0):
    return lambda world: (world.groups[0], world.members[number])


def as_moderator(world):
    return world.groups[0], world.moderator


def as_staff(world):
    return world.staff_room, world.moderator


def command(name, *words, says, where=as_moderator, after=None, fields=None, **traits):
    """`after` is said first, and answered. `fields` are more of the message."""

    async def run(world, watch):
        text = " ".join((subject_of(name), *await resolved(words, world)))
        room, member = where(world)
        if after:
            await world.answer_to(world.telegram.say(room, member, await resolved(after, world)))
            await world.settled()
        with watch.running():
            answer = await world.answer_to(world.telegram.say(room, member, text, **fields or {}))
        expect(says, answer.text)

    return Case(name, run, **traits)


def a_call(world):
    return f"{world.characters[0]}, {line(world)}"


CASES = [
    command("/help", says="/talk", where=in_a_dm()),
    command("/cast", says=r"\w", where=in_a_dm(), grows=True),
    command("/talk", character(), says=r"\w", where=in_a_dm()),
    command("/mood", says=r"\w", where=in_the_group(), grows=True),
    command("/whoami", says="telegram:", where=in_a_dm()),
    command("/privacy", says="These characters are AI", where=in_a_dm()),
    command("/memory", says="About you", where=in_a_dm()),
    command("/export", says="all that is kept", where=in_a_dm()),
    command("/share", "on", says="Sharing is on", where=in_a_dm(1)),
    command("/link", says="/link ", where=in_a_dm(1)),
    command("/unlink", says="stands alone", where=in_a_dm(1)),
    command("/optout", says="Nothing that you say", where=in_a_dm(1)),
    command("/optin", says="will remember", where=in_a_dm(1)),
    command("/recap", says="wow", where=in_the_group()),
    command("/recap (a week)", "week", says="wow", where=in_the_group(3)),
    command("/why", says=r"\w", after=a_call),
    command("/retry", says="wow", where=in_the_group(), after=a_call),
    command("/reset", says="A fresh start", where=in_a_dm()),
    command("/option", "1", says="Done", where=in_the_group(6)),
    command("/remind", "in 2 hours to", line, says=r"\d", where=in_a_dm()),
    command("/reminders", says=r"\w", where=in_a_dm()),
    command("/timezone", "Europe/Lisbon", says="Lisbon", where=in_a_dm()),
    command("/remember", line, says=r"\w", where=in_a_dm()),
    command("/meme", "such speed | very wow", says="", where=in_a_dm()),
    command("/quiz", says=r"\?", where=in_the_group(9)),
    command("/guess", "a", says=r"\w", where=in_the_group(9)),
    command("/scores", says=r"\w", where=in_the_group(9)),
    command("/setup", says="(?i)mode"),
    command("/teach", line, says=" · "),
    command("/teach (the list)", says="official facts"),
    command("/jokes", says=" · "),
    command("/schedule", "daily 10:00", says="Scheduled"),
    command("/schedule (the list)", says="Set by the owner"),
    command("/approve", draft_of(1), says="(?i)posted|sent", where=as_staff),
    command("/reject", draft_of(2), says="turned it down", where=as_staff),
    command("/edit", draft_of(3), "new words", says="new words", where=as_staff),
    command("/redo", draft_of(4), says="on its way", where=as_staff),
    command("/awaken (the list)", says="Pepe"),
    command(
        "/awaken",
        inputs.name,
        says="frog",
        where=in_the_group(12),
        fields={"picture": inputs.PICTURE},
        excuse=LOCAL_MODEL,
    ),
    command("/ignore", person(30), "2h", says="The characters ignore"),
    command("/delete", says="Deleted and forgotten", after=a_call),
    command("/correct", "I live in Oslo", says="Erased what said otherwise", where=in_a_dm()),
    command("/forget (a word)", "Porto", says=r"Erased [1-9]", where=in_a_dm()),
    command("/forget (no match)", "my old accordion", says="Nothing that", where=in_a_dm(1)),
    command(
        "/forget (all)", "all", says="all that you said is erased", where=in_a_dm(2), excuse=BULK
    ),
    command("/purge (the question)", person(3), says=r"Erase [1-9]"),
    command("/purge", person(3), "confirm", says=r"Erased [1-9]", excuse=BULK),
    command("/hush", "30m", says="Hushed"),
]
