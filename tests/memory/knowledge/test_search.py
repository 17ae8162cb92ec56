import subprocess
import sys
from datetime import UTC, datetime

import pytest

from memekin.core.errors import ModelError

FACTS = """
- The community bake sale is on the first Saturday of the month.
- Membership costs twelve euros a year and is paid by bank transfer.
- Spoilers must be hidden for two weeks after a film comes out.
- The Minecraft server is at play.example.org, and restarts every night at four.
- Mira and Tobias are the moderators. Message them to appeal a ban.
- Dogs must never eat chocolate, grapes or onions.
- 图书馆每周一闭馆，其他时间早上九点开门。
- 新成员需要先在欢迎频道做自我介绍。
- 夏祭りは八月十五日に川沿いの公園で開かれます。
- 会費は毎年四月に集めます。
"""
ANSWERED = [
    ("when is the bake sale?", "bake sale"),
    ("hey doge, any idea when the next bake sale happens?", "bake sale"),
    ("how much is membership", "twelve euros"),
    ("what's the minecraft address", "play.example.org"),
    ("how do I appeal a ban", "Mira"),
    ("are spoilers allowed?", "Spoilers"),
    ("图书馆几点开门？", "九点"),
    ("新成员要做什么", "自我介绍"),
    ("夏祭りはいつですか", "八月十五日"),
    ("会費はいつ払うの？", "四月"),
]
PARAPHRASED = [
    ("what is the fee to join?", "twelve euros"),
    ("which foods are toxic for my puppy?", "chocolate"),
    ("can I post how the movie ends?", "Spoilers"),
    ("¿cuánto cuesta ser socio?", "twelve euros"),
]
UNRELATED = [
    "",
    "gm",
    "lol",
    "how are you today?",
    "I failed my driving test and feel awful",
    "what is the capital of Peru",
    "my first guitar had only five strings left on it",
    "今天天气真好",
    "我喜欢吃饺子",
    "猫が好きです",
    "おはようございます",
    "お腹がすいたのでラーメンを食べます",
]


@pytest.mark.parametrize("vector", [True, False], ids=["hybrid", "words"])
async def test_the_first_search_finds_what_is_asked_and_nothing_for_small_talk(start, vector):
    doge = start(FACTS)
    for question, answer in ANSWERED + (PARAPHRASED if vector else []):
        best = await doge.find(question, vector=vector, limit=1)
        assert [answer in p.text and 0 < p.score <= 1 for p in best] == [True], question
    found = {text: await doge.texts(text, vector=vector) for text in UNRELATED}
    assert found == {text: [] for text in UNRELATED}


async def test_a_character_knows_its_own_sources_and_the_shared_ones(start):
    cast = start("- Doge hides the bone in the shed.", wojak="", shared="- The shed is locked.")
    assert len(await cast.texts("the shed")) == 2
    assert await cast.texts("the bone in the shed", "wojak") == ["The shed is locked."]


async def test_trust_and_freshness_order_equal_matches(start):
    doge = start("""
- {text: The meetup is in room 1., trust: 0.2}
- {text: The meetup is in room 2., date: 2020-01-31}
- {text: The meetup is in room 3., date: 2029-12-31}
""")
    found = await doge.find("where is the meetup?")
    assert [passage.text[-2] for passage in found] == ["3", "2", "1"]
    assert [passage.at for passage in found[1:]] == [datetime(2020, 1, 31, tzinfo=UTC), None]


async def test_one_sentence_from_two_sources_is_found_once(start):
    doge = start("- {text: The shed is locked., trust: 0}", shared="- The shed is locked.")
    assert await doge.texts("shed") == ["The shed is locked."]


async def test_a_long_sentence_entry_is_split(start):
    doge = start("- " + " ".join(f"Locker {n} holds item{n}." for n in range(200)) + " 字" * 900)
    [passage] = await doge.texts("item150", vector=False)
    assert "Locker 150" in passage
    assert 300 < len(passage) <= 500


async def test_without_the_embedder_words_do_until_it_is_back(start):
    doge = start(FACTS)
    doge.embedder.failure = ModelError("It is down.")
    assert await doge.refresh() == ["Knowledge is found by words alone. It is down."]
    assert await doge.texts("bake sale")
    assert not await doge.texts("which foods are toxic for my puppy?")
    doge.embedder.failure = None
    assert await doge.refresh() == []
    assert await doge.texts("which foods are toxic for my puppy?")


async def test_a_character_without_sources_touches_nothing(start, store, monkeypatch):
    cast = start(FACTS, wojak="")
    monkeypatch.delattr(type(store), "all")
    assert await cast.texts("bake sale", "wojak") == []
    assert cast.embedder.texts == []


def test_sentences_need_no_parser_and_no_other_process():
    code = """if True:
        import asyncio, sys
        from memekin.core.clock import Clock
        from memekin.core.files import home_folder
        from memekin.config.sources import Source
        from memekin.memory.knowledge.knowledge import Knowledge
        from memekin.models import LocalEmbedder
        from memekin.store import open_store

        async def main():
            store, embedder = await open_store(None, home_folder(), Clock()), LocalEmbedder()
            await embedder.start()
            sys.addaudithook(lambda event, _: event == "subprocess.Popen" and print("spawned"))
            knowledge = Knowledge(store, embedder, Clock(), {}, [Source("text", "Much wow. " * 99)])
            print(await knowledge.refresh())
            print(len(await knowledge.search("doge", "wow", None, limit=1)))
            await store.close()

        asyncio.run(main())
        print({"langchain_core", "bs4", "pypdf", "feedparser", "aiohttp"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n1\nset()\n"
