"""Chat models and embedders, local and hosted, and the cleaning of what a model writes."""

from pathlib import Path

from memekin.core.clock import Clock
from memekin.core.models import ChatModel
from memekin.core.settings import ModelSettings
from memekin.models.cleaning import clean_reply
from memekin.models.client import ServerModel
from memekin.models.embedder import LocalEmbedder
from memekin.models.endpoints import resolve_endpoint
from memekin.models.local import LocalModel

__all__ = ["LocalEmbedder", "clean_reply", "open_chat_model"]


def open_chat_model(settings: ModelSettings, clock: Clock, home: Path) -> ChatModel:
    """The model that the settings name, without any I/O. Raises `MemekinError` if they cannot."""
    if settings.is_local:
        return LocalModel(settings, clock, home)
    return ServerModel(resolve_endpoint(settings), clock)
