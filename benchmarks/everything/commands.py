"""The command line: from starting the process to its end."""

import json
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext

import typer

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
from benchmarks.everything.inputs import character, line, person, room
from benchmarks.everything.past import draft_of
from benchmarks.everything.words import RARE_WORD
from benchmarks.everything.world import MEMEKIN, stopping
from memekin.cli import app

FLOOR = "a typer program that imports nothing else"
BARE = "import typer; typer.run(lambda: print('hi'))"
UNTIMED = {}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}}
HELLO |= {"clientInfo": {"name": "benchmark", "version": "1"}}


def offered():
    def under(group, *path):
        for name, each in group.commands.items():
            is_a_group = hasattr(each, "commands")
            yield from under(each, *path, name) if is_a_group else [" ".join((*path, name))]

    return set(under(typer.main.get_command(app)))


@asynccontextmanager
async def session(world):
    yield world, await median_time(lambda: world.output_of(sys.executable, "-c", BARE))


def command(name, *arguments, says, stdin="", beside_a_cast=False, **traits):
    async def run(world, watch):
        words = (*subject_of(name).split(), *await resolved(arguments, world))
        async with world.running() if beside_a_cast else nullcontext():
            with watch.running():
                output = await world.output_of(*MEMEKIN, *words, stdin=stdin)
        expect(says, output)

    return Case(name, run, **traits)


async def run_until_it_replies(world, watch):
    member = world.members[20]
    async with AsyncExitStack() as stack:
        with watch.running():
            await stack.enter_async_context(world.started())
            asked = world.telegram.say(world.dm_of(member), member, line(world))
            expect("wow", (await world.answer_to(asked)).text)


async def mcp_until_it_answers(world, watch):
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    async with AsyncExitStack() as stack:
        with watch.running():
            process = await world.start(*MEMEKIN, "mcp", **pipes)
            await stack.enter_async_context(stopping(process))
            process.stdin.write(f"{json.dumps(request)}\n".encode())
            expect("serverInfo", (await process.stdout.readline()).decode())


def file(name, content):
    async def written(world):
        return world.file(name, await resolved(content, world))

    return written


async def a_key(world):
    name = inputs.name(world)
    await world.output_of(*MEMEKIN, "keys", "create", name, "--scope", "chat")
    return name


async def a_backup(world):
    if not (world.folder / "all.backup").exists():
        await world.output_of(*MEMEKIN, "backup", "all.backup")
    return "all.backup"


def a_test_room(world):
    return world.telegram.target(world.staff_room)


LEASES = "A wait on purpose, until other processes have learnt of the change"
WHOLE_STORE = {"grows": True, "excuse": BULK}
CASES = [
    command("--help", says="Usage"),
    command("--version", says="memekin"),
    command("init", "new-project", says="memekin.yaml"),
    command("check", says="(?i)no faults|fine|ok", grows=True),
    command("doctor", says="Database", grows=True, excuse=LOCAL_MODEL),
    command("doctor (--live)", "--live", a_test_room, says=" 0 failed", excuse=BULK),
    command("locale", "it", says="msgid"),
    command("why", says="replied"),
    command("why (one room)", "--room", room(), says="replied"),
    command("spending", says="month", grows=True),
    command("stats", says="(?i)replies", grows=True),
    command("stats (by day, as CSV)", "--by", "day", "--csv", says="replies", grows=True),
    command("plugins list", says="remind_me"),
    command("keys create", "site", "--scope", "chat", says=r"\w{20}"),
    command("keys list", says="benchmark"),
    command("keys personal", a_key, says="one person's"),
    command("keys renew", a_key, says=r"\w{20}"),
    command("keys revoke", a_key, says="is revoked"),
    command("login", says="/login#", beside_a_cast=True),
    command("pause", character(9), says="is paused"),
    command("wake", character(9), says="is awake"),
    command("posts next", character(), says="09:00"),
    command("posts list", says="posted", grows=True),
    command("posts preview", character(), says="wow", excuse=LOCAL_MODEL),
    command("posts approve", draft_of(1), says="(?i)posted|sent", excuse=LOCAL_MODEL),
    command("posts reject", draft_of(2), says="turned it down"),
    command("posts now", character(1), says="posts approve", excuse=LOCAL_MODEL),
    command("posts resume", character(), says="not paused"),
    command("prompt", character(), line, says="tokens", excuse=LOCAL_MODEL),
    command("try", character(), line, says="wow", excuse=LOCAL_MODEL),
    command("chat", character(), stdin="what is new?\n", says="wow", excuse=LOCAL_MODEL),
    Case("run (until its first reply)", run_until_it_replies, grows=True, excuse=LOCAL_MODEL),
    Case("mcp (until it answers)", mcp_until_it_answers),
    command("eval", "--yes", says="Missed", excuse=BULK),
    command("rehearse", says="» ", grows=True, excuse=BULK),
    command("memory show", says="turns, in", **WHOLE_STORE),
    command("memory show (a room)", "--room", room(), says="summary"),
    command("memory show (a person)", "--person", person(), says="Accounts"),
    command("memory search (a rare word)", RARE_WORD, says=RARE_WORD, **WHOLE_STORE),
    command("memory search (a common word)", "people", says="people"),
    command(
        "memory search (in a room)", "Porto", "--room", room(), says="Porto", excuse=LOCAL_MODEL
    ),
    command("memory export", says=RARE_WORD, **WHOLE_STORE),
    command("memory export (a person)", "--person", person(), says='"facts"'),
    command("memory import", file("result.json", inputs.chat_export), says="500", excuse=BULK),
    command("memory afresh", inputs.starting_afresh, says="starts afresh", **WHOLE_STORE),
    command("memory inherit", inputs.started_afresh, says="has the memory", **WHOLE_STORE),
    command("memory forget (a person)", "--yes", "--person", person(3), says="Erased", excuse=BULK),
    command("memory forget (a room)", "--yes", "--room", room(1, 1), says="Erased", excuse=BULK),
    command("memory forget (a word)", "--yes", "--text", RARE_WORD, says="Erased", **WHOLE_STORE),
    command("export", character(), "--out", "exported", says=r"\.png"),
    command("import", file("card.json", inputs.card), says=r"\.yaml"),
    command("new", inputs.name, "--about", line, says=r"\.yaml"),
    command(
        "awaken",
        *(file("meme.png", inputs.PICTURE), "--name", inputs.name),
        says=r"\.yaml",
        excuse=LOCAL_MODEL,
    ),
    command("plugins new", "weather", says=r"weather\.py"),
    command("backup", "all.backup", says="Backed up", **WHOLE_STORE),
    command("restore", a_backup, "--replace", says="Restored", **WHOLE_STORE),
    command("rotate-key", says="now opens", excuse=LEASES),
]
