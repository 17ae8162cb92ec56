"""A project folder with its home, its stand-ins and its members, and commands run in it."""

import asyncio
import json
import os
import shutil
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager, chdir, suppress
from unittest.mock import patch

import psutil

from benchmarks.everything.words import Words
from benchmarks.town import NAMES, write_cast
from memekin.app import Project, open_app
from memekin.platforms.telegram.ids import ChatAddress
from memekin.testing import ModelServer, TelegramServer
from tests.support.mongo import Mongod

SIZES = {"usual": 1, "tenfold": 10}
STORES = ("sqlite", "mongodb")
CHARACTERS, COMMUNITIES, ROOMS_IN_EACH, MEMBERS, SCHEDULES, FAQ_ENTRIES = 10, 3, 10, 300, 4, 100
MEMEKIN = (sys.executable, "-m", "memekin")
COMMAND_SECONDS, ANSWER_SECONDS = 900, 120
"""After so long, a case has failed."""
MORE_ACTIONS = "start_quiz, remember_this"
"""With those that it has, the first character offers every built-in command."""
WRITTEN_CHARACTER = {
    "bio": ["A frog who has seen things."],
    "style": ["Sighs a lot."],
    "greeting": "feels good to meet you",
    "dialogue": [{"user": f"ask {n}", "reply": f"ribbit {n}"} for n in ("one", "two", "three")],
}

IMPORT_ALL = """
import importlib, pkgutil, memekin
for module in pkgutil.walk_packages(memekin.__path__, "memekin."):
    importlib.import_module(module.name)
"""


class Failed(Exception):
    """A call did not do its job, so its time means nothing."""


class World:
    """The stand-in numbers in order, so the same scale always gives the same ids."""

    def __init__(self, folder, scale, seed, telegram, model):
        self.folder, self.home, self.scale = folder, folder / "home", scale
        self.telegram, self.model, self.database = telegram, model, None
        self.bot, self.words = telegram.add_bot("bench_bot"), Words(seed)
        self.account = f"telegram:{self.bot.id}"
        self.characters = NAMES[: CHARACTERS * scale]
        self.members = [telegram.add_user(self.words.name()) for _ in range(MEMBERS * scale)]
        """The busiest first, and again after each `MEMBERS`."""
        self.moderator, self.staff_room = telegram.add_user("Mod"), telegram.add_group("Staff")
        self.groups = [
            telegram.add_group(f"{self.words.name()} Club") for _ in range(COMMUNITIES * scale)
        ]
        self.rooms = [
            [
                group,
                *(telegram.add_topic(group, self.words.word()) for _ in range(1, ROOMS_IN_EACH)),
            ]
            for group in self.groups
        ]
        """Those of each group, the busiest first."""
        for group in (*self.groups, self.staff_room):
            telegram.make_moderator(group, self.moderator)
        self.bot.updates.pending.clear()
        self.has_a_former = False
        self.process = None
        """`memekin run`, while it runs."""
        model.reply = self._answer

    def room(self, room):
        """A stand-in's room, as Memekin knows it."""
        topic = None if room is room.chat else room.id
        return ChatAddress(self.account, room.chat.type, room.chat.id, topic).room

    def dm_of(self, member):
        return self.telegram.dm(member, self.bot)

    def person(self, number):
        return f"telegram:{self.members[number].id}"

    def write_project(self):
        write_cast(cast := self.folder / "characters", len(self.characters))
        for number, name in enumerate(self.characters[: SCHEDULES * self.scale]):
            to = self.telegram.target(self.groups[number % len(self.groups)])
            posts = {"cron": "0 9 * * *", "to": to, "mode": "approve"}
            with (cast / f"{name}.yaml").open("a") as file:
                file.write(f"posts: {json.dumps(posts)}\n")
        first = cast / f"{self.characters[0]}.yaml"
        first.write_text(first.read_text().replace("actions: [", f"actions: [{MORE_ACTIONS}, "))
        (self.folder / "faq.md").write_text(self.words.faq(FAQ_ENTRIES * self.scale))

    def write_settings(self):
        """The defaults, but for waits that are made on purpose, and the day's backup."""
        account = {"token": self.bot.token, "base_url": self.telegram.base_url, "pacing": False}
        model = {"name": "stand-in", "base_url": self.model.base_url}
        settings = {
            "model": model | {"price": {"input": 0.1, "output": 0.4}},
            "accounts": [{"platform": "telegram", **account}],
            "api": {"port": 0, "requests_per_minute": 100_000},
            "knowledge": ["faq.md"],
            "staff_room": self.telegram.target(self.staff_room),
            "burst_wait": 0,
            "backups": False,
        } | ({"database": self.database} if self.database else {})
        lines = (f"{key}: {json.dumps(value)}\n" for key, value in settings.items())
        (self.folder / "memekin.yaml").write_text("".join(lines))

    def file(self, name, content):
        (path := self.folder / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return path

    async def start(self, *command, **streams):
        environment = os.environ | {"MEMEKIN_HOME": str(self.home)}
        return await asyncio.create_subprocess_exec(
            *map(str, command), cwd=self.folder, env=environment, **streams
        )

    async def output_of(self, *command, stdin=""):
        """Its stdout and then its stderr."""
        pipe = asyncio.subprocess.PIPE
        process = await self.start(*command, stdin=pipe, stdout=pipe, stderr=pipe)
        async with stopping(process), asyncio.timeout(COMMAND_SECONDS):
            output = b"".join(await process.communicate(stdin.encode())).decode()
        if process.returncode:
            raise Failed(f"It ended with {process.returncode}: {output[-1000:]}")
        return output

    @asynccontextmanager
    async def opened(self):
        """In this process."""
        with chdir(self.folder), patch.dict("os.environ", MEMEKIN_HOME=str(self.home)):
            async with open_app(Project.load(None)) as app:
                yield app

    @asynccontextmanager
    async def started(self):
        with (self.folder / "run.log").open("ab") as log:
            process = await self.start(
                *MEMEKIN, "run", stdin=asyncio.subprocess.DEVNULL, stderr=log
            )
        self.process = psutil.Process(process.pid)
        try:
            async with stopping(process):
                yield
        finally:
            self.process = None

    @asynccontextmanager
    async def running(self):
        """A cast that is online, and has done what it does at a start."""
        async with self.started():
            try:
                await self.telegram.until(lambda: self.telegram.is_connected(self.bot), 60)
            except TimeoutError:
                raise Failed(self.log) from None
            await self.settled(1)
            yield

    async def settled(self, seconds=0.05):
        """Wait until the running cast has been all but idle for so long, or plainly stays busy."""
        before, deadline = -1, time.monotonic() + 60 * seconds
        while (now := self.cpu()) - before > seconds / 5 and time.monotonic() < deadline:
            before = now
            await asyncio.sleep(seconds)

    def cpu(self):
        """The seconds used by the running cast and its children, and by commands that ended."""
        seconds = os.times().children_user + os.times().children_system
        for process in (self.process, *self.process.children()) if self.process else ():
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                seconds += times.user + times.system + times.children_user + times.children_system
        return seconds

    @property
    def log(self):
        return (self.folder / "run.log").read_text()[-2000:]

    @property
    def url(self):
        return (self.home / "api.url").read_text()

    @property
    def key(self):
        return (self.folder / "admin.key").read_text()

    async def answer_to(self, message):
        """The first thing but progress that a bot sends to the room of a new message."""
        sent, before = self.telegram.sent, len(self.telegram.sent)

        def answer():
            posts = (post for post in sent[before:] if post.room is message.room)
            return next((post for post in posts if "Still erasing" not in post.text), None)

        return await self.telegram.until(answer, ANSWER_SECONDS)

    def _answer(self, request):
        if "one JSON object" in request.text:
            return json.dumps(WRITTEN_CHARACTER)
        return f"wow {self.words.word()} {self.words.word()}, much {self.words.word()}"


async def write_bytecode():
    """An install has it, so no case is to pay for compiling Memekin or its libraries."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    await (await asyncio.create_subprocess_exec(sys.executable, "-c", IMPORT_ALL)).wait()


@asynccontextmanager
async def stopping(process):
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()


@asynccontextmanager
async def open_world(folder, scale, seed, store):
    async with AsyncExitStack() as stack:
        telegram = await stack.enter_async_context(TelegramServer(flood_limits=False))
        world = World(folder, scale, seed, telegram, await stack.enter_async_context(ModelServer()))
        if store == "mongodb":
            (files := folder / "mongod").mkdir(exist_ok=True)
            mongod = stack.enter_context(Mongod(files))
            stack.callback(mongod.ask, "fsync")
            world.database = f"{mongod.url}/memekin"
        world.write_settings()
        yield world


@asynccontextmanager
async def copy_of(original, folder, scale, seed, store):
    """Cases erase and edit, so each interface gets a world of its own."""
    shutil.copytree(original, folder)
    os.sync()  # or the first durable write would wait for the whole copy
    try:
        async with open_world(folder, scale, seed, store) as world:
            world.words = Words(f"{seed} new")
            async with world.opened() as app:
                await app.knowledge.refresh()  # a file in a new place is embedded anew
            yield world
    finally:
        shutil.rmtree(folder)
