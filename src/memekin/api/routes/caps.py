"""The caps on spending, and what a month would cost."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from memekin.api.auth.access import WholeCastAdmin
from memekin.api.dependencies import Injected, Paging
from memekin.api.editors.settings import SettingsEditor
from memekin.api.errors import StrictBody, bad_request
from memekin.characters import Cast
from memekin.config.prices import prices_of
from memekin.config.sections import PAID_TOKENS_PER_DAY
from memekin.config.settings import Settings
from memekin.core.models import cost
from memekin.models.chat.registry import in_use
from memekin.runtime.prompt.persona import fitted_persona
from memekin.runtime.prompt.strategy import strategy_for
from memekin.runtime.records.traces import TRACES
from memekin.spending.estimate import Estimate, ModelPricing, ReplySize, estimate
from memekin.spending.models import MeteredModels
from memekin.store import Store

router = APIRouter(tags=["setup"])

LATEST_REPLIES = 100
Tokens = Annotated[int | None, Field(ge=1, le=10**12, strict=True)]
Dollars = Annotated[float | None, Field(gt=0, le=10**7, strict=True)]


class Caps(StrictBody):
    """Null is no cap, but for `tokens_per_day`."""

    dollars_per_day: Dollars = None
    dollars_per_month: Dollars = None
    tokens_per_day: Tokens = Field(
        None, description=f"With null, paid models have {PAID_TOKENS_PER_DAY:,}."
    )
    tokens_per_month: Tokens = None

    @classmethod
    def of(cls, settings: Settings) -> "Caps":
        return cls.model_construct(**settings.limits.model_dump(include={*cls.model_fields}))


@router.get("/v1/setup/caps")
async def get_caps(editor: Injected[SettingsEditor], _: WholeCastAdmin) -> Caps:
    """Gives the spending caps.

    They are for the whole cast, by the UTC day and month.
    """
    return Caps.of(editor.settings)


@router.patch("/v1/setup/caps")
async def set_caps(
    cast: Injected[Cast], editor: Injected[SettingsEditor], caller: WholeCastAdmin, body: Caps
) -> Caps:
    """Changes the caps that you give.

    A cap in dollars needs the price of every paid model.
    """
    given = body.model_dump(exclude_unset=True)
    words = (f"{key.replace('_', ' ')}: {value or 'unset'}" for key, value in given.items())
    await caller.audit("caps.set", ", ".join(words))
    if key := next((key for key in given if key.startswith("dollars") and given[key]), None):
        await _require_prices(editor.settings, cast, key)
    return Caps.of(await editor.change({("limits", key): it for key, it in given.items()}))


@router.get("/v1/setup/estimate")
async def get_estimate(
    cast: Injected[Cast],
    editor: Injected[SettingsEditor],
    models: Injected[MeteredModels],
    store: Injected[Store],
    _: WholeCastAdmin,
    replies_per_day: Annotated[int, Query(ge=1, le=10**7)] = 200,
) -> Estimate:
    """Estimates what a month would cost.

    It counts the main and background models, and says how many replies the caps allow. Posts,
    voice, X and the models that single characters name are left out.
    """
    settings, model = editor.settings, models.named("")
    traces, _next = await Paging(LATEST_REPLIES, None).newest(
        store, TRACES, wanted=lambda trace: trace.decision.prompt_tokens > 0
    )
    decisions = (trace.decision for trace in traces)
    latest = [(it.prompt_tokens, it.tokens - it.prompt_tokens) for it in decisions]
    first, persona = next(iter(cast.values()), None), 0
    if first:
        fitted = fitted_persona(first, strategy_for(model), settings.safety.conduct)
        persona = sum(map(cost, fitted.messages))
    both = [settings.model, settings.background_model or settings.model]
    prices = await asyncio.to_thread(prices_of, both)
    main, background = (
        ModelPricing(price, it.is_free) for price, it in zip(prices, both, strict=True)
    )
    size = ReplySize.of(latest, persona, model.prompt_tokens)
    return estimate(replies_per_day, size, main, background, settings.limits)


async def _require_prices(settings: Settings, cast: Cast, key: str) -> None:
    uncapped = settings.model_copy(update={"limits": type(settings.limits)()})
    models = in_use(uncapped, ["", *(each.model for each in cast.values())], ())
    for model, price in zip(models, await asyncio.to_thread(prices_of, models), strict=True):
        if price is None:
            cause = f"The price of {model.name} is not known, and a cap in dollars needs it."
            on_page = f"{cause} Press Change beside that model and fill it in, or cap the tokens."
            raise bad_request(f"{cause} Give that model a `price`.", key, on_page=on_page)
