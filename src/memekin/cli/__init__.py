"""The `memekin` command. Each command imports what it needs, so that `--help` is instant."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from memekin.cli.groups import keys_app, memory_app, plugins_app, posts_app
from memekin.cli.logs import exit_with, start_logging
from memekin.cli.options import CharacterId, Force, SettingsFile, User, WithLiveOption
from memekin.core.errors import MemekinError

ALLOCATIONS_OF_A_START = 300_000
"""Nearly all that a start makes is kept, so it is not searched for garbage."""
ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000
"""At Python's 700, all that turns under way hold is scanned again and again."""

Out = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Write here instead of the characters' folder."),
]
About = Annotated[
    str, typer.Option(metavar="TEXT", help="Describe the character in your own words.")
]

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.add_typer(keys_app, name="keys")
app.add_typer(memory_app, name="memory")
app.add_typer(plugins_app, name="plugins")
app.add_typer(posts_app, name="posts")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"memekin {version('memekin')}")
        raise typer.Exit


@app.callback()
def options(
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log more detail.")] = False,
    json_logs: Annotated[
        bool,
        typer.Option("--json-logs", envvar="MEMEKIN_JSON_LOGS", help="Log one JSON object a line."),
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Turn memes into characters that live on Discord, Telegram and X, and remember people."""
    start_logging(verbose=verbose, as_json=json_logs)


@app.command()
def run(
    settings: SettingsFile = None,
    user: User = None,
    role: Annotated[
        Literal["gateway", "worker"] | None,
        typer.Option(help="Be a cluster's `gateway` or `worker`."),
    ] = None,
) -> None:
    """Run the cast, its console and its API.

    If no bot is set up, it opens a room in this terminal. Ctrl-C lets the replies under way finish,
    and a second Ctrl-C stops at once. Outside a cluster, only one `memekin run` can use a home
    folder. The log never holds a token or a member's words, but it does hold the console's login
    link.
    """
    from memekin.cli.run import run

    run(settings, user, role)


@app.command()
def login(
    end_others: Annotated[
        bool, typer.Option("--end-others", help="First log out every browser.")
    ] = False,
    settings: SettingsFile = None,
) -> None:
    """Print a one-time link to the console.

    The cast must be running. The link works for an hour, and whoever opens it is an admin.
    """
    from memekin.cli.keys import login

    login(settings, end_others=end_others)


@app.command()
def chat(
    character: CharacterId,
    user: User = None,
    settings: SettingsFile = None,
) -> None:
    """Talk to one character in a DM.

    If you pipe lines in, each gets one line on stdout, which is empty if there was no reply.
    """
    from memekin.cli.chat import chat

    raise typer.Exit(chat(settings, character, user))


@app.command()
def mcp(user: User = None, settings: SettingsFile = None) -> None:
    """Serve chat and memory to an MCP client on stdio.

    It needs no key, and works with or without a running cast. You are the same person as in
    `memekin chat`.
    """
    from memekin.cli.mcp import mcp

    mcp(settings, user)


@app.command()
def check(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE", help="Check only these files.")
    ] = None,
    settings: SettingsFile = None,
) -> None:
    """Find the faults in your settings, characters and plugins.

    It prints each fault with its file, line and remedy, and then exits with 1. It also reads your
    knowledge, your translations, and characters in other tools' formats.
    """
    from memekin.cli.check import check

    raise typer.Exit(check(settings, files or []))


@app.command()
def locale(language: Annotated[str, typer.Argument(help="Its code, such as `it`.")]) -> None:
    """Print every fixed line, for you to translate or reword.

    Save the output as locales/LANGUAGE.po beside your settings.
    """
    from memekin.languages.files import template

    typer.echo(template(language).encode(), nl=False)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="The folder to write.")] = Path(),
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Use this server instead of the platform's.")
    ] = None,
) -> None:
    """Write a new project folder.

    On a terminal, it asks for a Discord or Telegram token and a model, and tests them.
    """
    from memekin.cli.init import init

    init(folder, base_url)


@app.command(cls=WithLiveOption)
def doctor(
    live: Annotated[
        str | None,
        typer.Option(
            metavar="ROOM",
            help="Instead, send test messages to this Discord or Telegram room, delete them, and "
            "print a report without secrets. Give its link, id or name.",
        ),
    ] = None,
    settings: SettingsFile = None,
) -> None:
    """Test your tokens, models and database, and suggest remedies.

    It exits with 1 if a test fails. It sends a few messages to each model, and makes one billed
    call for each account on X.
    """
    if live is not None:
        from memekin.cli.live_check import live_check

        raise typer.Exit(live_check(settings, live))
    from memekin.cli.doctor import doctor

    raise typer.Exit(doctor(settings))


@app.command()
def why(
    room: Annotated[str | None, typer.Option(metavar="ID", help="Show only this room.")] = None,
    count: Annotated[int, typer.Option(min=1, max=1000, help="Show this many.")] = 20,
    settings: SettingsFile = None,
) -> None:
    """Show the reasons for the latest replies and silences.

    Each comes with the id and name of its room and its person. Reasons are kept for a week.
    """
    from memekin.cli.why import why

    why(settings, room, count)


@app.command()
def spending(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Show what was spent, what is left, and the month's forecast."""
    from memekin.cli.spending import spending

    spending(settings, as_json=as_json)


@app.command()
def stats(
    since: Annotated[
        str, typer.Option(metavar="DAY", help="Start on this day. By default, 30 days are shown.")
    ] = "",
    until: Annotated[
        str, typer.Option(metavar="DAY", help="End on this day, such as 2030-01-31.")
    ] = "",
    by: Annotated[
        str, typer.Option(help="Group by character, platform, day, week or month.")
    ] = "character",
    character: Annotated[str, typer.Option(metavar="ID", help="Count only this character.")] = "",
    platform: Annotated[str, typer.Option(help="Count only this platform.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Count conversations, people, replies, costs and posts."""
    from memekin.cli.stats import StatsQuery, stats

    stats(
        settings, StatsQuery(since, until, by, character, platform), as_json=as_json, as_csv=as_csv
    )


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The file to write.")],
    force: Force = False,
    settings: SettingsFile = None,
) -> None:
    """Write all stored data to one encrypted file.

    The file does not contain your key, and cannot be opened without it.
    """
    from memekin.cli.backup import backup

    backup(settings, file, force)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="The backup to read.")],
    replace: Annotated[bool, typer.Option("--replace", help="Discard the present data.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Put a backup into your database.

    Stop the cast first. The whole file is checked before anything is written. What members erased
    after the backup stays erased, as long as the journal is beside the backup or in the backups
    folder.
    """
    from memekin.cli.backup import restore

    restore(settings, file, replace)


@app.command()
def rotate_key(settings: SettingsFile = None) -> None:
    """Replace your encryption key with a new one.

    Keep the old key as well, because earlier backups need it.
    """
    from memekin.cli.backup import rotate_key

    rotate_key(settings)


@app.command()
def awaken(
    image: Annotated[Path, typer.Argument(help="The meme's picture.")],
    name: Annotated[str | None, typer.Option(help="Name it yourself.")] = None,
    about: About = "",
    out: Out = None,
    force: Force = False,
    settings: SettingsFile = None,
) -> None:
    """Write a character from a meme's picture."""
    from memekin.cli.characters import awaken

    awaken(settings, image, name, about, out, force)


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="The character's name.")],
    about: About = "",
    out: Out = None,
    force: Force = False,
    settings: SettingsFile = None,
) -> None:
    """Write a character from a name and a few words."""
    from memekin.cli.characters import awaken

    awaken(settings, None, name, about, out, force)


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="A character card or an Eliza file.")],
    out: Out = None,
    force: Force = False,
    settings: SettingsFile = None,
) -> None:
    """Write a character from another tool's file."""
    from memekin.cli.characters import import_

    import_(settings, file, out, force)


@app.command()
def export(
    character: CharacterId,
    format_: Annotated[
        str | None,
        typer.Option("--format", help="Write only `eliza` or `card`."),
    ] = None,
    out: Annotated[
        Path, typer.Option(help="Write to this folder, .json file or .png file.")
    ] = Path(),
    force: Force = False,
    settings: SettingsFile = None,
) -> None:
    """Write a character as Eliza JSON and as a PNG card."""
    from memekin.cli.characters import export

    export(settings, character, format_, out, force)


@app.command()
def prompt(
    character: CharacterId,
    message: Annotated[str, typer.Argument(help="What you would say.")],
    user: User = None,
    settings: SettingsFile = None,
) -> None:
    """Show the exact prompt that a DM would produce.

    It uses your own memories and the character's present mood. The token counts are estimates that
    err on the high side. Nothing is stored.
    """
    from memekin.cli.trying import prompt

    prompt(settings, character, message, user)


@app.command("try")
def try_(
    character: CharacterId,
    messages: Annotated[
        list[str] | None, typer.Argument(metavar="MESSAGE", help="What you would say.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=20, help="Show this many for each message.")] = 1,
    user: User = None,
    settings: SettingsFile = None,
) -> None:
    """Show sample replies, without storing anything.

    The character answers as in your DM with it. With no message given, it answers four everyday
    ones.
    """
    from memekin.cli.trying import try_

    try_(settings, character, messages or [], count, user)


@app.command()
def rehearse(
    hours: Annotated[int, typer.Option(min=1, max=168, help="Play this many hours.")] = 24,
    mode: Annotated[
        str, typer.Option(help="Set the room's mode: mention, listen, open or full.")
    ] = "open",
    seed: Annotated[int, typer.Option(help="Another number plays another day.")] = 0,
    settings: SettingsFile = None,
) -> None:
    """Simulate a day of group chat, without sending anything.

    Five scripted members chat in English, and your cast answers on your real model, which a
    provider bills. Those calls do not count against your caps. Your database is not opened, so it
    can run beside `memekin run`. To see `initiative` at work, play 48 hours.
    """
    from memekin.cli.rehearse import rehearse

    rehearse(settings, hours, mode, seed)


@app.command("eval")
def eval_(
    character: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The character, if not the first.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Score a character's model on a set of test scenes.

    It first says what the run will cost, and then shows each miss and the score. Nothing is sent to
    a platform or kept. The scenes are in English, and test whether the model uses its prompt.
    """
    from memekin.cli.evaluate import evaluate

    evaluate(settings, character, yes=yes)


@app.command()
def pause(character: CharacterId, settings: SettingsFile = None) -> None:
    """Silence a character until you wake it.

    A running cast follows at once, and the pause lasts across restarts. What members say to the
    character meanwhile is remembered.
    """
    from memekin.cli.pausing import set_paused

    set_paused(settings, character, paused=True)


@app.command()
def wake(character: CharacterId, settings: SettingsFile = None) -> None:
    """Let a paused character speak again."""
    from memekin.cli.pausing import set_paused

    set_paused(settings, character, paused=False)


def _end_the_start(_phase: str, _info: dict[str, int]) -> None:
    gc.callbacks.remove(_end_the_start)
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)


def main() -> None:
    # Our matrices are small, and idle BLAS threads would spin on the cores that replies need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # httpx would import rich and pygments for a command line of its own, and can do without.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    gc.set_threshold(ALLOCATIONS_OF_A_START)
    gc.callbacks.append(_end_the_start)
    sys.setswitchinterval(0.0001)  # or the embedder's thread waits 5 ms, four times for a text
    encoding = "utf-8" if sys.platform == "win32" else None  # where a pipe's would have no emoji
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding=encoding, errors="replace")
    try:
        app(prog_name="memekin")
    except MemekinError as error:
        exit_with(error)
    finally:
        gc.freeze()  # or Python would search all that is loaded for garbage on its way out
