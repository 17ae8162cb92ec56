"""Which code answers a command, and whether it may be answered where it was given."""

from collections.abc import Mapping
from types import MappingProxyType

from memekin.core.messages import Visibility
from memekin.languages import tr
from memekin.memory.members import Members
from memekin.runtime.commands.command import (
    FOR_MODERATORS,
    ONLY_IN_PRIVATE,
    CommandAnswer,
    CommandRequest,
    Handler,
)
from memekin.runtime.commands.guessing import may_mean_everything
from memekin.runtime.commands.meeting import CastCommands
from memekin.runtime.commands.own_data import (
    CONFIRM_EVERYTHING,
    MemoryCommands,
    PrivacyCommands,
    erases_everything,
)
from memekin.spending.quotas import RateLimiter

IMPERSONAL = frozenset(
    {"talk", "cast", "mood", "help", "privacy", "why", "retry", "reset", "awaken"}
)
ANSWERS_PER_MINUTE = {
    "command in private": 40,
    "command in a group": 6,
    "moderator's command": 40,
}
"""Per person. In a group each answer uses up the room's flood limit."""


class CommandRouter:
    def __init__(
        self,
        cast: CastCommands,
        data: MemoryCommands,
        choices: PrivacyCommands,
        members: Members,
        limiter: RateLimiter,
        more: Mapping[str, Handler] = MappingProxyType({}),
    ) -> None:
        self._members = members
        self._limiter = limiter
        self._handlers: dict[str, Handler] = {
            "talk": cast.talk,
            "cast": cast.cast,
            "mood": cast.mood,
            "help": cast.help,
            "whoami": cast.whoami,
            "memory": data.memory,
            "correct": data.correct,
            "forget": data.forget,
            "export": data.export,
            "optout": choices.optout,
            "optin": choices.optin,
            "share": choices.share,
            "link": choices.link,
            "unlink": choices.unlink,
            "privacy": choices.privacy,
            **more,
        }

    async def answer(self, request: CommandRequest) -> CommandAnswer | None:
        """None for somebody who floods, and where answers are billed.

        Even then, what protects their privacy is carried out.
        """
        name, platform = request.command.name, request.platform
        if platform is None:
            return await self._carry_out(request)
        if name == "link" and not (platform.rules.answers_commands and request.is_private):
            await self._members.spoil(request.argument)
        if not platform.rules.answers_commands:
            if _protects(request):
                await self._carry_out(request)
            return None
        may_answer = await self._may_answer(request, _kind_of(request))
        if may_answer and (request.is_private or name in IMPERSONAL or name in FOR_MODERATORS):
            return await self._carry_out(request)
        if _protects(request):
            await self._carry_out(request)
            text = tr("Done. To see what is known of you: {way}", way=request.private_way("memory"))
        elif name == "forget" and may_mean_everything(request.argument):
            text = tr(CONFIRM_EVERYTHING)
        else:
            text = f"{tr(ONLY_IN_PRIVATE)} {request.private_way(name)}"
        return CommandAnswer(text) if may_answer else None

    async def _may_answer(self, request: CommandRequest, kind: str) -> bool:
        most = ANSWERS_PER_MINUTE[kind]
        return await self._limiter.allows(kind, request.person, request.message.id, most)

    async def _carry_out(self, request: CommandRequest) -> CommandAnswer:
        name, message = request.command.name, request.message
        if name in FOR_MODERATORS and message.room.visibility is Visibility.DIRECT:
            return CommandAnswer(tr("That is for a group's moderators, in the group."))
        if name in FOR_MODERATORS and not message.by_moderator:
            return CommandAnswer(tr("Only this group's moderators and admins may do that."))
        if name not in self._handlers:
            return CommandAnswer(tr("/{command} works in chat rooms.", command=name))
        answer = await self._handlers[name](request)
        return CommandAnswer(answer) if isinstance(answer, str) else answer


def _kind_of(request: CommandRequest) -> str:
    if request.message.by_moderator and request.command.name in (
        *FOR_MODERATORS,
        "reset",
        "why",
        "awaken",
    ):
        return "moderator's command"
    return "command in private" if request.is_private else "command in a group"


def _protects(request: CommandRequest) -> bool:
    name = request.command.name
    return (
        name in ("optout", "unlink")
        or (name == "forget" and erases_everything(request))
        or (name == "share" and request.argument.lower() == "off")
    )
