"""Commands for meeting the cast."""

from memekin.characters import Cast
from memekin.core.messages import Addressing
from memekin.runtime.commands.menu import MENU, Request
from memekin.runtime.partners import Partners


class Meeting:
    def __init__(self, cast: Cast, partners: Partners) -> None:
        self._cast = cast
        self._partners = partners

    async def talk(self, request: Request) -> str:
        character = self._cast.find(request.argument)
        if character is None or character not in request.present:
            choices = ", ".join(f"/talk {each.id}" for each in request.present)
            return f"Choose one of the characters here: {choices}"
        await self._partners.choose(request.message, character.id)
        direct = request.message.addressing is Addressing.DIRECT
        when = "" if direct else ", when you mention this bot"
        return f"{character.name} answers you here from now on{when}."

    async def cast(self, request: Request) -> str:
        return "\n".join(" · ".join((each.name, *each.bio[:1])) for each in request.present)

    async def help(self, request: Request) -> str:
        names = ", ".join(each.name for each in request.present)
        example = f'"{request.present[-1].name}, hi"'
        if request.message.addressing is not Addressing.DIRECT:
            how = f"Speak to one by name ({example}), mention this bot, or reply to a message."
        elif len(request.present) > 1:
            how = f"Just write. To switch, speak to another by name ({example})."
        else:
            how = "Just write."
        menu = (f"/{spec.name} · {spec.description}" for spec in MENU)
        return "\n".join((f"AI characters live here: {names}. {how}", *menu))
