"""The models in `memekin.yaml`: who serves each, and where a local one is."""

import os
from pathlib import Path
from typing import Any

from memekin.core.form import did_you_mean, listed
from memekin.core.settings import is_repo
from memekin.core.validation import Binder, located

_NAME_FORMS = {
    "model": ("local", "local:REPO_OR_PATH", "ollama:NAME", "openai:NAME", "openrouter:NAME"),
    "embedder": ("local", "local:OWNER/NAME", "ollama:NAME", "openai:NAME"),
}


def settle_models(binder: Binder, data: dict[str, Any], folder: Path) -> None:
    _settle_model(binder, data.get("model", {}), folder)
    _settle_embedder(binder, data.get("embedder", {}))


def _settle_model(binder: Binder, model: dict[str, Any], folder: Path) -> None:
    if (name := _settle_provider(binder, "model", model)) and _is_path(name, folder):
        model["name"] = f"local:{located(binder, ('model', 'name'), name, folder)}"


def _settle_embedder(binder: Binder, embedder: dict[str, Any]) -> None:
    if (name := _settle_provider(binder, "embedder", embedder)) and not is_repo(name):
        remedy = "Write it as `local:OWNER/NAME`"
        binder.fault(("embedder", "name"), "does not name a Hugging Face repository", remedy)
    if "base_url" not in embedder and (embedder.get("name") or "local").startswith("local"):
        for key in embedder.keys() & {"api_key", "timeout"}:
            remedy = "Remove it, or add a `base_url`"
            binder.fault(("embedder", key), "does nothing for a local embedder", remedy)
    elif "name" not in embedder:
        remedy = "Add `name`, as the server knows the model"
        binder.fault(("embedder",), "does not say which model", remedy)


def _settle_provider(binder: Binder, key: str, section: dict[str, Any]) -> str | None:
    """Without `base_url`, the name has to say who serves the model. Gives what follows `local:`."""
    if "base_url" in section or not section.get("name"):
        return None
    place, forms = (key, "name"), _NAME_FORMS[key]
    providers = [form.partition(":")[0] for form in forms]
    provider, colon, name = (part.strip() for part in section["name"].partition(":"))
    provider = provider.lower()
    if provider not in providers:
        hint = did_you_mean(provider, providers, cutoff=0.8)
        problem = f"does not start with a provider of {key}s{hint}"
        binder.fault(place, problem, f"Write one of {listed(forms)}, or add a `base_url`")
    elif not name and (colon or provider != "local"):
        binder.fault(place, "does not say which model", f"Write it as `{provider}:NAME`")
    section["name"] = f"{provider}{colon}{name}"
    return name if provider == "local" else None


def _is_path(name: str, folder: Path) -> bool:
    """Whether what follows `local:` is on this machine, rather than a repository."""
    return name.startswith((".", "~")) or os.path.lexists(folder / name)
