"""The running cast, as the routes see it."""

from pathlib import Path

from memekin.api.audit import Audit
from memekin.api.keys import Keys
from memekin.app import App
from memekin.core.messages import Person
from memekin.runtime.pipeline import Pipeline


class Gateway:
    """Building it does no I/O, and imports no web framework."""

    def __init__(
        self, app: App, pipeline: Pipeline, owner: Person, settings_file: Path | None = None
    ) -> None:
        self.app, self.pipeline, self.owner = app, pipeline, owner
        self.settings_file = settings_file
        self.cast = app.project.cast
        self.keys = Keys(app.store, app.clock)
        self.audit = Audit(app.store, app.clock)
