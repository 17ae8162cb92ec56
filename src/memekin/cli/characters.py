"""The commands that make, move and try characters."""

from pathlib import Path
from typing import Annotated

import typer

from memekin.cli.options import CharacterId, Force, SettingsFile, User

app = typer.Typer()

Out = Annotated[
    Path | None, typer.Option(help="The folder to write to. Default: the characters' folder.")
]
About = Annotated[str, typer.Option(help="Your own words on who it is.")]


@app.command()
def awaken(
    image: Path,
    name: Annotated[str | None, typer.Option(help="Default: from the picture.")] = None,
    about: About = "",
    out: Out = None,
    force: Force = False,
    settings: SettingsFile = None,
) -> None:
    """Write a character from a meme."""
    from memekin.cli.awaken import awaken

    awaken(settings, image, name, about, out, force)


@app.command()
def new(
    name: str,
    about: About = "",
    out: Out = None,
    force: Force = False,
    settings: SettingsFile = None,
) -> None:
    """Write a character from a few words."""
    from memekin.cli.awaken import awaken

    awaken(settings, None, name, about, out, force)


@app.command("import")
def import_(
    file: Path, out: Out = None, force: Force = False, settings: SettingsFile = None
) -> None:
    """Write a character from another tool's file."""
    from memekin.cli.exchange import import_

    import_(settings, file, out, force)


@app.command()
def export(
    character: CharacterId,
    format_: Annotated[
        str | None,
        typer.Option("--format", help="eliza or card. Default: as --out ends, else both."),
    ] = None,
    out: Annotated[Path, typer.Option(help="A folder, or a .json or .png file.")] = Path(),
    force: Force = False,
    settings: SettingsFile = None,
) -> None:
    """Write a character as Eliza JSON and as a V3 PNG card."""
    from memekin.cli.exchange import export

    export(settings, character, format_, out, force)


@app.command()
def prompt(
    character: CharacterId, message: str, user: User = None, settings: SettingsFile = None
) -> None:
    """Show the exact prompt for a DM, with its token counts."""
    from memekin.cli.voice import prompt

    prompt(settings, character, message, user)


@app.command("try")
def try_(
    character: CharacterId,
    messages: Annotated[list[str] | None, typer.Argument(metavar="MESSAGE")] = None,
    count: Annotated[int, typer.Option(min=1, max=20, help="Replies to each message.")] = 1,
    user: User = None,
    settings: SettingsFile = None,
) -> None:
    """Sample a character's replies. Nothing is stored."""
    from memekin.cli.voice import try_

    try_(settings, character, messages or [], count, user)


@app.command()
def rehearse(
    hours: Annotated[int, typer.Option(min=1, max=168, help="How long a time to play.")] = 24,
    mode: Annotated[str, typer.Option(help="The room's: mention, listen or open.")] = "open",
    seed: Annotated[int, typer.Option(help="Another number plays another day.")] = 0,
    settings: SettingsFile = None,
) -> None:
    """Play a day of group chat and posts. Nothing is sent or kept."""
    from memekin.cli.rehearse import rehearse

    rehearse(settings, hours, mode, seed)


@app.command()
def pause(character: CharacterId, settings: SettingsFile = None) -> None:
    """Silence a character until it is woken. A running cast follows at once."""
    from memekin.cli.voice import set_paused

    set_paused(settings, character, paused=True)


@app.command()
def wake(character: CharacterId, settings: SettingsFile = None) -> None:
    """Let a paused character speak again."""
    from memekin.cli.voice import set_paused

    set_paused(settings, character, paused=False)
