"""The memory of `memekin run` under steady traffic from people and rooms that keep changing.

python -m benchmarks.soak [--minutes 15] [--rate 10] [--calls-per-room 4]
"""

import argparse
import asyncio
import statistics
import time
from collections import deque

from benchmarks.texts import member_line
from benchmarks.town import NAMES, cpu_seconds, new_town, own_bytes, write_cast

CHARACTERS = 100
ROOMS_IN_USE = 200
ROWS, SETTLED_AFTER = 15, 1 / 3


class Traffic:
    """A room that has made its calls gives way to a new one. In groups, chatter follows replies."""

    def __init__(self, town, calls_per_room):
        self.town, self.rooms, self.waits = town, 0, []
        self._calls_per_room = calls_per_room
        self._free = deque()

    async def call(self):
        town = self.town
        if len(self._free) < ROOMS_IN_USE:
            self.rooms += 1
            room, person = town.new_room(direct=self.rooms % 2 == 0)
            calls_left = self._calls_per_room
        else:
            room, person, calls_left = self._free.popleft()
        self.waits.append(await town.ask(room, person, town.rng.choice(NAMES[:CHARACTERS])))
        if not room.bot:
            town.telegram.say(room, town.telegram.add_user("Passer-by"), member_line(town.rng))
        if calls_left > 1:
            self._free.append((room, person, calls_left - 1))

    async def keep_calling(self, rate):
        start, number = time.monotonic(), 0
        async with asyncio.TaskGroup() as calls:
            while True:
                number += 1
                calls.create_task(self.call())
                await asyncio.sleep(start + number / rate - time.monotonic())


async def watch(process, traffic, minutes):
    print("| Minute | Replies | Rooms | Memory, MB | Open files | CPU per reply, ms |")
    print("|---|---|---|---|---|---|")
    samples, replies, cpu = [], 0, cpu_seconds(process)
    for row in range(1, ROWS + 1):
        await asyncio.sleep(60 * minutes / ROWS)
        samples.append((minutes * row / ROWS, own_bytes(process) / 1e6))
        each = 1000 * (cpu_seconds(process) - cpu) / max(len(traffic.waits) - replies, 1)
        replies, cpu = len(traffic.waits), cpu_seconds(process)
        cells = f"{replies:,} | {traffic.rooms:,} | {samples[-1][1]:.1f} | {process.num_fds()}"
        print(f"| {samples[-1][0]:.3g} | {cells} | {each:.1f} |", flush=True)
    settled = samples[round(ROWS * SETTLED_AFTER) - 1 :]
    slope, _ = statistics.linear_regression(*zip(*settled, strict=True))
    print(f"\nFrom minute {settled[0][0]:g} on: {slope:+.2f} MB a minute.")


async def main(minutes, rate, calls_per_room):
    async with new_town() as town:
        write_cast(town.home / "cast", CHARACTERS)
        async with town.running(town.home / "cast") as process, asyncio.TaskGroup() as group:
            await town.ask(*town.new_room(direct=True), NAMES[0])
            traffic = Traffic(town, calls_per_room)
            calling = group.create_task(traffic.keep_calling(rate))
            await watch(process, traffic, minutes)
            calling.cancel()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--rate", type=float, default=10, help="calls a second")
    parser.add_argument("--calls-per-room", type=int, default=4, help="2 or more")
    asyncio.run(main(**vars(parser.parse_args())))
