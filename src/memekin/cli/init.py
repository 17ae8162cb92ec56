"""`memekin init`."""

import json
import shutil
from importlib.resources import files
from pathlib import Path
from string import Template

import dotenv

from memekin.characters import bundled_folder
from memekin.cli.interview import Answers, interview
from memekin.cli.owner import at_a_terminal
from memekin.core.errors import MemekinError
from memekin.core.textfile import read_text

ENV_BYTES = 2**20
ENV = """\
# Secrets. Keep this file to yourself. Each token here puts the whole cast on that platform.
DISCORD_TOKEN=
TELEGRAM_TOKEN=

# These four put one character on X, which bills each call.
X_API_KEY=
X_API_SECRET=
X_ACCESS_TOKEN=
X_ACCESS_TOKEN_SECRET=
"""


def init(folder: Path, base_url: str | None) -> None:
    for name in ("memekin.yaml", "memekin.yml"):
        if (folder / name).exists():
            raise MemekinError(
                f"{folder / name} exists already, so nothing was written. "
                "Edit it and run `memekin doctor`, or name another folder."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _write(folder, interview(folder, base_url) if at_a_terminal() else Answers())
    except OSError as error:
        raise MemekinError(
            f"{error.filename or folder} cannot be written: {error.strerror}. Name another folder."
        ) from error
    there = "" if folder.resolve() == Path.cwd().resolve() else f" in {folder}"
    print(f"\nWrote memekin.yaml, .env and characters/{there}.")
    print(f"Next{there}: `memekin doctor` tests the set-up, and `memekin run` starts the cast.")


def _write(folder: Path, answers: Answers) -> None:
    """Files that are there already keep all that they hold."""
    if not (folder / "characters").exists():
        shutil.copytree(bundled_folder(), folder / "characters", copy_function=shutil.copyfile)
    env = folder / ".env"
    if not env.exists():
        env.touch(mode=0o600)
        env.write_text(ENV, encoding="utf-8")
    elif answers.secrets:
        env.write_text(read_text(env, ENV_BYTES), encoding="utf-8")
    for name, secret in answers.secrets.items():
        dotenv.set_key(env, name, secret)
    ignored = folder / ".gitignore"
    if not ignored.exists() or b".env" not in ignored.read_bytes().split():
        with ignored.open("a", encoding="utf-8") as file:
            file.write("\n.env\n" if file.tell() else ".env\n")
    template = Template(files(__package__).joinpath("memekin.yaml.in").read_text("utf-8"))
    settings = template.safe_substitute(
        model=json.dumps(answers.model),
        accounts=f"accounts:\n  - {json.dumps(answers.account)}\n" if answers.account else "",
    )
    (folder / "memekin.yaml").write_text(settings, encoding="utf-8")
