"""Opening one plugin: completely, or not at all."""

import sys
import threading
import traceback
from types import ModuleType

from memekin.actions.declaring import actions_in
from memekin.actions.finding import Candidate
from memekin.actions.hooks import hook_of, hooks_in
from memekin.actions.offers import offered_by, provider_of
from memekin.actions.plugins import PlatformOffer, Plugin
from memekin.actions.runner import Runner, in_thread
from memekin.actions.unfit import Unfit, fault_of, last_own_line
from memekin.core.errors import Fault

IMPORT_SECONDS = 30.0


def open_plugin(candidate: Candidate) -> Plugin | Fault:
    thread: list[int] = []

    def attempt() -> Plugin | Fault:
        thread.append(threading.get_ident())
        try:
            return _plugin(candidate)
        except BaseException as error:  # noqa: BLE001 - the plugin's boundary
            return fault_of(error, candidate.file)

    try:
        opened, _ = in_thread(attempt, f"plugin {candidate.name}").result(IMPORT_SECONDS)
    except TimeoutError:
        frame = sys._current_frames().get(thread[0]) if thread else None
        place = last_own_line(traceback.extract_stack(frame), candidate.file)
        problem = f"it was still loading after {IMPORT_SECONDS:g} s"
        return Fault(*place, problem, "Move slow work into the functions that need it")
    return opened or Fault(candidate.file, None, "it raised an error that has no text", "Mend it")


def _plugin(candidate: Candidate) -> Plugin:
    name, run = candidate.name, Runner(candidate.name)
    if not isinstance(module := candidate.open(), ModuleType):
        raise Unfit("its entry point names no module", "Remove the `:` and what follows it")
    actions, hooks = actions_in(module, name, run), hooks_in(module)
    if not (actions or hooks):
        remedy = "Put `@action` or `@hook` above a function, or start the file's name with `_`"
        raise Unfit("it adds nothing", remedy)
    styles, providers, platforms = (
        offered_by(hook, hooks.get(hook, ()))
        for hook in ("memory_styles", "model_providers", "platforms")
    )
    return Plugin(
        name=name,
        origin=candidate.origin,
        actions=actions,
        prompt_context=[hook_of(each, name, run) for each in hooks.get("prompt_context", ())],
        after_turn=[hook_of(each, name, run) for each in hooks.get("after_turn", ())],
        memory_styles=styles,
        providers={key: provider_of(each, name, run) for key, each in providers.items()},
        platforms={
            key: PlatformOffer(name, each, each.text_limit, run) for key, each in platforms.items()
        },
    )
