"""What plugins give a post: their prompt context, and the actions that need no member."""

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from typing import Any, cast

from memekin.actions.plugins import Action, Hook
from memekin.actions.registry import ActionRegistry
from memekin.characters import Character
from memekin.core.errors import ActionError, MemekinError, StoreUnavailable
from memekin.core.messages import Message, Person, Room, Visibility
from memekin.core.models import ChatMessage, Completion, Sampling, Tool
from memekin.core.reasons import Reason
from memekin.core.text import well_formed
from memekin.memory.audience import Place
from memekin.memory.turns import character_id
from memekin.memory.words import terms
from memekin.plugin import Context, State
from memekin.runtime.prompt.strategy import Strategy
from memekin.runtime.prompt.text import quoted_within
from memekin.runtime.records.action_log import ACTION_LOGS, ActionResult
from memekin.runtime.records.events import Event
from memekin.runtime.records.exchanges import member_turn
from memekin.runtime.records.turns import TurnRequest
from memekin.runtime.tools.choice import FormToolLoop, asked_for, faithful, most_apt
from memekin.runtime.tools.context import LiveContext, PluginServices
from memekin.runtime.tools.executor import ActionExecutor
from memekin.runtime.tools.hooks import LINE_TOKENS, blame_hook
from memekin.runtime.tools.loop import TOOLS_SHARE, ToolLoop
from memekin.spending.caps import Charge
from memekin.spending.models import MeteredModel

CONTEXT_SECONDS = 10
"""Longer than for a reply, since nobody waits."""
NO_FIGURES = "A look-up has failed, so give no price or other figure that you were not given."
_NUMBER = r"\d+(?:[.,]\d+)*"
_MEASURE = re.compile(
    rf"(?<=[$€£¥₿₹₽₩]){_NUMBER}|\d+(?:[.,]\d+)+"
    rf"|\d+(?= ?(?:[%$€£¥₿₹₽₩]|(?i:cents?|dollars?|euros?|usd|eur|percent)\b))"
)
_OPEN_TO_POSTS = {"character", "room", "now", "settings", "send_picture"}
_FOR_MEMBERS = {name for name in vars(Context) if not name.startswith("_")} - _OPEN_TO_POSTS


class LookUpFailed(MemekinError):
    """The post would have to make up what it is about, so it waits."""


class _NeedsAMember(ActionError):
    def __init__(self) -> None:
        super().__init__("That needs a member, and a scheduled post has none.")


class _PostContext:
    """Nothing that members said or stored can be reached through it."""

    def __init__(self, context: LiveContext) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        if name in _FOR_MEMBERS:
            raise _NeedsAMember
        return getattr(self._context, name)

    def state(self, per: str = "person") -> State:
        if per == "person":
            raise _NeedsAMember
        return self._context.state(per)


class _PostServices(PluginServices):
    @contextmanager
    def context(self, plugin: str, request: TurnRequest, **options: Any) -> Iterator[LiveContext]:
        # Under another name, a plugin's state is apart from what members fed it.
        with super().context(f"{plugin} in posts", request, **options) as context:
            yield cast("LiveContext", _PostContext(context))


def is_for_posts(action: Action) -> bool:
    options = action.options
    if options.who != "everyone" or options.private or action.people:
        return False
    return not action.takes_context if options.in_posts is None else options.in_posts


@dataclass(slots=True)
class PostCalls:
    """A post's calls to its model, all of which count as the post's."""

    model: MeteredModel
    charge: Charge
    sampling: Sampling
    tokens: int = 0

    async def complete(
        self,
        messages: Sequence[ChatMessage],
        *,
        tools: Sequence[Tool] = (),
        shape: Mapping[str, Any] | None = None,
        sampling: Sampling | None = None,
    ) -> Completion:
        completion = await self.model.for_reply(
            messages, self.charge, sampling or self.sampling, tools=tools, shape=shape
        )
        self.tokens += completion.tokens
        return completion


@dataclass(frozen=True, slots=True, kw_only=True)
class PostFacts:
    """What plugins add to one try at a post."""

    context: Sequence[ActionResult] = ()
    """What each `prompt_context` gave, under the name of the action that it is part of, if any."""
    tools: ToolLoop | None = None
    can_look_up: bool = False
    is_tiny: bool = False

    @property
    def results(self) -> list[ActionResult]:
        return [*self.context, *(self.tools.results if self.tools else ())]

    @property
    def given(self) -> list[str]:
        return [each.result for each in self.results if not each.failed]

    @property
    def lines(self) -> list[str]:
        """For the prompt."""
        texts = (quoted_within(it.result, LINE_TOKENS) for it in self.context if not it.failed)
        has_failed = any(each.failed for each in self.context) and not self.is_tiny
        return [*(f"You are aware: {text}" for text in texts), *[NO_FIGURES] * has_failed]

    async def written(self, prompt: Sequence[ChatMessage], model: PostCalls) -> Completion:
        """Raises `LookUpFailed`, since a tiny model would not own up to that."""
        if self.tools is None:
            return await model.complete(prompt)
        _, completion = await self.tools.run(prompt, model)
        if self.is_tiny and (failed := [each for each in self.tools.results if each.failed]):
            raise LookUpFailed(f"The action {failed[0].action} failed. {failed[0].result}")
        return completion

    def checked(self, text: str, topic: str) -> str:
        """A tiny model's post, with what it has left out or got wrong."""
        meant = [each for each in self.results if each.action and not each.failed]
        return faithful(text, meant, topic) if self.is_tiny and meant else text

    def is_reported_in(self, text: str) -> bool:
        given = _values(" ".join(self.given))
        return any(_is_among(each, given) for each in _MEASURE.findall(text)) or any(
            each.action and not each.failed and each.result and each.result in text
            for each in self.results
        )

    def has_invented(self, text: str, sources: Sequence[str]) -> bool:
        """Whether it has a sum, a decimal or a share from nowhere. After a failure, any number."""
        if not (self.can_look_up or self.results):
            return False
        known = _values(" ".join([*sources, *self.given]))
        pattern = _NUMBER if any(each.failed for each in self.results) else _MEASURE
        return not all(_is_among(each, known) for each in re.findall(pattern, text))


def _readings(number: str) -> list[Decimal]:
    """`1,234` may have a decimal comma, or a comma for thousands."""
    forms = number.replace(",", ""), number.replace(".", "").replace(",", ".")
    plain = forms[:1] if re.fullmatch(r"0\.\d+|\d+\.(\d\d?|\d{4,})", number) else forms
    return [Decimal(each) for each in plain if each.count(".") < 2]


def _values(text: str) -> list[Decimal]:
    return [value for number in re.findall(_NUMBER, text) for value in _readings(number)]


def _is_among(number: str, values: Sequence[Decimal]) -> bool:
    """As it is, or rounded."""
    return any(
        abs(said - value) <= min(Decimal(5).scaleb(int(said.as_tuple().exponent) - 1), value / 10)
        for said in _readings(number)
        for value in values
    )


class PostActions:
    def __init__(self, registry: ActionRegistry, services: PluginServices) -> None:
        self._registry = registry
        self._services = _PostServices(
            **{each.name: getattr(services, each.name) for each in fields(services)}
        )
        self._executor = ActionExecutor((), self._services)

    async def for_post(
        self, character: Character, id: str, to: str, topic: str, strategy: Strategy, *, dry: bool
    ) -> PostFacts:
        """A `dry` post gets only the actions that have no effects. Raises `LookUpFailed`."""
        hooks = [it for it in self._registry.plugins.prompt_context if it.is_for(character.actions)]
        actions = list(filter(is_for_posts, await self._registry.of(character.actions)))
        if not (hooks or actions):
            return PostFacts()
        request = self._request(character, id, to, topic)
        found = await asyncio.gather(*(self._context_from(hook, request) for hook in hooks))
        context = [each for each in found if each]
        if failed := [each for each in context if each.failed and each.action]:
            raise LookUpFailed(f"The look-up for {failed[0].action} failed. {failed[0].result}")
        answered = {each.action for each in context}
        offered = [
            each
            for each in actions
            if (each.options.repeatable or not dry) and each.name not in answered
        ]
        return PostFacts(
            context=context,
            tools=await self._loop(request, offered, strategy),
            can_look_up=bool(actions) or any(hook.part_of for hook in hooks),
            is_tiny=strategy.fills_forms,
        )

    async def forget(self, character: Character, id: str, to: str) -> None:
        """Drop the record of what was run for a post."""
        key = self._request(character, id, to, "").said[0].key
        await self._services.store.write(ACTION_LOGS.delete(key))

    def _request(self, character: Character, id: str, to: str, topic: str) -> TurnRequest:
        """The character asks itself. The post's id is what a crash or a redo finds its log by."""
        now, tick = self._services.clock.now(), self._services.clock.tick()
        room, author = Room(to, Visibility.PRIVATE), Person(character_id(character.id), "")
        message, place = Message(f"post/{id}", "", room, author, topic, now), Place.of(room, "")
        said = member_turn(Event(message, now, tick), place, (character.id,), tick)
        return TurnRequest(
            character=character, place=place, message=message, said=[said], kind=Reason.COMMAND
        )

    async def _context_from(self, hook: Hook, request: TurnRequest) -> ActionResult | None:
        ran = ActionResult(action=hook.part_of or "", arguments="{}")
        limit = asyncio.timeout(CONTEXT_SECONDS)
        try:
            with self._services.context(hook.plugin, request, replies=False) as context:
                async with limit:
                    line = await hook.call(context=context, message=request.text)
        except StoreUnavailable:
            raise
        except _NeedsAMember:
            return None
        except ActionError as error:
            return replace(ran, result=str(error), failed=True)
        except Exception as error:  # noqa: BLE001 - a plugin never stops the cast
            seconds = CONTEXT_SECONDS if limit.expired() else None
            text = blame_hook(self._services, hook.plugin, "prompt_context", error, seconds)
            return replace(ran, result=text, failed=True)
        if not (isinstance(line, str) and line.strip()):
            return None
        return replace(ran, result=well_formed(line[: LINE_TOKENS * 10]))

    async def _loop(
        self, request: TurnRequest, actions: Sequence[Action], strategy: Strategy
    ) -> ToolLoop | None:
        budget, topic = strategy.prompt_tokens, request.text
        if not strategy.fills_forms:
            kind, chosen = ToolLoop, most_apt(actions, topic, int(budget * TOOLS_SHARE))
        else:
            named = asked_for(actions, topic) or _named_in(topic, actions)
            kind, chosen = FormToolLoop, [named] if named else []
        if not chosen:
            return None
        # What has no effects, or was refused, is run afresh.
        once = {each.name for each in actions if not each.options.repeatable}
        earlier = [
            each
            for each in await self._executor.earlier(request)
            if each.action in once and (each.in_doubt or not each.failed)
        ]
        return kind(
            request=request,
            actions={action.name: action for action in chosen},
            executor=self._executor,
            earlier=earlier,
            budget=budget,
        )


def _named_in(topic: str, actions: Sequence[Action]) -> Action | None:
    """The topic `the weather in Oslo` means `get_weather`."""
    said = set(terms(topic))
    return next((it for it in actions if said & {*terms(it.name.replace("_", " "))[-1:]}), None)
