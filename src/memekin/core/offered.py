"""The names that plugins add to those that the settings may use."""

from collections.abc import Collection
from dataclasses import dataclass

NAME = r"[a-z][a-z0-9_-]{0,31}"
PLATFORMS = ("discord", "telegram", "x")
PROVIDERS = ("local", "ollama", "openai", "openrouter", "langchain")


@dataclass(frozen=True, slots=True)
class Offered:
    platforms: Collection[str] = ()
    providers: Collection[str] = ()
