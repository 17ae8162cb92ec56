"""Plain lines from the caption and the owner's words, for the parts that no model wrote."""

import re
from textwrap import shorten

from memekin.awakening.draft import Draft
from memekin.awakening.seed import Seed
from memekin.memory.words import is_unspaced, words

_LONGEST_QUOTE = 160
_SIGNS_OF = {
    "fiery": r"angry|furious|rag(e|ing)|grumpy|fierce|insane|aggressive|hates?|cranky|irritable",
    "anxious": r"anxious|nervous|worr\w+|afraid|scared|panic\w*|indecisive|paranoid|stressed",
    "gloomy": r"sad|gloomy|lonely|depressed|pessimist\w*|melanchol\w+|miserable",
    "cheerful": r"happy|cheerful|excited|optimist\w*|joyful|playful|bubbly|enthusiastic",
    "calm": r"calm|chill|relaxed|serene|unbothered|wise|stoic|sleepy",
}


def plain_draft(seed: Seed, written: Draft) -> Draft:
    """Every part. They go with the topics and adjectives that are `written` already."""
    name, motto = seed.name, _short(seed.motto)
    about = _short(re.split(r"(?<=[.!?]) ", seed.about)[0])
    topics = written.topics or _keywords(f"{seed.about} {seed.motto}", name) or ("memes", "life")
    temperament = _temperament(seed.about, " ".join(written.adjectives), seed.caption)
    dialogue = [
        ("hello", f"Hello! {name} here."),
        ("who are you?", f"I'm {name}. {_sentence(about)}".strip()),
        ("what do you like to talk about?", _sentence(f"mostly {' and '.join(topics[:2])}")),
    ]
    if motto:
        dialogue.append(("any words to live by?", _sentence(motto)))
    return Draft(
        bio=(f"{name} is a {'meme come to life' if seed.sight else 'regular in this chat'}.",),
        style=("Write short, casual sentences.", "Answer first, then add a dry joke."),
        adjectives=(temperament, "brief", "good-humoured"),
        topics=topics,
        temperament=temperament,
        greeting=f"Hi, I'm {name}. {_sentence(motto)}".strip(),
        dialogue=tuple(dialogue),
        posts=(*filter(None, [_sentence(motto)]), f"Still thinking about {topics[0]}."),
    )


def _temperament(*texts: str) -> str:
    """From the first text that hints at one."""
    for text in texts:
        for temperament, signs in _SIGNS_OF.items():
            if re.search(rf"(?i)(?<!not )(?<!never )\b({signs})\b", text):
                return temperament
    return "steady"


def _keywords(text: str, name: str) -> tuple[str, ...]:
    """The longest words, which are the likeliest to be subjects."""
    found = dict.fromkeys(
        word
        for word in re.findall(r"[^\W\d_]{4,24}", text.lower())
        if words(word) and not (is_unspaced(word) or word in name.lower() or word.endswith("ly"))
    )
    return tuple(sorted(found, key=len, reverse=True)[:4])


def _short(text: str) -> str:
    cut = shorten(text, _LONGEST_QUOTE, placeholder="…")
    return text[:_LONGEST_QUOTE] if cut == "…" else cut


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("." if text[-1:].isalnum() else "")
