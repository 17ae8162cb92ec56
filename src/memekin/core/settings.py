"""What `memekin.yaml` can say. Every key is optional."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, SecretStr


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class ModelSettings(Section):
    """A chat model. In the file, a bare string stands for `name`."""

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

    @property
    def is_local(self) -> bool:
        return self.base_url is None and self.name.partition(":")[0] == "local"


class Limits(Section):
    replies_per_minute: int = Field(10, ge=1)
    """Per person."""
    tokens_per_day: int = Field(1_000_000, ge=1)
    """For the whole cast, per UTC day."""
    person_share: float = Field(0.05, gt=0, le=1)
    """The part of the day's tokens that one person may use."""


class IdLists(Section):
    """Ids as the platform shows them."""

    servers: tuple[str, ...] = ()
    chats: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    dms: bool = False


class AccountSettings(Section):
    platform: Literal["discord", "telegram"]
    token: SecretStr
    characters: tuple[str, ...] = ()
    """All of them if empty. The first is the account's own voice."""
    base_url: str | None = None
    pacing: bool = True
    allow: IdLists = IdLists()
    deny: IdLists = IdLists()
    member_roles: tuple[str, ...] = ()
    """Discord roles, by name or id, that mean "every member" in servers that verify newcomers."""


class Settings(Section):
    characters: Path | None = None
    """The bundled cast if None."""
    database: SecretStr | None = None
    """A MongoDB URL. The embedded SQLite file if None."""
    model: ModelSettings = ModelSettings()
    api: Literal[False] = False
    burst_wait: float = Field(1.0, ge=0, le=30)
    """Seconds to wait for the rest of someone's thought."""
    limits: Limits = Limits()
    accounts: tuple[AccountSettings, ...] = ()
