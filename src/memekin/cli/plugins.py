"""`memekin plugins`."""

import typer

from memekin.cli.options import SettingsFile

app = typer.Typer(no_args_is_help=True, help="See the plugins, or start one.")


@app.command("list")
def list_(settings: SettingsFile = None) -> None:
    """Show each plugin, what it adds, and who lists its actions."""
    from memekin.cli.plugins_list import show

    raise typer.Exit(show(settings))


@app.command()
def new(name: str, settings: SettingsFile = None) -> None:
    """Write a small plugin that works, to start from."""
    from memekin.cli.plugins_new import new

    new(settings, name)
