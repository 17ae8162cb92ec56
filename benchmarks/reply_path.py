"""Memekin beside a bare bot, on the Telegram stand-in with a model that answers at once.

python -m benchmarks.reply_path [--rounds N]
"""

import argparse
import asyncio
import json
import os
import random
import statistics
import sys
import tempfile
import time
import uuid
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from benchmarks.texts import member_line, reply_line
from memekin.testing import ModelServer, TelegramServer
from tests.support.mongo import Mongod

SEQUENTIAL_MESSAGES = 200
CHATS, MESSAGES_PER_CHAT = 50, 20
FIGURES = ("Messages/s, 50 chats", "p50, ms", "p95, ms", "Start to first reply, s", "Idle, MB")


class Members:
    """People in DMs, who each wait for the reply before they write again."""

    def __init__(self, server, bot):
        self.server, self.bot, self.rng = server, bot, random.Random(1)
        self.waiting = {}

    async def hand_out_replies(self):
        while True:
            await self.server.until(lambda: self.server.sent, timeout=600)
            for sent in self.server.sent:
                self.waiting.pop(sent.room.id).set_result(None)
            self.server.sent.clear()

    async def talk(self, count):
        """The seconds that each of one person's messages waited for its reply."""
        person, waits = self.server.add_user("Member"), []
        room = self.server.dm(person, self.bot)
        for _ in range(count):
            reply = self.waiting[room.id] = asyncio.get_running_loop().create_future()
            start = time.perf_counter()
            self.server.say(room, person, member_line(self.rng))
            await asyncio.wait_for(reply, 120)
            waits.append(time.perf_counter() - start)
        return waits


def bare_bot(folder, bot, telegram, model):
    return Path(__file__).with_name("bare_bot.py"), bot.token, telegram.base_url, model.base_url


def memekin(mongo_url=None):
    def command(folder, bot, telegram, model):
        account = {"token": bot.token, "base_url": telegram.base_url, "pacing": False}
        settings = {
            "model": {"name": "stand-in", "base_url": model.base_url},
            "api": {"port": 0},
            "burst_wait": 0,
            "limits": {"replies_per_minute": 10**6, "tokens_per_day": 10**12},
            "accounts": [{"platform": "telegram", **account}],
        }
        if mongo_url:
            settings["database"] = f"{mongo_url}/{uuid.uuid4().hex}"
        (folder / "memekin.yaml").write_text(json.dumps(settings))
        return "-m", "memekin", "run"

    return command


@asynccontextmanager
async def running(command, *stand_ins):
    with tempfile.TemporaryDirectory() as folder:
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            *command(Path(folder), *stand_ins),
            cwd=folder,
            env=os.environ | {"MEMEKIN_HOME": folder},
            stdin=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.DEVNULL,
        )
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()
            await process.wait()


async def measure(command):
    rng = random.Random(2)
    async with (
        TelegramServer(flood_limits=False) as telegram,
        ModelServer(lambda _: reply_line(rng)) as model,
    ):
        members = Members(telegram, telegram.add_bot("bench_bot"))
        replies = asyncio.create_task(members.hand_out_replies())
        async with running(command, members.bot, telegram, model) as process:
            (start_up,) = await members.talk(1)
            await asyncio.sleep(2)
            idle = process.memory_info().rss / 1e6
            waits = statistics.quantiles(await members.talk(SEQUENTIAL_MESSAGES), n=20)
            start = time.perf_counter()
            await asyncio.gather(*(members.talk(MESSAGES_PER_CHAT) for _ in range(CHATS)))
            rate = CHATS * MESSAGES_PER_CHAT / (time.perf_counter() - start)
        replies.cancel()
    return rate, waits[9] * 1000, waits[18] * 1000, start_up, idle


async def main(rounds, mongo_url):
    bots = {"Bare bot": bare_bot, "SQLite": memekin(), "MongoDB": memekin(mongo_url)}
    runs = {name: [] for name in bots}
    for _ in range(rounds):
        for name, command in bots.items():
            runs[name].append(await measure(command))
    medians = [[*map(statistics.median, zip(*each, strict=True))] for each in runs.values()]
    print(f"| Median of {rounds} | {' | '.join(bots)} |\n|---|---|---|---|")
    for figure, bare, *ours in zip(FIGURES, *medians, strict=True):
        cells = " | ".join(f"{value:.1f} ({value / bare:.2f}×)" for value in ours)
        print(f"| {figure} | {bare:.1f} | {cells} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    with tempfile.TemporaryDirectory() as data, Mongod(Path(data)) as mongod:
        asyncio.run(main(parser.parse_args().rounds, mongod.url))
