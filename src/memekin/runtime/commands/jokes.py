"""`/jokes`: moderators list and remove running jokes. Who asks is checked before."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memekin.core.messages import Button
from memekin.languages import tr, trn
from memekin.memory.jokes.records import RunningJoke
from memekin.memory.memory import Memory
from memekin.runtime.commands.command import CommandAnswer, CommandRequest, page_buttons

PAGE_JOKES = 6
"""So that a page is one message, with its buttons under it."""

_LISTING = re.compile(r"(?:list|page)? ?([0-9]{0,6})")
_REMOVAL = re.compile(r"(?:remove|delete|forget) (.+)")


@dataclass(frozen=True, slots=True)
class JokesCommand:
    memory: Memory

    async def jokes(self, request: CommandRequest) -> str | CommandAnswer:
        """Only those that this room may hear, since others in it may see the answer."""
        room, text = request.message.room, " ".join(request.argument.lower().split())
        known = await self.memory.jokes.heard_in(
            await self.memory.rooms.place(room, request.person)
        )
        if listing := _LISTING.fullmatch(text):
            return _page(known, int(listing[1] or 1))
        if not (removal := _REMOVAL.fullmatch(text)):
            return tr("/jokes lists the running jokes, and /jokes remove CODE removes one.")
        which = {removal[1].strip('"“”'), *removal[1].replace(",", " ").split()}
        if not (meant := [j for j in known if j.code.lower() in which or j.phrase in which]):
            return tr("No running joke here has that code. /jokes lists them with their codes.")
        await self.memory.jokes.remove(meant)
        return trn(
            "Removed {count} running joke. It will not be learnt again.",
            "Removed {count} running jokes. They will not be learnt again.",
            len(meant),
        )


def _page(jokes: Sequence[RunningJoke], number: int) -> str | CommandAnswer:
    if not jokes:
        return tr(
            "No running jokes have been learnt here. They are learnt where /setup has the mode "
            "listen or full, once three members have used one over three days."
        )
    pages = -(-len(jokes) // PAGE_JOKES)
    number = min(max(number, 1), pages)
    shown = jokes[(number - 1) * PAGE_JOKES : number * PAGE_JOKES]
    buttons = [Button(tr("Remove {code}", code=j.code), f"/jokes remove {j.code}") for j in shown]
    buttons += page_buttons("jokes", number, pages)
    lines = [
        trn("{count} running joke:", "{count} running jokes:", len(jokes)),
        *(" · ".join(filter(None, (joke.code, joke.phrase, joke.meaning))) for joke in shown),
        tr("To remove one, press its button or send /jokes remove CODE."),
    ]
    if number < pages:
        lines.append(tr("For more: /jokes page {number}", number=number + 1))
    return CommandAnswer("\n".join(lines), buttons=tuple(buttons))
