"""Which code answers a command, and whether it may be answered where it was given."""

from collections.abc import Awaitable, Callable

from memekin.memory.members import Members
from memekin.runtime.commands.choices import Choices
from memekin.runtime.commands.meeting import Meeting
from memekin.runtime.commands.menu import Request, Response
from memekin.runtime.commands.own_data import OwnData, erases_everything
from memekin.runtime.limits import Budget

IMPERSONAL = frozenset({"talk", "cast", "mood", "help", "privacy"})
ANSWERS_PER_MINUTE = {"command in private": 40, "command in a group": 6}
"""Per person. In a group each answer uses up the room's flood limit."""


class Commands:
    def __init__(
        self, meeting: Meeting, data: OwnData, choices: Choices, members: Members, budget: Budget
    ) -> None:
        self._members = members
        self._budget = budget
        self._handlers: dict[str, Callable[[Request], Awaitable[str | Response]]] = {
            "talk": meeting.talk,
            "cast": meeting.cast,
            "mood": meeting.mood,
            "help": meeting.help,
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
        }

    async def answer(self, request: Request) -> Response | None:
        """None for somebody who floods. Even then, what protects their privacy is carried out."""
        name, platform = request.command.name, request.platform
        if platform is None:
            return await self._carry_out(request)
        kind = "command in private" if request.is_private else "command in a group"
        most = ANSWERS_PER_MINUTE[kind]
        may_answer = await self._budget.allows(kind, request.person, request.message.id, most)
        if may_answer and (request.is_private or name in IMPERSONAL):
            return await self._carry_out(request)
        if name == "link" and not request.is_private:
            await self._members.spoil(request.argument)
        if _protects(request):
            await self._carry_out(request)
            text = f"Done. To see what is known of you: {platform.private_way('memory')}"
        else:
            text = f"That is done only in private. {platform.private_way(name)}"
        return Response(text) if may_answer else None

    async def _carry_out(self, request: Request) -> Response:
        answer = await self._handlers[request.command.name](request)
        return Response(answer) if isinstance(answer, str) else answer


def _protects(request: Request) -> bool:
    name = request.command.name
    return (
        name in ("optout", "unlink")
        or (name == "forget" and erases_everything(request))
        or (name == "share" and request.argument.lower() == "off")
    )
