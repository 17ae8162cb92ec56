"""How the set-up and its downloads stand, and restarting."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from memekin.api.auth.access import WholeCastAdmin
from memekin.api.dependencies import Accounts, Injected
from memekin.api.editors.bots import Bots
from memekin.api.editors.settings import SettingsEditor, SetupResult
from memekin.api.errors import ApiError
from memekin.api.routes.characters import AccountHealth
from memekin.app.live_settings import LiveSettings
from memekin.app.warming import Warming
from memekin.config.accounts import clean_token
from memekin.config.sections import web_address
from memekin.config.settings import Settings
from memekin.models.downloads.cache import UNDER_WAY, DownloadKind
from memekin.spending.models import MeteredModels

router = APIRouter(tags=["setup"])


def _plain(text: str) -> str:
    """`$` would name a variable when the files are next read."""
    if not all("!" <= sign <= "~" and sign not in "$'\"\\" for sign in text):
        raise ValueError("has a space, a quote, a `$` or another sign that it cannot have")
    return text


Plain = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=500), AfterValidator(_plain)
]
Address = Annotated[Plain, AfterValidator(web_address)]
Force = Annotated[bool, Field(description="Save it even if its test fails.")]


class DownloadInfo(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    kind: DownloadKind
    source: str
    step: str = Field(description="What it is doing, in words.")
    done_bytes: int
    total_bytes: int = Field(description="0 until it is known.")


class Downloads(BaseModel):
    under_way: list[DownloadInfo]
    failures: dict[str, str] = Field(description="Why the `model` or the `embedder` did not start.")


class SetupState(BaseModel):
    needed: bool = Field(description="The cast is on no platform yet.")
    accounts: list[AccountHealth]
    model: str
    model_failing: bool = Field(description="Its last call or test failed.")
    restart_needed: bool = Field(description="Something was saved that is not in use yet.")
    restart_for: list[str] = Field(description="The keys of the settings that it is needed for.")
    can_restart: bool


class NewAccount(BaseModel):
    platform: Literal["discord", "telegram"]
    token: Annotated[Plain, AfterValidator(clean_token)]
    base_url: Address | None = Field(None, description="For another server than the platform's.")
    force: Force = False


@router.get("/v1/downloads")
async def get_downloads(warming: Injected[Warming], _: WholeCastAdmin) -> Downloads:
    """Gives the progress of model downloads.

    It covers this process, and says why a model did not start. What failed is tried again, at
    growing pauses.
    """
    under_way = [*map(DownloadInfo.model_validate, UNDER_WAY)]
    return Downloads(under_way=under_way, failures=warming.failures)


@router.post("/v1/downloads/retry", status_code=202, response_class=Response)
async def retry_downloads(warming: Injected[Warming], caller: WholeCastAdmin) -> None:
    """Tries the failed downloads again now."""
    await caller.audit("downloads.retry")
    warming.try_now()


@router.get("/v1/setup")
async def get_setup(
    accounts: Injected[Accounts],
    live: Injected[LiveSettings],
    models: Injected[MeteredModels],
    settings: Injected[Settings],
    settings_editor: Injected[SettingsEditor],
    _: WholeCastAdmin,
) -> SetupState:
    """Gives the bots and the model in use.

    `restart_for` lists the saved settings that wait for a restart. No secret is ever sent back.
    """
    main = models.in_use(settings.model.links()[0])
    return SetupState(
        needed=not settings.accounts,
        accounts=AccountHealth.of_all(accounts),
        model=settings.model.name,
        model_failing=bool(main and main.breaker.problem),
        restart_needed=bool(live.needs_restart),
        restart_for=live.needs_restart,
        can_restart=settings_editor.restart is not None,
    )


@router.post("/v1/setup/account")
async def set_up_account(
    bots: Injected[Bots], caller: WholeCastAdmin, body: NewAccount
) -> SetupResult:
    """Does `POST /v1/bots` for Discord or Telegram."""
    given = body.model_dump(exclude={"force"}, exclude_none=True)
    result = await bots.save(caller, given, force=body.force)
    return SetupResult(result.findings, result.saved)


@router.post("/v1/setup/restart", status_code=202, response_class=Response)
async def restart(settings_editor: Injected[SettingsEditor], caller: WholeCastAdmin) -> None:
    """Restarts Memekin with the saved settings.

    The replies under way are finished first.
    """
    if (start_over := settings_editor.restart) is None:
        raise ApiError(409, "conflict", "This process cannot restart itself. Stop it and start it.")
    await settings_editor.require_sound()
    await caller.audit("setup.restart")
    start_over()
