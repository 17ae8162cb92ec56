"""`memekin posts`."""

from typing import Annotated

import typer

from memekin.cli.options import SettingsFile

app = typer.Typer(no_args_is_help=True, help="Look at, approve and send scheduled posts.")

Schedules = Annotated[str, typer.Argument(metavar="ID", help="A character, or a schedule's id.")]
Draft = Annotated[str, typer.Argument(metavar="DRAFT", help="Its id, from `memekin posts list`.")]


@app.command("next")
def next_(
    name: Schedules,
    count: Annotated[int, typer.Option(min=1, max=10_000, help="How many slots.")] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Show the coming slots of the schedules in a character's file."""
    from memekin.cli.posts_next import show_next

    show_next(settings, name, count, as_json)


@app.command()
def preview(
    name: Schedules,
    count: Annotated[int, typer.Option(min=1, max=20, help="How many posts.")] = 3,
    settings: SettingsFile = None,
) -> None:
    """Write sample posts. None is sent or kept."""
    from memekin.cli import posts_tools as tools

    tools.run(settings, lambda office: office.preview(name, count))


@app.command("list")
def list_(
    character: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this one.")] = None,
    count: Annotated[int, typer.Option(min=1, max=1000, help="How many past slots.")] = 20,
    settings: SettingsFile = None,
) -> None:
    """Show schedules, drafts, and what became of the last slots."""
    from memekin.cli import posts_tools as tools

    tools.run(settings, lambda office: office.show(character, count))


@app.command()
def approve(draft: Draft, settings: SettingsFile = None) -> None:
    """Send a draft."""
    from memekin.cli import posts_tools as tools

    tools.run(settings, lambda office: office.approve(draft))


@app.command()
def reject(draft: Draft, settings: SettingsFile = None) -> None:
    """Turn a draft down."""
    from memekin.cli import posts_tools as tools

    tools.run(settings, lambda office: office.reject(draft))


@app.command()
def now(name: Schedules, settings: SettingsFile = None) -> None:
    """Make an extra post at once, in its schedule's mode."""
    from memekin.cli import posts_tools as tools

    tools.run(settings, lambda office: office.now(name))


@app.command()
def resume(name: Schedules, settings: SettingsFile = None) -> None:
    """Go on with a schedule that was paused because its room had gone."""
    from memekin.cli import posts_tools as tools

    tools.run(settings, lambda office: office.resume(name))
