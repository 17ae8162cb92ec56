"""How often English knowledge is found for a question in each of eight languages.

python -m benchmarks.knowledge [xquad-dev.json]

The file is a JSON list of articles, each with `paragraphs` and `questions`. A question has an
English `answer`, and `asked`, which maps a language's code to its wording. The data is XQuAD
(Artetxe et al. 2019, CC BY-SA 4.0).
"""

import argparse
import asyncio
import json
import os
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from memekin.app import open_app
from memekin.app.project import Project
from memekin.library import Memekin

TOP = 3


async def measure(articles):
    """A hit is a passage that holds the answer."""
    Path("faq").mkdir()
    for number, article in enumerate(articles):
        Path(f"faq/{number}.txt").write_text("\n\n".join(article["paragraphs"]), "utf-8")
    Path("memekin.yaml").write_text("knowledge: [./faq]\n")
    found = defaultdict(list)
    async with open_app(Project.load(None)) as app:
        await app.knowledge.refresh()
        memory = Memekin(app).memory
        for question in (each for article in articles for each in article["questions"]):
            for language, text in question["asked"].items():
                hits = await memory.recall("doge", text, room="hall", limit=TOP)
                found[language].append(any(question["answer"] in hit.text for hit in hits))
    shares = {language: mean(marks) for language, marks in found.items()}
    print(", ".join(f"{language} {share:.3f}" for language, share in shares.items()))
    print(f"All but English: {mean(s for language, s in shares.items() if language != 'en'):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    usual = Path(os.environ.get("MEMEKIN_TEST_DATA", "."), "xquad-dev.json")
    parser.add_argument("data", nargs="?", type=Path, default=usual)
    articles = json.loads(parser.parse_args().data.read_bytes())
    with tempfile.TemporaryDirectory() as home:
        os.environ["MEMEKIN_HOME"] = home
        os.chdir(home)
        asyncio.run(measure(articles))


if __name__ == "__main__":
    main()
