"""From what the owner wrote to a server's address, key and habits."""

import dataclasses
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias
from urllib.parse import urlsplit

from memekin.config.models import EmbedderSettings, ModelSettings, SingleModelSettings
from memekin.core.errors import MemekinError
from memekin.core.models import RESULTS_SHARE, Price
from memekin.core.text import is_loopback, is_web_address

HttpAnswer: TypeAlias = tuple[int, bytes, float | None]
"""The status, the body and the seconds of `Retry-After`."""

CONNECT_SECONDS = 10
KEEP_ALIVE_SECONDS = 5
HEADERS = {
    "Accept": "application/json",
    "Content-Type": "application/json",
    "User-Agent": "memekin",
}
MODEL_NAME = re.compile(r"\w[\w.:/@+-]{0,199}", re.ASCII)
_TUNABLE = {
    "timeout",
    "concurrency",
    "prompt_tokens",
    "reply_tokens",
    "temperature",
    "vision",
    "tools",
    "tiny",
}
TINY_BELOW_TOKENS = 2000
_OLLAMA_PORT = 11434
_OLLAMA_OPTIONS = {"temperature": 0.8, "top_p": 0.9, "reasoning_effort": "none"}
"""Its own usual sampling, for which its /v1 would put 1 and 1. It would also think first."""
_ALWAYS_CALLS = re.compile(r"(?i)(?:^|/)llama3\.[123]\b")
"""Ollama's templates for these models ask for a call whenever tools are sent."""
_CHECK_API_KEY = "Check `api_key` under `model` in memekin.yaml"


@dataclass(frozen=True, slots=True)
class Endpoint:
    """One model on one OpenAI-compatible server. The defaults suit a hosted one."""

    name: str
    """As the owner knows it."""
    model: str
    """As the server knows it."""
    base_url: str
    key: str | None = field(default=None, repr=False)
    timeout: float = 60
    concurrency: int = 32
    prompt_tokens: int = 8000
    reply_tokens: int = 1000
    temperature: float | None = None
    vision: bool = True
    tools: bool | None = None
    """Whether it calls tools natively. None until the server says."""
    tiny: bool | None = None
    """None leaves it to the size of its prompts."""
    price: Price = field(default_factory=Price)
    cap_field: str = "max_tokens"
    extra_body: Mapping[str, object] = field(default_factory=dict, repr=False)
    check_key: str = _CHECK_API_KEY
    check_name: str = "Check the model's `name`, and `base_url`, which usually ends in /v1"
    check_server: str = "Check `base_url`, and that the server is running"
    check_request: str = "Check the model's name, `prompt_tokens`, `reply_tokens` and `temperature`"
    check_rate: str = "If it goes on, lower `concurrency`"

    def tuned(self, settings: ModelSettings) -> "Endpoint":
        """With the owner's numbers in place of the defaults."""
        return dataclasses.replace(
            self,
            **settings.model_dump(include=_TUNABLE, exclude_none=True),
            price=Price(settings.price.input, settings.price.output) if settings.price else Price(),
            extra_body={**self.extra_body, **settings.options},
        )

    @property
    def longest_prompt(self) -> int:
        """Actions' results come on top of the budget."""
        return int(self.prompt_tokens * (1 + RESULTS_SHARE))

    @property
    def is_loopback(self) -> bool:
        return is_loopback(urlsplit(self.base_url).hostname)


def needs_no_proxy(url: str) -> bool:
    """A proxy would read all that is sent to a plain server on this machine, and not reach it."""
    return url.startswith("http:") and is_loopback(urlsplit(url).hostname)


def resolve_endpoint(settings: ModelSettings) -> Endpoint:
    """The endpoint of a model on an OpenAI-compatible server, but for a local one."""
    return _defaults(settings).tuned(settings)


def resolve_langchain(settings: ModelSettings) -> Endpoint:
    """Its `model` is `PROVIDER:NAME`, and its `base_url` is empty unless the owner gave one."""
    model = settings.name.partition(":")[2]
    provider, _, name = model.partition(":")
    if not (provider and name):
        raise MemekinError(
            f"The model {settings.name!r} lacks a part. Write langchain:PROVIDER:NAME."
        )
    url = settings.base_url and _checked_url(settings.base_url, "The model's `base_url`")
    return Endpoint(
        settings.name,
        model,
        url or "",
        settings.api_key.get_secret_value() if settings.api_key else None,
        reply_tokens=4000,
        tools=False if provider == "ollama" and _ALWAYS_CALLS.search(name) else None,
        check_key="Check `api_key`, or the variable that the provider's package reads",
        check_name="Check the model's name",
        check_server="Check the network, and `base_url` if it has one",
        check_request="Check the model's name, `options`, `reply_tokens` and `temperature`",
    ).tuned(settings)


def resolve_embedder(settings: EmbedderSettings) -> Endpoint:
    """The endpoint of any embedder but a local one. A reply waits on it, so its time is short."""
    if settings.base_url is None and settings.name.partition(":")[0] not in ("ollama", "openai"):
        raise MemekinError(
            f"The embedder {settings.name!r} names no known provider. Write local, "
            "local:OWNER/NAME, ollama:NAME or openai:NAME, or give the server's `base_url`."
        )
    endpoint = _defaults(settings)
    return dataclasses.replace(
        endpoint,
        timeout=settings.timeout or (30 if endpoint.is_loopback else 10),
        check_key=endpoint.check_key.replace("`model`", "`embedder`"),
        check_request="Check that the model under `embedder` is one that makes embeddings",
        check_rate="If it goes on, see the provider's rate limits",
    )


def resolve_audio(settings: SingleModelSettings, key: str, seconds: float) -> Endpoint:
    """The endpoint of the `transcriber` or of `speech`, whichever is the `key` of its settings."""
    endpoint = _defaults(settings)
    return dataclasses.replace(
        endpoint,
        base_url=re.sub(r"/audio/(?:speech|transcriptions)$", "", endpoint.base_url),
        timeout=settings.timeout or seconds,
        check_key=endpoint.check_key.replace("`model`", f"`{key}`"),
        check_request=f"Check the model under `{key}`" + ", and the voice" * (key == "speech"),
        check_rate="If it goes on, see the provider's rate limits",
    )


def _defaults(settings: ModelSettings | SingleModelSettings) -> Endpoint:
    name = settings.name.strip()
    key = _checked_key(
        settings.api_key.get_secret_value() if settings.api_key else None, "`api_key`"
    )
    if settings.base_url is not None:
        endpoint = Endpoint(
            name, name, _checked_url(settings.base_url, "The model's `base_url`"), key
        )
        return (
            _on_ollama(endpoint) if urlsplit(endpoint.base_url).port == _OLLAMA_PORT else endpoint
        )
    provider, _, model = (part.strip() for part in name.partition(":"))
    if provider not in _PROVIDERS:
        raise MemekinError(
            f"The model {name!r} names no known provider. Write local, local:REPO_OR_PATH, "
            "ollama:NAME, openai:NAME, openrouter:NAME or langchain:PROVIDER:NAME, or give the "
            "server's `base_url`. If a plugin provides it, see `memekin plugins list`."
        )
    if not model:
        raise MemekinError(f"The model {name!r} lacks a name. Write {provider}:NAME.")
    return _PROVIDERS[provider](model, key)


def _ollama(model: str, key: str | None) -> Endpoint:
    return _on_ollama(
        Endpoint(
            f"ollama:{model}",
            model,
            _ollama_url(os.environ.get("OLLAMA_HOST", "").strip()),
            key,
            check_name=f"Run `ollama pull {model}`",
            check_server="Start it with `ollama serve`, or set OLLAMA_HOST",
        )
    )


def _on_ollama(endpoint: Endpoint) -> Endpoint:
    return dataclasses.replace(
        endpoint,
        timeout=180,
        concurrency=2,
        prompt_tokens=3000,  # with actions' results, it fits Ollama's smallest context of 4,096
        tools=False if _ALWAYS_CALLS.search(endpoint.model) else None,
        extra_body=_OLLAMA_OPTIONS,
    )


def _openai(model: str, key: str | None) -> Endpoint:
    # Where OPENAI_BASE_URL is set, that is the server which OPENAI_API_KEY is meant for.
    url = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
    return Endpoint(
        f"openai:{model}",
        model,
        _checked_url(url, "OPENAI_BASE_URL"),
        key or _required_key("OPENAI_API_KEY", "https://platform.openai.com/api-keys"),
        reply_tokens=4000,  # Hidden reasoning counts against the cap.
        cap_field="max_completion_tokens",
        check_key=_CHECK_API_KEY if key else "Check OPENAI_API_KEY",
        check_name="Check the model's name",
        check_server="Check the network",
    )


def _openrouter(model: str, key: str | None) -> Endpoint:
    return Endpoint(
        f"openrouter:{model}",
        model,
        "https://openrouter.ai/api/v1",
        key or _required_key("OPENROUTER_API_KEY", "https://openrouter.ai/keys"),
        reply_tokens=2000,
        check_key=_CHECK_API_KEY if key else "Check OPENROUTER_API_KEY",
        check_name="Check the model's name, which has the form maker/model",
        check_server="Check the network",
    )


_PROVIDERS = {"ollama": _ollama, "openai": _openai, "openrouter": _openrouter}


def _ollama_url(host: str) -> str:
    """OLLAMA_HOST may leave out the scheme, the host or the port."""
    if "://" not in host:
        host = host.rstrip("/")
        if host.count(":") > 1 and not host.startswith("["):
            host = f"[{host}]"
        if ":" not in host.rpartition("]")[2]:
            host = f"{host}:{_OLLAMA_PORT}"
        host = f"http://{host}"
    # The same variable tells Ollama where to listen, so it often says "everywhere".
    for everywhere, here in (
        ("//:", "//127.0.0.1:"),
        ("//0.0.0.0", "//127.0.0.1"),
        ("[::]", "[::1]"),
    ):
        host = host.replace(everywhere, here)
    return _checked_url(host, "OLLAMA_HOST").removesuffix("/v1") + "/v1"


def _checked_url(url: str, source: str) -> str:
    """The errors do not quote the URL, because a wrong one may hold a key."""
    url = url.strip()
    if not is_web_address(url):
        raise MemekinError(f"{source} is not a web address. Write it as http://HOST:PORT/v1.")
    if "@" in urlsplit(url).netloc or "?" in url or "#" in url:
        raise MemekinError(
            f"{source} holds a password or a query, which would reach the log. "
            "Remove it; a key goes in `api_key`."
        )
    return url.rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings")


def _required_key(variable: str, page: str) -> str:
    if key := _checked_key(os.environ.get(variable), variable):
        return key
    raise MemekinError(f"{variable} is not set. Make a key at {page} and put it in .env.")


def _checked_key(key: str | None, source: str) -> str | None:
    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise MemekinError(f"{source} holds a character that no key has. Paste the key again.")
    return key or None
