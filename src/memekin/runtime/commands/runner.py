"""From each command that a room is given to the exchange that comes of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from memekin.characters import Cast
from memekin.core.errors import StoreUnavailable
from memekin.core.messages import Message, Part
from memekin.core.platform import OPTION, RESUME, STOP
from memekin.core.reasons import Reason
from memekin.core.tasks import report
from memekin.core.text import translatable
from memekin.languages import tr
from memekin.memory.members import Members
from memekin.runtime.accounts import Account
from memekin.runtime.commands.actions import ActionCommands
from memekin.runtime.commands.command import Command, CommandAnswer, CommandRequest
from memekin.runtime.commands.own_data import WHO_READS
from memekin.runtime.commands.recap import RecapCommand
from memekin.runtime.commands.retry import RetryCommand
from memekin.runtime.commands.routing import ANSWERS_PER_MINUTE, CommandRouter
from memekin.runtime.privacy.progress_notes import noting_progress
from memekin.runtime.records.events import ChatOptions, Event
from memekin.runtime.records.exchanges import Exchange, SideEffects, parts_of
from memekin.runtime.records.room_settings import RoomSettings
from memekin.runtime.records.room_state import FlagSet, StatusFlag
from memekin.runtime.records.traces import Decision, Outcome
from memekin.runtime.records.turns import showing_typing
from memekin.runtime.tools.hook_queue import HookQueue
from memekin.spending.caps import payer_for
from memekin.spending.quotas import MINUTE, RateLimiter

RETRIES_PER_MINUTE, ACTIONS_PER_MINUTE = 3, 10
NOT_NOW = translatable("The characters are not answering here now.")
FAILED = translatable("That failed. Try again.")
TOO_MANY = translatable("Too many commands. Try again in a minute.")
NO_LINKS = translatable(
    "Accounts cannot be linked here: a program, and not a platform, says who you are."
)
NOT_REMEMBERED = translatable(
    "This program does not say who you are, so the characters remember nothing of you. "
    "What you say here is deleted after six hours."
)
ON_MEMORY = ("export", "forget", "memory", "optin", "optout", "share")
MAY_BE_SLOW = ("correct", "delete", "export", "forget", "purge")


@dataclass(frozen=True, slots=True, kw_only=True)
class CommandRunner:
    accounts: Mapping[str, Account]
    action_commands: ActionCommands
    cast: Cast
    commands: CommandRouter
    hook_queue: HookQueue
    limiter: RateLimiter
    members: Members
    recap: RecapCommand
    retry: RetryCommand
    stops: FlagSet

    async def carry_out(
        self, command: Command, event: Event, account: str, settings: RoomSettings
    ) -> Exchange:
        """`account` is the one that it was given to."""
        request = self._request(command, event.copy_for(account) or event, settings)
        try:
            return await self._carry_out(request, event, settings)
        except StoreUnavailable:
            raise
        except Exception as error:  # noqa: BLE001 - one command never blocks its room
            report(f"the command /{command.name}", error)
            failure = Exchange.of([event], Decision.failed(error))
            return self._with_answer(failure, request.message, CommandAnswer(tr(FAILED)))

    def acknowledged(self, exchange: Exchange, events: Iterable[Event]) -> Exchange:
        """For one that sends nothing: a menu shows that it is waiting until something answers."""
        decisions = {trace.event: trace.decision for trace in exchange.traces}
        for copy in (copy for event in events for copy in event.copies):
            message, decision = copy.message, decisions.get(copy.id)
            if message.from_a_menu and decision and exchange.account in ("", message.account):
                private = replace(message, discreet=True)
                exchange = self._with_answer(
                    exchange, private, CommandAnswer(_excuse_for(decision))
                )
        return exchange

    def _request(self, command: Command, event: Event, settings: RoomSettings) -> CommandRequest:
        account = self.accounts[event.message.account]
        ids = event.chat.cast if event.chat else account.characters
        if not event.chat and command.name != "schedule":  # a member's character does not post
            ids += settings.own_characters
        present = [self.cast.beside(id_, ids) for id_ in ids if id_ in self.cast]
        menu = self.action_commands.menu_for(ids)
        if not event.chat:
            return CommandRequest(
                command, event.message, event.order, present, account.platform, menu
            )
        absent = ("retry",) if account.is_owners else ("retry", "link", "unlink")
        menu = [spec for spec in menu if spec.name not in absent]
        return CommandRequest(command, event.message, event.order, present, menu=menu)

    async def _carry_out(
        self, request: CommandRequest, event: Event, settings: RoomSettings
    ) -> Exchange:
        request = replace(request, mode=settings.mode)
        name, rules = request.command.name, self.accounts[request.message.account].platform.rules
        if name in (STOP, RESUME) and rules.obeys_stop:
            # The flag names no `person`, so that it outlasts their being forgotten.
            await (
                self.stops.add(StatusFlag(request.person))
                if name == STOP
                else self.stops.remove(request.person)
            )
            return Exchange.of([event], Decision.silent(Reason.ASKED_TO_STOP, wish=name))
        if not await self._is_within_limits(request, event):
            flood = Decision.silent(Reason.TOO_MANY_COMMANDS)
            until = request.message.at + MINUTE if event.chat else None
            return Exchange.of([event], replace(flood, limited_until=until))
        if not request.command.is_ours:
            return await self._act(request, event, settings)
        if name == OPTION:
            answer = await self.hook_queue.option(request.argument, request.message, settings)
            return self._answered(request, event, CommandAnswer(answer))
        if name == "retry" and rules.answers_commands and not event.chat:
            return await self._retry(request, event, settings)
        if name == "recap" and rules.answers_commands:
            platform = self.accounts[request.message.account].platform
            told = await self.recap.answer(request, event, settings, platform)
            return told if isinstance(told, Exchange) else self._answered(request, event, told)
        if event.chat:
            return self._answered(request, event, await self._answer_directly(request, event.chat))
        # A discreet command's menu shows the wait itself, and to its asker alone.
        is_shown = name in MAY_BE_SLOW and rules.answers_commands and not request.message.discreet
        platform_shown, message = request.platform if is_shown else None, request.message
        with (
            showing_typing(platform_shown, message.room),
            noting_progress(None if message.from_a_menu else platform_shown, message),
        ):
            return self._answered(request, event, await self.commands.answer(request))

    async def _is_within_limits(self, request: CommandRequest, event: Event) -> bool:
        """`CommandRouter` counts the rest of a platform's: some take effect even in a flood."""
        account = self.accounts[request.message.account]
        if event.chat and account.is_owners:
            return True
        if not request.command.is_ours or request.command.name == OPTION:
            kind, most = "action", ACTIONS_PER_MINUTE
        elif event.chat:
            kind, most = "command in private", ANSWERS_PER_MINUTE["command in private"]
        elif request.command.name == "retry":
            kind, most = "retry", RETRIES_PER_MINUTE
        else:
            return True
        return await self.limiter.allows(kind, payer_for(request.person), request.message.id, most)

    async def _act(self, request: CommandRequest, event: Event, settings: RoomSettings) -> Exchange:
        message = request.message
        if settings.objection_to(message):
            return self._answered(request, event, CommandAnswer(tr(NOT_NOW)))
        present = [each for each in request.present if settings.has_in_cast(each.id)]
        by_owner = event.chat.privileged if event.chat else self.accounts[message.account].is_owners
        answer, exchange = await self.action_commands.answer(
            replace(request, present=present), event, by_owner=by_owner
        )
        answered = self._with_answer(replace(exchange, parts=()), message, answer)
        return replace(answered, parts=answered.parts + exchange.parts)

    async def _retry(
        self, request: CommandRequest, event: Event, settings: RoomSettings
    ) -> Exchange:
        if settings.objection_to(request.message):
            return self._answered(request, event, CommandAnswer(tr(NOT_NOW)))
        if (again := await self.retry.begin(request.message)) is None:
            nothing = CommandAnswer(tr("You have had no reply here lately to redo."))
            return self._answered(request, event, nothing)
        # Where all see the command, the new reply is answer enough.
        answer = CommandAnswer(tr("Trying again.") if request.message.discreet else "")
        return replace(self._answered(request, event, answer), side_effects=SideEffects(next=again))

    async def _answer_directly(self, request: CommandRequest, chat: ChatOptions) -> CommandAnswer:
        name = request.command.name
        if chat.from_a_stranger and name in ON_MEMORY:
            return CommandAnswer(tr(NOT_REMEMBERED))
        if chat.from_a_stranger and name == "privacy":
            return CommandAnswer(f"{tr(WHO_READS)}\n{tr(NOT_REMEMBERED)}")
        if name == "link" and not self.accounts[request.message.account].is_owners:
            # Whoever holds the key has seen the code, and could use it from an account elsewhere.
            await self.members.spoil(request.argument)
            return CommandAnswer(tr(NO_LINKS))
        answer = await self.commands.answer(request) or CommandAnswer("")
        if chat.detached:
            return CommandAnswer(answer.text, answer.file)
        return CommandAnswer(answer.file.data.decode() if answer.file else answer.text)

    def _answered(
        self, request: CommandRequest, event: Event, answer: CommandAnswer | None
    ) -> Exchange:
        if answer is None:
            is_billed = not self.accounts[request.message.account].platform.rules.answers_commands
            why = Reason.WOULD_BE_BILLED if is_billed else Reason.TOO_MANY_COMMANDS
            return Exchange.of([event], Decision.silent(why))
        exchange = Exchange.of([event], Decision.replied(Reason.COMMAND, name=request.command.name))
        return self._with_answer(exchange, request.message, answer)

    def _with_answer(self, exchange: Exchange, message: Message, answer: CommandAnswer) -> Exchange:
        platform = self.accounts[message.account].platform
        if not platform.rules.answers_commands:
            return exchange
        if answer.discreet and message.from_a_menu:
            message = replace(message, discreet=True)
        parts: tuple[Part, ...] = parts_of(
            answer.text,
            message,
            platform.text_limit,
            answer.persona,
            file=answer.file,
            buttons=answer.buttons,
        )
        return replace(exchange, account=message.account, parts=exchange.parts + parts)


def _excuse_for(decision: Decision) -> str:
    if decision.outcome is not Outcome.SILENT:
        return tr(FAILED) if decision.outcome is Outcome.FAILED else tr("Done.")
    return tr(TOO_MANY if decision.kind is Reason.TOO_MANY_COMMANDS else NOT_NOW)
