"""Start-up, idle cost, cost per message and floods, at a large size and at a tenth of it.

python -m benchmarks.growth [--scale 1]
"""

import argparse
import asyncio
import logging
import statistics
import sys
import time

from benchmarks.seeding import Past
from benchmarks.texts import member_line
from benchmarks.town import NAMES, cpu_seconds, new_town, own_bytes, write_cast

CHARACTERS, ROOMS, TURNS = 1_000, 10_000, 1_000_000
IN_THE_LARGEST_ROOM = 0.1
SMALL_CAST, STARTS = 5, 3
IDLE_SECONDS = 10
SAMPLED_ROOMS, AT_ONCE, LATER_ROUNDS = 150, 10, 3
FLOOD, PROBES = 2_000, 11


async def settled(process):
    """Its CPU time, once it has had nothing to do for a moment."""
    before = -1
    while (now := cpu_seconds(process)) - before > 0.03:
        before = now
        await asyncio.sleep(0.5)
    return now


class Trial:
    def __init__(self, town, scale):
        self.town, self.figures = town, {}
        self.cast, self.small_cast = town.home / "cast", town.home / "small"
        self.characters = max(round(CHARACTERS * scale), 2 * SMALL_CAST)
        self.turns = round(TURNS * scale)
        *self.rooms, self.largest = town.rooms(round(ROOMS * scale))
        self.past = Past(town, self.characters)

    async def run(self):
        write_cast(self.cast, self.characters)
        write_cast(self.small_cast, SMALL_CAST)
        await self.seed()
        small_bytes = await self.start_small()
        await self.past.sweep()  # or the cost of a week's sweeping would be put down to messages
        start = time.perf_counter()
        async with self.town.running(self.cast) as process:
            await self.probe()
            self.note("Start to first reply, all characters, s", time.perf_counter() - start)
            await self.idle(process, small_bytes)
            await self.reload(process)
            await self.messages(process)
            await self.floods(process)
            waited = await self.town.ask(*self.largest, self.past.partner_in(self.largest[0]))
            self.note("First reply in a room with a tenth of all turns, s", waited)
        return self.figures

    def note(self, figure, value, places=1):
        self.figures[figure] = f"{value:,.{places}f}"
        print(figure, self.figures[figure], file=sys.stderr)

    async def probe(self):
        return await self.town.ask(*self.town.new_room(direct=True), NAMES[0])

    async def seed(self):
        in_largest = round(self.turns * IN_THE_LARGEST_ROOM)
        each = (self.turns - in_largest) // len(self.rooms)
        in_largest = self.turns - each * len(self.rooms)
        await self.past.write([*((*r, each) for r in self.rooms), (*self.largest, in_largest)])
        self.note("Characters", self.characters, 0)
        self.note("Rooms", len(self.rooms) + 1, 0)
        self.note("Stored turns", self.turns, 0)
        self.note("SQLite file, MB", (self.town.home / "memekin.db").stat().st_size / 1e6, 0)

    async def start_small(self):
        """With one cast at both sizes, only the stored data differs. Gives its idle memory."""
        seconds, cpu = [], []
        for number in range(STARTS):
            start = time.perf_counter()
            async with self.town.running(self.small_cast) as process:
                await self.probe()
                seconds.append(time.perf_counter() - start)
                cpu.append(cpu_seconds(process))
                if number == STARTS - 1:
                    await settled(process)
                    idle_bytes = own_bytes(process)
        self.note(f"Start to first reply, {SMALL_CAST} characters, s", statistics.median(seconds))
        self.note("CPU for that start, s", statistics.median(cpu))
        return idle_bytes

    async def idle(self, process, small_bytes):
        before = await settled(process)
        await asyncio.sleep(IDLE_SECONDS)
        added = (own_bytes(process) - small_bytes) / (self.characters - SMALL_CAST)
        self.note("Idle memory for each further character, KiB", added / 1024, 0)
        self.note("Idle CPU, % of a core", 100 * (cpu_seconds(process) - before) / IDLE_SECONDS)

    async def reload(self, process):
        before, file = cpu_seconds(process), self.cast / f"{NAMES[1]}.yaml"
        file.write_text(f"{file.read_text()}scenario: It has moved house.\n")
        while "was changed" not in self.town.log:
            await asyncio.sleep(0.1)
        self.note("CPU to follow an edit of one character, s", await settled(process) - before, 2)

    async def messages(self, process):
        """Each room calls its own character, so the larger cast also spreads the calls wider."""
        town = self.town
        rooms = town.rng.sample(self.rooms, min(SAMPLED_ROOMS, len(self.rooms)))
        groups = [(room, person) for room, person in rooms if not room.bot]

        async def call_in_each():
            for start in range(0, len(rooms), AT_ONCE):
                batch = rooms[start : start + AT_ONCE]
                await asyncio.gather(*(town.ask(*r, self.past.partner_in(r[0])) for r in batch))

        async def chat_in_each():
            for room, person in groups:
                town.telegram.say(room, person, member_line(town.rng))
                await asyncio.sleep(0.005)

        for figure, work, count, rounds in (
            ("CPU for a room's first reply, which loads its index", call_in_each, len(rooms), 1),
            ("CPU for a later reply", call_in_each, len(rooms), LATER_ROUNDS),
            ("CPU for a line of chatter", chat_in_each, len(groups), 2 * LATER_ROUNDS),
        ):
            before = await settled(process)
            for _ in range(rounds):
                await work()
            self.note(f"{figure}, ms", 1000 * (await settled(process) - before) / (count * rounds))

    async def floods(self, process):
        """The stranger's message comes after the whole flood in Telegram's queue."""
        town, telegram = self.town, self.town.telegram
        room, flooder = town.new_room(direct=False)
        for figure, calls in (
            ("one room", [(room, telegram.add_user("Raider")) for _ in range(FLOOD)]),
            ("one person's rooms", [(telegram.add_group("g"), flooder) for _ in range(FLOOD)]),
        ):
            for call in calls:
                telegram.say(*call, f"{NAMES[0]}: {member_line(town.rng)}")
            behind, *meanwhile = [await self.probe() for _ in range(PROBES)]
            self.note(f"A stranger's reply behind {FLOOD:,} calls in {figure}, s", behind)
            self.note(f"The slowest of the next {PROBES - 1} ({figure}), s", max(meanwhile), 2)
            await settled(process)


async def main(scale):
    columns = []
    for size in (scale / 10, scale):
        async with new_town() as town:
            columns.append(await Trial(town, size).run())
    print("| | A tenth | Whole |\n|---|---|---|")
    for figure in columns[0]:
        print(f"| {figure} | {' | '.join(column[figure] for column in columns)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="from 0.02 to 2")
    logging.disable()  # or seeding's long commits would be told as a slow disk
    asyncio.run(main(parser.parse_args().scale))
