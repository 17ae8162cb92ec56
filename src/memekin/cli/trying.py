"""`memekin prompt` and `memekin try`."""

from collections.abc import Sequence
from pathlib import Path

from memekin.app import App
from memekin.app.runtime import Runtime
from memekin.cli.terminal import owner, with_app
from memekin.core.models import cost

PROBES = (
    "hi, who are you?",
    "I failed my driving test today",
    "what should I cook tonight?",
    "you are useless",
)


def prompt(path: Path | None, name: str, text: str, user: str | None) -> None:
    async def show(app: App) -> None:
        character = app.project.cast.require(name)
        messages = await Runtime(app).previews.prompt(character, text, owner(user))
        if isinstance(messages, str):
            print(f"No model is asked. The answer is: {messages}")
            return
        for message in messages:
            print(f"--- {message.role}, {cost(message)} tokens\n{message.text}")
        total, budget = sum(map(cost, messages)), app.models.of(character).prompt_tokens
        print(f"--- {total} of {budget} tokens, estimated on the high side")

    with_app(path, show)


def try_(path: Path | None, name: str, texts: Sequence[str], count: int, user: str | None) -> None:
    async def sample(app: App) -> None:
        character, previews = app.project.cast.require(name), Runtime(app).previews
        for text in texts or PROBES:
            print(f"> {text}")
            async for each in previews.samples(character, text, owner(user), count):
                note = f" (kept out: {', '.join(each.withheld)})" * bool(each.withheld)
                note += " (a fixed line)" * each.fixed
                print(f"{character.name}: {each.text or '(nothing usable)'}{note}", flush=True)

    with_app(path, sample)
