"""The one place where the parts are built and wired together."""

from memekin.app.home import database_url, make_home, sole_runner
from memekin.app.parts import App, open_app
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
