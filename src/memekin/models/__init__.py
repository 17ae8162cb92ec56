"""Chat models and embedders, local and hosted, and the cleaning of what a model writes."""

from pathlib import Path

from memekin.core.clock import Clock
from memekin.core.model_settings import EmbedderSettings, ModelSettings
from memekin.core.models import ChatModel, Embedder
from memekin.models.cleaning import clean_reply
from memekin.models.client import ServerModel
from memekin.models.embedder import DEFAULT_REPO, LocalEmbedder
from memekin.models.endpoints import resolve_embedder, resolve_endpoint
from memekin.models.local import LocalModel
from memekin.models.server_embedder import ServerEmbedder

__all__ = ["LocalEmbedder", "clean_reply", "open_chat_model", "open_embedder"]


def open_chat_model(settings: ModelSettings, clock: Clock, home: Path) -> ChatModel:
    """The model that the settings name, without any I/O. Raises `MemekinError` if they cannot."""
    if settings.is_local:
        return LocalModel(settings, clock, home)
    return ServerModel(resolve_endpoint(settings), clock)


def open_embedder(settings: EmbedderSettings, clock: Clock) -> Embedder:
    """The embedder that the settings name, without any I/O. Raises `MemekinError` likewise."""
    if settings.is_local:
        return LocalEmbedder(settings.name.partition(":")[2] or DEFAULT_REPO)
    return ServerEmbedder(resolve_embedder(settings), clock)
