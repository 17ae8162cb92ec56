"""All the chat models that the settings and the characters name."""

from collections.abc import Collection, Mapping
from pathlib import Path

from memekin.core.alerts import Alert
from memekin.core.clock import Clock
from memekin.core.errors import Invalid
from memekin.core.models import ChatModel, Provider
from memekin.core.settings import Settings
from memekin.models import open_chat_model
from memekin.models.naming import settings_named


def problem_with(
    name: str, settings: Settings, providers: Collection[str]
) -> tuple[str, str] | None:
    """Why a character's `model` cannot be used, and the remedy; None if it can."""
    try:
        settings_named(name, settings, providers)
    except Invalid as error:
        return error.problem, error.remedy
    return None


class Models:
    """Building it does no I/O. Raises `MemekinError` for settings that cannot work."""

    def __init__(
        self,
        settings: Settings,
        clock: Clock,
        home: Path,
        providers: Mapping[str, Provider],
        alert: Alert,
    ) -> None:
        self._default = open_chat_model(settings.model, clock, home)

    def named(self, name: str) -> ChatModel:
        """Always the same object for one name. The empty name is the default model's."""
        return self._default

    @property
    def background(self) -> ChatModel:
        return self._default

    async def close(self) -> None:
        await self._default.close()
