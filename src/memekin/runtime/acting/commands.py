"""Actions that are given as chat commands. No model is asked, and the result is the answer."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from memekin.actions.action import Action, Arguments
from memekin.actions.repertoire import Repertoire
from memekin.characters import Cast, Character
from memekin.core.errors import BadArguments
from memekin.core.menu import MENU
from memekin.core.platform import CommandSpec
from memekin.runtime.acting.context import Services
from memekin.runtime.acting.deeds import Deed
from memekin.runtime.acting.herald import Herald
from memekin.runtime.acting.outcomes import as_own_words, outcome_turns
from memekin.runtime.acting.people import with_people
from memekin.runtime.acting.performer import Performer
from memekin.runtime.commands.menu import Request, Response
from memekin.runtime.cue import Cue
from memekin.runtime.exchanges import Exchange, member_turn, traces_of
from memekin.runtime.marks import Marks
from memekin.runtime.partners import Partners
from memekin.runtime.sightings import Heard
from memekin.runtime.traces import Outcome, Verdict
from memekin.safety.earnest import in_distress


@dataclass(frozen=True, slots=True, kw_only=True)
class ActionCommands:
    cast: Cast
    herald: Herald
    partners: Partners
    pauses: Marks
    performer: Performer
    repertoire: Repertoire
    services: Services

    def among(self, characters: Iterable[str]) -> dict[str, Action]:
        listed = (name for id_ in characters if id_ in self.cast for name in self.cast[id_].actions)
        return self.repertoire.commands_of(list(dict.fromkeys(listed)))

    def menu_for(self, characters: Iterable[str]) -> list[CommandSpec]:
        return [*MENU, *(_spec(*entry) for entry in self.among(characters).items())]

    async def answer(
        self, request: Request, heard: Heard, *, by_owner: bool
    ) -> tuple[Response, Exchange]:
        """The exchange has all but its parts."""
        name, message = request.command.name, request.message
        verdict = Verdict(outcome=Outcome.REPLIED, reason=f"the command /{name}")
        exchange = Exchange(traces=traces_of([heard], verdict))
        if (character := await self._whose(request)) is None:
            return Response("The character who does that is not here just now."), exchange
        action = self.among([character.id])[name]
        if action.options.private and request.platform and not request.is_private:
            way = request.platform.private_way(name)
            return Response(f"That is done only in private. {way}"), exchange
        cue = await self._cue(character, request, heard, by_owner=by_owner)
        if refusal := await self.performer.refusal(action, cue):
            return Response(refusal), exchange
        try:
            deed = await self._deed(action, request.argument, cue)
        except BadArguments as error:
            return Response(f"{error} Write: {_usage(name, action)}"), exchange
        words = await self.herald.announce(deed, cue)
        traces = traces_of([heard], replace(verdict, actions=(action.name,)))
        exchange = Exchange(traces=traces, journal=cue.said[0].key)
        if await self.services.remembers(cue) and not in_distress(message.text):
            exchange = self._remembering(deed, cue, exchange)
        return Response(words.text or "Done." * (not words), words.picture), exchange

    async def _whose(self, request: Request) -> Character | None:
        """The asker's partner, else the first who can."""
        able = [
            each
            for each in request.present
            if request.command.name in self.among([each.id]) and not await self.pauses.has(each.id)
        ]
        partner = await self.partners.of(request.message)
        return next((each for each in able if each.id == partner), next(iter(able), None))

    async def _cue(
        self, character: Character, request: Request, heard: Heard, *, by_owner: bool
    ) -> Cue:
        message, tick = request.message, self.services.clock.tick()
        place = await self.services.memory.rooms.place(message.room, request.person)
        return Cue(
            character=character,
            place=place,
            message=message,
            said=[member_turn(heard, place, (character.id,), tick, chatter=True)],
            reason="a command",
            privileged=by_owner,
            platform=request.platform,
            quote=message.quote,
        )

    async def _deed(self, action: Action, text: str, cue: Cue) -> Deed:
        if earlier := await self.performer.earlier(cue):
            return earlier[0]
        window = await self.services.memory.latest(cue.place) if action.people else []
        is_pointed = bool(cue.message.member or cue.message.quote)
        arguments = _arguments(text, action, is_pointed=is_pointed)
        given = with_people(action, arguments, cue.message, window)
        return await self.performer.perform(action, given, cue)

    def _remembering(self, deed: Deed, cue: Cue, exchange: Exchange) -> Exchange:
        said = as_own_words(cue.said[0], deed)
        deeds, basis = [deed] * said.chatter, deed.effects.recalled
        outcomes = outcome_turns(deeds, cue, [said], basis, self.services.clock)
        return replace(exchange, heard=(said,), outcomes=outcomes)


def _arguments(text: str, action: Action, *, is_pointed: bool) -> Arguments:
    """In order, parted by `|` or else by spaces. The last takes the rest, and a list all of it."""
    fields = action.tool.schema.get("properties", {})
    names = [name for name in fields if not (is_pointed and name in action.people)]
    if not (text and names):
        return {}
    is_list = fields[names[-1]].get("type") == "array"
    most = -1 if is_list else len(names) - 1
    pieces = [each.strip() for each in text.split("|" if "|" in text else None, most)]
    if is_list:
        *first, last = names
        return {
            **dict(zip(first, pieces, strict=False)),
            last: [*filter(None, pieces[len(first) :])],
        }
    return {name: piece for name, piece in zip(names, pieces, strict=False) if piece}


def _usage(command: str, action: Action) -> str:
    fields = action.tool.schema.get("properties", {})
    names = (name.upper() + "…" * (field.get("type") == "array") for name, field in fields.items())
    return f"/{command} {' | '.join(names)}".strip()


def _spec(command: str, action: Action) -> CommandSpec:
    names = [name for name in action.tool.schema.get("properties", {}) if name not in action.people]
    return CommandSpec(
        command,
        action.tool.description.partition("\n")[0].rstrip(".")[:100],
        argument=(names[0] if len(names) == 1 else "text") if names else None,
        for_moderators=action.options.who == "moderators",
        names_a_member=bool(action.people),
        public=not action.options.private,
    )
