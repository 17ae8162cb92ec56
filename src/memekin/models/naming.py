"""The model that a character's file names. Such files are shared, so a name can do little."""

import re
from collections.abc import Collection

from memekin.core.errors import Invalid
from memekin.core.form import did_you_mean
from memekin.core.model_settings import ModelSettings
from memekin.core.settings import Settings

_HOSTS = ("ollama", "openai", "openrouter", "langchain")
_PLAIN = re.compile(r"(?!.*(?://|\.\.|:[/.]))(?!(?:.*:)?sk-)\w[\w.:/@+-]{0,199}", re.ASCII)
_DEFINE_IT = "Define it under `models` in memekin.yaml, and give its key here"


def settings_named(name: str, settings: Settings, providers: Collection[str]) -> ModelSettings:
    """The empty name is the default model's. Raises `Invalid`."""
    if not name:
        return settings.model
    if name in settings.models:
        return settings.models[name]
    provider = name.partition(":")[0]
    if not _PLAIN.fullmatch(name) or (provider == "local" and name != "local"):
        raise Invalid("may not be a path, a repository, an address or a key", _DEFINE_IT)
    if provider not in ("local", *_HOSTS, *providers):
        hint = did_you_mean(provider, [*settings.models, "local", *_HOSTS, *providers])
        raise Invalid(f"is no key of `models`, and starts with no provider{hint}", _DEFINE_IT)
    return ModelSettings(name=name)
