"""The arguments of `memekin keys`, `memory`, `plugins` and `posts`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from memekin.cli.options import CharacterId, SettingsFile

memory_app = typer.Typer(
    no_args_is_help=True, help="Look into, add to and erase what the characters remember."
)
Room = Annotated[str | None, typer.Option(help="Choose a room by its id or your name for it.")]
Person = Annotated[str | None, typer.Option(help="Choose a person by their id or terminal name.")]
Character = Annotated[
    str | None, typer.Option(help="Search this character's memory instead of the first's.")
]
plugins_app = typer.Typer(no_args_is_help=True, help="See the plugins, or start one.")
posts_app = typer.Typer(no_args_is_help=True, help="Look at, approve and send scheduled posts.")
Schedules = Annotated[str, typer.Argument(metavar="ID", help="A character, or a schedule's id.")]
Draft = Annotated[str, typer.Argument(metavar="DRAFT", help="Its id, from `memekin posts list`.")]
keys_app = typer.Typer(
    no_args_is_help=True, help="Make and end API keys, even while the cast runs."
)
Which = Annotated[str, typer.Argument(metavar="KEY", help="Its name or its id.")]


@memory_app.command("search")
def memory_search(
    query: Annotated[str, typer.Argument(help="The words to look for.")],
    room: Room = None,
    character: Character = None,
    asker: Annotated[str | None, typer.Option(help="Recall as if this person asked.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="Show this many.")] = 10,
    settings: SettingsFile = None,
) -> None:
    """Find the turns that hold all of these words.

    With --room, it shows what a character would recall in that room instead.
    """
    from memekin.cli import memory as tools

    tools.run(settings, lambda app: tools.search(app, query, room, character, asker, limit))


@memory_app.command("show")
def memory_show(room: Room = None, person: Person = None, settings: SettingsFile = None) -> None:
    """List the rooms and people, or show one of them."""
    from memekin.cli import memory as tools

    tools.run(settings, lambda app: tools.show(app, room, person))


@memory_app.command("forget")
def memory_forget(
    room: Room = None,
    person: Person = None,
    text: Annotated[str | None, typer.Option(help="Erase only turns with all these words.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Erase a person, a room or some words for good.

    It erases what matches all the options that you give, with the facts, summaries and replies that
    came of it. --person alone does that person's `/forget all`.
    """
    if room is None and person is None and text is None:
        raise typer.BadParameter("Say what to forget, with --person, --room or --text.")
    if not yes:
        typer.confirm("This cannot be undone. Go on?", abort=True, err=True)
    from memekin.cli import memory as tools

    tools.run(settings, lambda app: tools.forget(app, room, person, text))


@memory_app.command("inherit")
def memory_inherit(character: CharacterId, settings: SettingsFile = None) -> None:
    """Give a character the memory of its id's previous holder."""
    from memekin.cli import memory as tools

    tools.run(settings, lambda app: tools.inherit(app, character))


@memory_app.command("afresh")
def memory_afresh(character: CharacterId, settings: SettingsFile = None) -> None:
    """Set a character's memory aside, so that it starts afresh."""
    from memekin.cli import memory as tools

    tools.run(settings, lambda app: tools.afresh(app, character))


@memory_app.command("import")
def memory_import(
    file: Annotated[Path, typer.Argument(help="The export's file or folder.")],
    room: Annotated[
        str | None, typer.Option(help="Import into this room instead of the original.")
    ] = None,
    character: Annotated[str | None, typer.Option(help="Let only this character hear it.")] = None,
    chat: Annotated[str | None, typer.Option(help="Pick one chat by its name or id.")] = None,
    dates: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        typer.Option(case_sensitive=False, help="Read WhatsApp's dates as `dmy`, `mdy` or `ymd`."),
    ] = None,
    even_erased: Annotated[
        bool, typer.Option("--even-erased", help="Also bring back erased lines.")
    ] = False,
    settings: SettingsFile = None,
) -> None:
    """Add a Telegram, Discord, WhatsApp or SillyTavern export to memory.

    It also takes the JSON lines that `memekin memory export` prints. Opt-outs and `/forget all`
    hold for imported lines, even with --even-erased.
    """
    from memekin.cli import memory as tools

    tools.import_(settings, file, room, character, chat, dates, even_erased=even_erased)


@memory_app.command("export")
def memory_export(room: Room = None, person: Person = None, settings: SettingsFile = None) -> None:
    """Print turns as JSON lines, or all of one person's data.

    The output is not encrypted. `memekin memory import` reads the JSON lines, and --person gives
    what that person's `/export` would.
    """
    from memekin.cli import memory as tools

    tools.run(settings, lambda app: tools.export(app, room, person))


@plugins_app.command("list")
def plugins_list(settings: SettingsFile = None) -> None:
    """Show each plugin and what it adds."""
    from memekin.cli.plugins import show

    raise typer.Exit(show(settings))


@plugins_app.command("new")
def plugins_new(
    name: Annotated[str, typer.Argument(help="The plugin's name.")], settings: SettingsFile = None
) -> None:
    """Write a small working plugin to start from."""
    from memekin.cli.plugins import new

    new(settings, name)


@posts_app.command("next")
def posts_next(
    name: Schedules,
    count: Annotated[int, typer.Option(min=1, max=10_000, help="Show this many.")] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Show when a character's file will have it post next.

    It needs no token, model or database, so it leaves out the schedules that were made in chat or
    in the console. With --json, `at` is when the post is due, and `slot` is that time without its
    jitter.
    """
    from memekin.cli.posts_next import show_next

    show_next(settings, name, count, as_json)


@posts_app.command("preview")
def posts_preview(
    name: Schedules,
    count: Annotated[int, typer.Option(min=1, max=20, help="Write this many.")] = 3,
    settings: SettingsFile = None,
) -> None:
    """Write sample posts, without sending them.

    Their tokens count against your caps.
    """
    from memekin.cli import posts as tools

    tools.run(settings, lambda commands: commands.preview(name, count))


@posts_app.command("list")
def posts_list(
    character: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Only this character.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=1000, help="Show this many past posts.")] = 20,
    settings: SettingsFile = None,
) -> None:
    """Show the schedules, drafts and latest posts."""
    from memekin.cli import posts as tools

    tools.run(settings, lambda commands: commands.show(character, count), offline=True)


@posts_app.command("approve")
def posts_approve(draft: Draft, settings: SettingsFile = None) -> None:
    """Send a draft.

    If the cast is running, this waits up to a minute for it to send the post. It exits with 1 if
    the post does not go out.
    """
    from memekin.cli import posts as tools

    tools.run(settings, lambda commands: commands.approve(draft))


@posts_app.command("reject")
def posts_reject(draft: Draft, settings: SettingsFile = None) -> None:
    """Drop a draft."""
    from memekin.cli import posts as tools

    tools.run(settings, lambda commands: commands.reject(draft), offline=True)


@posts_app.command("now")
def posts_now(name: Schedules, settings: SettingsFile = None) -> None:
    """Make an extra post at once.

    The schedule's mode holds, and its quiet hours do not. For a character with several schedules,
    give a schedule's id.
    """
    from memekin.cli import posts as tools

    tools.run(settings, lambda commands: commands.now(name))


@posts_app.command("resume")
def posts_resume(name: Schedules, settings: SettingsFile = None) -> None:
    """Resume a paused schedule."""
    from memekin.cli import posts as tools

    tools.run(settings, lambda commands: commands.resume(name), offline=True)


class ScopeName(StrEnum):
    CHAT = "chat"
    READ = "read"
    ADMIN = "admin"


@keys_app.command("create")
def keys_create(
    name: Annotated[str, typer.Argument(help="A name to know the key by.")],
    scope: Annotated[
        list[ScopeName], typer.Option(help="Grant `chat`, `read` or `admin`. Repeat it for more.")
    ],
    character: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Limit the key to this character.")
    ] = None,
    personal: Annotated[bool, typer.Option("--personal", help="Make it one person's key.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Print a new API key, which is shown only once.

    A `chat` key may talk to the characters. A `read` key may see moods, posts, traces and counts,
    without members' words or names. An `admin` key may do everything.
    """
    from memekin.cli import keys as tools

    tools.run(
        settings, lambda manager: tools.create(manager, name, scope, character or [], personal)
    )


@keys_app.command("list")
def keys_list(settings: SettingsFile = None) -> None:
    """List the API keys, without their secrets."""
    from memekin.cli import keys as tools

    tools.run(settings, tools.list_)


@keys_app.command("personal")
def keys_personal(
    key: Which,
    off: Annotated[bool, typer.Option("--off", help="Take the declaration back.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Declare that a key belongs to one person.

    The characters then remember the key's requests that name no `user`.
    """
    from memekin.cli import keys as tools

    tools.run(settings, lambda manager: tools.set_personal(manager, key, not off))


@keys_app.command("revoke")
def keys_revoke(key: Which, settings: SettingsFile = None) -> None:
    """End a key at once.

    Its logins and sockets end too. What its users said is kept.
    """
    from memekin.cli import keys as tools

    tools.run(settings, lambda manager: tools.revoke(manager, key))


@keys_app.command("renew")
def keys_renew(key: Which, settings: SettingsFile = None) -> None:
    """Replace a key's secret, and keep its users.

    The old secret stops working. A revoked key works again with the new one.
    """
    from memekin.cli import keys as tools

    tools.run(settings, lambda manager: tools.renew(manager, key))
