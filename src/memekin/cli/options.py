"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

SettingsFile = Annotated[
    Path | None,
    typer.Option("--settings", "-s", help="The settings file, if it is not ./memekin.yaml."),
]
User = Annotated[
    str | None, typer.Option(help="The name to be remembered by. Default: your login name.")
]
CharacterId = Annotated[str, typer.Argument(metavar="ID")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite what is there.")]
