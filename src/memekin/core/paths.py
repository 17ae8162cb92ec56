"""Where Memekin keeps things."""

import os
from pathlib import Path

import platformdirs

BACKUPS_FOLDER = Path("backups")
"""In the home folder."""


def home_folder() -> Path:
    """The owner's state: the key, and the database if it is the embedded one."""
    if chosen := os.environ.get("MEMEKIN_HOME"):
        return Path(chosen).expanduser()
    return platformdirs.user_data_path("memekin", appauthor=False)


def cache_folder() -> Path:
    """What can be downloaded again."""
    return platformdirs.user_cache_path("memekin", appauthor=False)
