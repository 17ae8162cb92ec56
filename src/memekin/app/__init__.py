"""The one place where the parts are built and wired together."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memekin.app.home import database_url, make_home, sole_runner
    from memekin.app.opening import open_app
    from memekin.app.parts import App
    from memekin.app.platforms import open_platform
    from memekin.app.project import Project

__all__ = [
    "App",
    "Project",
    "database_url",
    "make_home",
    "open_app",
    "open_platform",
    "sole_runner",
]

_HOMES = {
    "App": "parts",
    "Project": "project",
    "database_url": "home",
    "make_home": "home",
    "open_app": "opening",
    "open_platform": "platforms",
    "sole_runner": "home",
}


def __getattr__(name: str) -> object:
    """Exports load at first use, so that checking the owner's files does not load the runtime."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
