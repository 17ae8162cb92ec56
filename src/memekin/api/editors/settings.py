"""The one way in which a route changes the settings."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from memekin.api.errors import MOST_FAULTS_NAMED, ApiError
from memekin.app.configuring import (
    Changes,
    NeedsManualEdit,
    drop_secrets,
    may_set,
    with_changes,
    written_settings,
)
from memekin.app.live_settings import LiveSettings
from memekin.config.loading import load_settings
from memekin.config.settings import Settings
from memekin.core.alerts import DiagnosticFinding
from memekin.core.errors import FileFaults


@dataclass(frozen=True, slots=True)
class SetupResult:
    findings: list[DiagnosticFinding]
    saved: bool


class SettingsEditor:
    def __init__(self, live: LiveSettings, restart: Callable[[], None] | None) -> None:
        self.restart = restart
        """Has whoever runs the cast start it over with the settings as they then are."""
        self.path = live.path
        """The settings' file, which need not exist yet."""
        self._live = live
        self._lock = asyncio.Lock()

    @property
    def settings(self) -> Settings:
        """As they were last saved, whether or not all of that is in use."""
        return self._live.saved

    async def may_set(self, variable: str) -> bool:
        with self._plain_errors():
            return await asyncio.to_thread(may_set, self.path, variable)

    async def written(self) -> dict[str, Any]:
        """See `written_settings`."""
        with self._plain_errors():
            return await asyncio.to_thread(written_settings, self.path)

    async def preview(self, changes: Changes, secrets: Mapping[str, str] | None = None) -> Settings:
        """The settings as `change` would leave them. Nothing is saved."""
        with self._plain_errors():
            async with self._lock:
                return await asyncio.to_thread(
                    lambda: with_changes(self.path, changes, secrets).settings()
                )

    async def change(
        self,
        changes: Changes | Callable[[dict[str, Any]], Changes],
        secrets: Mapping[str, str] | None = None,
    ) -> Settings:
        """Save these and nothing else, if the settings then load, and use them. Raises `ApiError`.

        A function is given `written()`, and no other change comes between.
        """

        def save() -> Settings:
            made = changes(written_settings(self.path)) if callable(changes) else changes
            return with_changes(self.path, made, secrets).save()

        with self._plain_errors():
            async with self._lock:
                settings = await asyncio.to_thread(save)
                await self._live.take_up()
        return settings

    async def drop_secrets(self, values: Collection[str]) -> None:
        """See `drop_secrets`."""
        with self._plain_errors():
            async with self._lock:
                await asyncio.to_thread(drop_secrets, self.path, values)

    async def require_sound(self) -> None:
        """A restart with faults in the settings would end the process."""
        with self._plain_errors():
            await asyncio.to_thread(lambda: self.path.exists() and load_settings(self.path))

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except NeedsManualEdit as error:
            raise ApiError(409, "conflict", str(error)) from None
        except FileFaults as error:
            faults = [
                replace(it, file=Path(".env" if it.file.name == ".env" else self.path.name))
                for it in error.faults
            ]
            on_page = " ".join(f"Not saved: {it.problem}." for it in faults[:MOST_FAULTS_NAMED])
            raise ApiError(409, "invalid_file", str(FileFaults(faults)), on_page=on_page) from None
        except OSError as error:
            cause = (error.strerror or "unknown cause").lower()
            message = f"The settings cannot be written ({cause}). Change them on the server."
            raise ApiError(409, "not_writable", message) from None
