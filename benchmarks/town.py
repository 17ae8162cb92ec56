"""A large cast, many rooms and the real `memekin run`, on the Telegram and model stand-ins."""

import asyncio
import itertools
import json
import os
import random
import re
import shutil
import sys
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.texts import REPLY, member_line, reply_line
from memekin.characters import bundled_folder
from memekin.testing import ModelServer, TelegramServer

SYLLABLES = ("ba", "do", "fi", "gu", "ka", "lo", "mi", "nu", "pe", "ro", "su", "ti", "vo", "zu")
NAMES = ["".join(parts) for parts in itertools.product(SYLLABLES, repeat=3)]
random.Random(0).shuffle(NAMES)


def write_cast(folder, count):
    """The bundled characters in turn, each under a new name, with a portrait and no others."""
    folder.mkdir()
    originals = sorted(bundled_folder().glob("*.yaml"))
    for original in originals:
        shutil.copy(original.with_suffix(".png"), folder)
    for name, original in zip(NAMES[:count], itertools.cycle(originals), strict=False):
        text = re.sub(r"(?m)^aliases:.*\n|^moodPictures:\n(?: .*\n)+", "", original.read_text())
        old_name = re.search(r"(?m)^name: (.*)", text)[1]
        (folder / f"{name}.yaml").write_text(text.replace(old_name, name.title()))


class Town:
    """Every other room is a DM, and the rest are groups. Each has one member of its own."""

    def __init__(self, home, telegram, model):
        self.home, self.telegram, self.model = home, telegram, model
        self.bot, self.rng = telegram.add_bot("bench_bot"), random.Random(1)
        self._waiting = {}
        (home / "run.log").touch()

    def new_room(self, *, direct):
        person = self.telegram.add_user("Member")
        room = self.telegram.dm(person, self.bot) if direct else self.telegram.add_group("g")
        return room, person

    def rooms(self, count):
        return [self.new_room(direct=number % 2 == 0) for number in range(count)]

    async def ask(self, room, person, name):
        """The seconds until the reply."""
        reply = self._waiting[room.id] = asyncio.get_running_loop().create_future()
        start = time.perf_counter()
        self.telegram.say(room, person, f"{name}: {member_line(self.rng)}")
        if not REPLY.search(text := await asyncio.wait_for(reply, 180)):
            raise RuntimeError(f"A reply did not come from the model: {text}")
        return time.perf_counter() - start

    async def hand_out_replies(self):
        while True:
            await self.telegram.until(lambda: self.telegram.sent, timeout=None)
            for sent in self.telegram.sent:
                if reply := self._waiting.pop(sent.room.id, None):
                    reply.set_result(sent.text)
            for record in (self.telegram.sent, self.telegram.requests, self.model.requests):
                record.clear()

    @asynccontextmanager
    async def running(self, cast):
        """The default limit on each person's replies holds. The day's tokens have none."""
        account = {"token": self.bot.token, "base_url": self.telegram.base_url, "pacing": False}
        settings = {
            "characters": str(cast),
            "model": {"name": "stand-in", "base_url": self.model.base_url},
            "api": {"port": 0},
            "burst_wait": 0,
            "limits": {"tokens_per_day": 10**12},
            "accounts": [{"platform": "telegram", **account}],
        }
        (self.home / "memekin.yaml").write_text(json.dumps(settings))
        with (self.home / "run.log").open("ab") as log:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "memekin", "run"),
                cwd=self.home,
                env=os.environ | {"MEMEKIN_HOME": str(self.home)},
                stdin=asyncio.subprocess.DEVNULL,
                stderr=log,
            )
        try:
            async with asyncio.TaskGroup() as group:
                watching = group.create_task(self._fail_when_it_ends(process))
                yield psutil.Process(process.pid)
                watching.cancel()
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
            await process.wait()

    async def _fail_when_it_ends(self, process):
        code = await process.wait()
        raise RuntimeError(f"`memekin run` ended with {code}:\n{self.log[-2000:]}")

    @property
    def log(self):
        return (self.home / "run.log").read_text()


@asynccontextmanager
async def new_town():
    rng = random.Random(2)
    with tempfile.TemporaryDirectory() as home:
        async with (
            TelegramServer(flood_limits=False) as telegram,
            ModelServer(lambda _: reply_line(rng)) as model,
        ):
            town = Town(Path(home), telegram, model)
            replies = asyncio.create_task(town.hand_out_replies())
            try:
                yield town
            finally:
                replies.cancel()
                for line in town.log.splitlines():
                    if re.search("error: |warning: ", line):
                        print(line, file=sys.stderr)


def own_bytes(process):
    """Resident, less the pages of files, which Linux takes back whenever it likes."""
    memory = process.memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def cpu_seconds(process):
    times = process.cpu_times()
    return times.user + times.system
