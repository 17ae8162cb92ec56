"""Precision and recall of calls by name, by language, and of what a line without a name shows.

python -m benchmarks.calls [FILE] [--no-vector] [--misses]

Half of the lines with a name are calls, nearly all with no comma, and half only speak of the name.
The model that wrote the training phrases wrote and labelled them. Nothing was fitted to them, but
their totals were seen before the vector's weight was set. A language has 20 or 30 lines, so its own
figures are good to about 0.2.
"""

import argparse
import asyncio
from pathlib import Path

from memekin.core.clock import Clock
from memekin.memory.vectors import Vectorizer
from memekin.models import LocalEmbedder
from memekin.runtime.floor.conversations import is_a_closing
from memekin.runtime.floor.names import NameMatcher
from memekin.runtime.phrasing.questions import asks, is_to_the_room

DATA = Path(__file__).parent / "data" / "calls"
NAMES = {
    "ru": "волк",
    "uk": "вовк",
    "zh": "狼",
    "ja": "ドージ",
    "ko": "도지",
    "hi": "डोज",
    "ar": "دوج",
}
MATCHER = NameMatcher(dict.fromkeys(["doge", *NAMES.values()], "doge"))
JUDGES = {"closes": is_a_closing, "asks": asks, "room": is_to_the_room}


def read(path):
    """Each language's phrases, by kind."""
    languages = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            kinds = languages.setdefault(line.strip("[]"), {})
        elif line and not line.startswith("#"):
            kind, phrases = line.split(": ", 1)
            kinds.setdefault(kind, []).extend(phrases.split("|"))
    return languages


def lines_of(language, kinds):
    """Each line with a name, and whether it is a call. The name's script alternates."""
    for kind in ("call", "talk"):
        for number, line in enumerate(kinds[kind]):
            name = "doge" if number % 2 else NAMES.get(language, "doge")
            yield line.replace("~", name), kind == "call"


async def heard_by_meaning(lines):
    embedder = LocalEmbedder()
    vectors = Vectorizer(embedder, Clock(), is_local=True)
    await vectors.plain("loaded")
    heard = {line for line in lines if await MATCHER.addressed_by_meaning(line, vectors)}
    await embedder.close()
    return heard


def report(title, judged, *, misses):
    hits = sum(truth and heard for _, truth, heard in judged)
    true, heard = (sum(each[column] for each in judged) for column in (1, 2))
    precision, recall = hits / max(heard, 1), hits / true
    print(f"| {title} | {true} | {len(judged) - true} | {precision:.2f} | {recall:.2f} |")
    for line, truth, heard in judged if misses else ():
        if truth != heard:
            print("    missed:" if truth else "    wrongly heard:", line)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=DATA / "held-back.txt")
    parser.add_argument("--misses", action="store_true")
    parser.add_argument("--no-vector", action="store_true", help="as with another embedder")
    options = parser.parse_args()
    languages, everything = read(options.file), []
    print("| | Are | Are not | Precision | Recall |")
    named = {language: [*lines_of(language, kinds)] for language, kinds in languages.items()}
    texts = [line for lines in named.values() for line, _ in lines]
    if options.no_vector:
        heard = set(filter(MATCHER.addressed, texts))
    else:
        heard = asyncio.run(heard_by_meaning(texts))
    for language, lines in named.items():
        everything += (judged := [(line, truth, line in heard) for line, truth in lines])
        report(language, judged, misses=options.misses)
    report("All calls", everything, misses=False)
    lines = [
        (kind, line)
        for kinds in languages.values()
        for kind in (*JUDGES, "other")
        for line in kinds.get(kind, ())
    ]
    for title, judge in JUDGES.items() if lines else ():
        # A line to the room may or may not be a question.
        fair = [(kind, line) for kind, line in lines if (title, kind) != ("asks", "room")]
        report(title, [(ln, kind == title, judge(ln)) for kind, ln in fair], misses=options.misses)


if __name__ == "__main__":
    main()
