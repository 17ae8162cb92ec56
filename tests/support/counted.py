"""Counts and moods as a cast would have left them."""

from collections import Counter
from datetime import timedelta

from memekin.analytics.counts import PARTS_OF_A_DOLLAR, Cell
from memekin.analytics.timing import timed
from memekin.emotion.mood import FELT, Bond
from memekin.emotion.moods import Moment, Stirring


def replied(tally, character, person, *, days_ago=0, platform="discord", seconds=1.2):
    cell = Cell(tally.today("", "").day - timedelta(days_ago), character, platform)
    counts = Counter(["messages", "conversations", "replies.mention", "moods.joy", "calls"])
    tally.add(cell, counts + Counter(tokens=500, cost=PARTS_OF_A_DOLLAR // 100) + timed(seconds))
    tally.visited(f"{platform}:{person}", cell, 1)
    return cell


async def stirred(store, character, community, at, *, private=False, **levels):
    whose = {"character": character, "community": community}
    bond = Bond(**whose, person="discord:7", pushes=levels, pushed_at=at)
    person = bond.person if private else None
    moment = Moment(**whose, at=at, levels=dict.fromkeys(FELT, 0) | levels, person=person)
    await store.write(*Stirring(bond, moment).changes)
