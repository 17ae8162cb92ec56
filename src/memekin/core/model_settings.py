"""The settings of chat models and embedders."""

from typing import ClassVar

from pydantic import Field, SecretStr, field_validator

from memekin.core.section import Section, fits_a_header, web_address


class ModelSettings(Section):
    """A chat model. In the file, a bare string stands for `name`."""

    shorthand_for: ClassVar[str] = "name"

    name: str = "local"
    """With `base_url`, the server's own name for it. Otherwise `local`, `local:REPO_OR_PATH`,
    `ollama:NAME`, `openai:NAME` or `openrouter:NAME`."""
    base_url: str | None = None
    api_key: SecretStr | None = None
    timeout: float | None = Field(None, gt=0)
    """Seconds for one call. This and the keys below default to what suits the provider."""
    concurrency: int | None = Field(None, ge=1)
    prompt_tokens: int | None = Field(None, ge=500)
    reply_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    vision: bool | None = None
    """Whether it is sent pictures. By default they are tried on any model but a local one."""

    _check_base_url = field_validator("base_url")(web_address)
    _check_api_key = field_validator("api_key")(fits_a_header)

    @property
    def is_local(self) -> bool:
        return self.base_url is None and self.name.partition(":")[0] == "local"


class EmbedderSettings(Section):
    """What turns text into vectors for recall. In the file, a bare string stands for `name`."""

    shorthand_for: ClassVar[str] = "name"

    name: str = "local"
    """With `base_url`, the server's own name for it. Otherwise `local`, `local:REPO`,
    `ollama:NAME` or `openai:NAME`."""
    base_url: str | None = None
    api_key: SecretStr | None = None
    timeout: float | None = Field(None, gt=0)
    """Seconds for one call to a server."""

    _check_base_url = field_validator("base_url")(web_address)
    _check_api_key = field_validator("api_key")(fits_a_header)

    @property
    def is_local(self) -> bool:
        return self.base_url is None and self.name.partition(":")[0] == "local"
