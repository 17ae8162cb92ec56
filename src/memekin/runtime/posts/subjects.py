"""What a post is to be about: topics in rotation, and knowledge not yet posted about."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from memekin.core.clock import Clock
from memekin.memory.knowledge import CurrentKnowledge, Passage
from memekin.memory.vectors import Vectorizer
from memekin.runtime.posts.commission import Commission

NEWS = "news"
"""The topic that stands for the newest item of its feeds."""
NEWS_LASTS = timedelta(days=7)
MOST_PASSAGES = 8
EVERYDAY = (
    *("breakfast", "the weather", "sleep", "the weekend", "chores", "friends", "music"),
    *("shopping", "the neighbours", "getting up", "dinner", "going outside"),
)
"""For a character with no topics."""


@dataclass(frozen=True, slots=True)
class Subject:
    topic: str
    passage: Passage | None = None


@dataclass(frozen=True, slots=True)
class Subjects:
    knowledge: CurrentKnowledge
    vectors: Vectorizer
    clock: Clock

    async def next_for(self, commission: Commission, tried: Sequence[Subject]) -> Subject:
        """`tried` are those that gave no post just now, the oldest first."""
        character, earlier = commission.character, commission.earlier
        used = [*(each.topic for each in reversed(tried)), *(each.topic for each in earlier)]
        posted = {each.source for each in (*earlier, *commission.rivals)}
        posted.update(each.passage.key for each in tried if each.passage)
        news = await self._news(character.id, posted)
        about = [NEWS if each.casefold() == NEWS else each for each in commission.about]
        own = [each for each in character.topics if each.casefold() != NEWS]
        # Unless the owner named the topics, news takes every other post.
        if news and not about and not (own and used[:1] == [NEWS]):
            return Subject(NEWS, news)
        topics = [each for each in about if news or each != NEWS] or own
        if not topics and (known := await self.knowledge.newest(character.id, posted, news=False)):
            return Subject("", known)
        topic = _least_lately_used(topics or EVERYDAY, used, commission.seed)
        if topic == NEWS:
            return Subject(NEWS, news)
        vector = await self.vectors.query(topic)
        found = await self.knowledge.search(character.id, topic, vector, limit=MOST_PASSAGES)
        return Subject(topic, next((each for each in found if each.key not in posted), None))

    async def _news(self, character: str, posted: set[str]) -> Passage | None:
        item = await self.knowledge.newest(character, posted, news=True)
        return item if item and item.at and self.clock.now() - item.at < NEWS_LASTS else None


def _least_lately_used(topics: Sequence[str], used: Sequence[str], seed: str) -> str:
    shuffled = random.Random(seed).sample(topics, len(topics))
    return max(shuffled, key=lambda topic: used.index(topic) if topic in used else len(used))
