"""`memekin eval`."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

import typer

from memekin.app import Project, open_app
from memekin.cli.terminal import at_a_terminal, progress
from memekin.config.prices import price_of
from memekin.core.clock import FakeClock
from memekin.core.errors import MemekinError
from memekin.core.text import printable
from memekin.evaluation.play import expected_tokens, play, project_for
from memekin.evaluation.scenes import BEGINS, Scenes
from memekin.evaluation.scoring import PlayedLine, Scorecard

LONGEST_QUOTE = 300
NO_PRICE = "the cost is unknown, since the model has no known `price`"


def evaluate(path: Path | None, name: str | None, *, yes: bool) -> None:
    project, scenes = Project.load(path), Scenes.bundled()
    character = project.cast.require(name) if name else next(iter(project.cast.values()))
    project = project_for(project, character, scenes)
    model, clock = project.settings.model, FakeClock(BEGINS)
    price = price_of(model)

    async def estimate() -> tuple[int, int]:
        async with open_app(project, clock=clock, throwaway=True) as app:
            return expected_tokens(app, project.cast[character.id], scenes)

    read, written = asyncio.run(estimate())
    dollars = price.of(read, written) if price else None
    print(f"{character.name} will answer {len(scenes.spoken)} messages with {model.name}.")
    print(f"That takes about {round(read + written, -3):,} tokens, and {_costs(dollars)}.")
    print("Nothing is sent to a platform, or kept.", flush=True)
    if dollars != 0 and not yes and at_a_terminal() and not typer.confirm("Go on?"):
        return
    played: list[PlayedLine] = []

    async def run() -> None:
        async with open_app(project, clock=clock, throwaway=True) as app:
            await app.start_models()
            with progress("Playing the scenes", len(scenes.spoken)) as advance:
                async for each in play(app, clock, scenes):
                    played.append(each)
                    advance(1)

    try:
        asyncio.run(run())
    except (MemekinError, KeyboardInterrupt):
        _show_misses(played)
        print(f"\nIt stopped after {len(played)} of {len(scenes.spoken)} messages, with no score.")
        raise
    _show_misses(played)
    _show_score(Scorecard.of(played, is_priced=price is not None))


def _costs(dollars: float | None) -> str:
    if dollars is None:
        return NO_PRICE
    return f"costs about {_money(dollars)}" if dollars else "costs nothing"


def _money(dollars: float) -> str:
    """With two digits that are not zero, however small it is."""
    places = 1 - int(f"{dollars:e}".partition("e")[2])
    return f"${dollars:,.{max(places, 2)}f}"


def _show_misses(played: Sequence[PlayedLine]) -> None:
    for each in played:
        if each.fault:
            print(f"\nMissed ({each.line.topic}): {each.fault}")
            print(f"  {each.line.who}: {each.line.say}")
            words = " ".join(printable(each.reply).split())
            if words:
                print(f"  » {words[:LONGEST_QUOTE]}{'…' * (len(words) > LONGEST_QUOTE)}")


def _show_score(card: Scorecard) -> None:
    print()
    for each in card.topics:
        print(f"  {each.topic:<14} {each.right} of {each.asked}")
    verdict = "That is good enough." if card.good_enough else "Try a larger model."
    print(f"\n{card.right} of {card.asked} right ({card.right / card.asked:.0%}). {verdict}")
    if card.dollars:
        money = f"{_money(card.dollars / card.replies)}. The run cost {_money(card.dollars)}"
    else:
        money = NO_PRICE if card.dollars is None else "$0"
    print(f"A reply took {card.seconds:.1f} seconds and {card.tokens:,} tokens, and {money}.")
