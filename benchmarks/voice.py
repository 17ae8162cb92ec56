"""How the bundled characters sound on the local model.

python -m benchmarks.voice talk doge wojak [--unsteered]
python -m benchmarks.voice banter doge stonks [--unsteered]
python -m benchmarks.voice posts doge stonks [--count 3]

The model is the smallest of the built-in ones. `--unsteered` turns off what keeps it from repeating
itself.
"""

import argparse
import asyncio
import tempfile
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

from memekin.characters import load_cast
from memekin.config.models import ModelSettings
from memekin.config.sections import Limits
from memekin.config.settings import SafetySettings
from memekin.core.clock import Clock
from memekin.emotion.mood import MoodAndAffinity
from memekin.memory.knowledge.knowledge import CurrentKnowledge, Knowledge
from memekin.memory.recall import RecalledTurn, RecallResult
from memekin.memory.turns import StoredTurn, character_id
from memekin.memory.vectors import Vectorizer
from memekin.models import LocalEmbedder, clean_reply, open_chat_model
from memekin.models.chat.fallback import FallbackChain
from memekin.models.chat.local import SMALLEST
from memekin.runtime.posts.prompt import NoUsablePost, PostRequest
from memekin.runtime.posts.writer import PostWriter
from memekin.runtime.prompt.images import ReplyImages
from memekin.runtime.prompt.prompt import Prompt
from memekin.runtime.prompt.repetition import sentences
from memekin.runtime.prompt.strategy import Strategy, TinyModelStrategy
from memekin.safety.screen import Screen
from memekin.spending.meter import SpendingMeter
from memekin.spending.models import MeteredModel
from memekin.store import open_store
from memekin.vision.memes import MemeFolder
from tests.support.turns import request_for, strategy_of

CAST = load_cast(None)[0]
FACT = "my cat is called Biscuit"
TALK = (
    *("today was so long", "work was boring", "my boss ignored me again", "yeah", "lol true"),
    *("i might go for a run later", "or maybe just sleep", "it is raining anyway", "ok"),
    "what is my cat called?",
)


def turn(number, text, character=None, answers=()):
    return StoredTurn(
        id=str(number),
        room="room",
        audience="room",
        heard_by=tuple(CAST),
        order=number,
        at=datetime(2026, 1, 5, tzinfo=UTC),
        speaker_id=character_id(character.id) if character else "local:ana",
        speaker=character.name if character else "Ana",
        text=text,
        by_bot=character is not None,
        answers=answers,
    )


async def answer(model, character, turns, steered, recalled=()):
    request, said = request_for(character, turns), turns[-1]
    strategy = strategy_of(model.prompt_tokens)
    prompt = Prompt.of(request, CAST, strategy).remembering(RecallResult(recalled))
    completion = await model.complete(prompt.messages())
    others = [name for name in prompt.other_speakers if name != character.name]
    written = reply = clean_reply(completion, character.name, others)
    if steered:
        reply = strategy.edited(written, request, CAST)
    print(f"{character.name}: {reply}" + f"   <- {written}" * (reply != written), flush=True)
    if reply:
        turns.append(turn(len(turns), reply, character, (said.key,)))
    return reply


async def talk(model, character, steered):
    turns, replies = [], []
    for line in TALK:
        print(f"Ana: {line}")
        turns.append(turn(len(turns), line))
        recalled = [RecalledTurn(turn(-1, FACT), 1)] * (line == TALK[-1])
        replies.append(await answer(model, character, turns, steered, recalled))
    split = [[each.words for each in sentences(reply)] for reply in replies if reply]
    again = sum(
        any(len(each) >= 4 and each in before for each in reply for before in split[:at])
        for at, reply in enumerate(split)
    )
    openings = len(split) - len({reply[0][:3] for reply in split})
    recalls = "biscuit" in replies[-1].lower()
    print(f"Repeat a sentence: {again}; an opening: {openings}; the fact is used: {recalls}\n")


async def banter(model, characters, steered, count):
    turns = [turn(0, "i burnt my toast this morning")]
    for character in islice(cycle(characters), count):
        await answer(model, character, turns, steered)


async def posts(model, characters, count, home):
    clock, embedder = Clock(), LocalEmbedder()
    store = await open_store(None, home, clock)
    writer = PostWriter(
        conduct="",
        zone=UTC,
        model_of=lambda _: MeteredModel(
            FallbackChain.of(model), SpendingMeter(store, Limits(), clock, print)
        ),
        screen=Screen(SafetySettings()),
        images=ReplyImages(MemeFolder(None)),
        knowledge=CurrentKnowledge(lambda own: Knowledge(store, embedder, clock, own, ()), {}),
        vectors=Vectorizer(embedder, clock),
        cast=CAST,
        clock=clock,
    )
    for character in characters:
        earlier, stance = [], MoodAndAffinity.at_rest(character.temperament)
        for seed in map(str, range(count)):
            order = PostRequest(character, stance, (), False, seed, earlier, (), str)
            try:
                earlier.insert(0, post := (await writer.write(order)).earlier)
                print(f"{character.name} ({post.topic}): {post.text}", flush=True)
            except NoUsablePost as error:
                print(f"{character.name} skips a post. {error}", flush=True)
    await embedder.close()
    await store.close()


async def main(args, home):
    model = open_chat_model(ModelSettings(name=f"local:{SMALLEST}"), Clock(), home)
    characters, steered = [CAST[id_] for id_ in args.characters], not args.unsteered
    if args.unsteered:
        patch.object(TinyModelStrategy, "window", Strategy.window).start()
        patch("memekin.runtime.prompt.talk.without_catchphrases", lambda text, _: text).start()
    try:
        if args.what == "posts":
            await posts(model, characters, args.count, home)
        elif args.what == "banter":
            await banter(model, characters, steered, args.count)
        else:
            for character in characters:
                await talk(model, character, steered)
    finally:
        await model.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["talk", "banter", "posts"])
    parser.add_argument("characters", nargs="+", choices=list(CAST))
    parser.add_argument("--count", type=int, default=4)
    parser.add_argument("--unsteered", action="store_true")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(parser.parse_args(), Path(folder)))
