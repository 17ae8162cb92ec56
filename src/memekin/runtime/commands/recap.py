"""`/recap`: who tells it, of which period, and how often it may be asked for."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import partial

from memekin.core.platform import Platform, platform_of
from memekin.core.reasons import Reason
from memekin.languages import current_language, tr
from memekin.runtime.commands.command import CommandAnswer, CommandRequest, who_answers
from memekin.runtime.recaps.periods import LONGEST, period_in
from memekin.runtime.recaps.writer import RecapRequest, RecapWriter
from memekin.runtime.records.events import Event
from memekin.runtime.records.exchanges import Exchange, parts_of, traces_of
from memekin.runtime.records.room_settings import RoomSettings, community_of
from memekin.runtime.records.room_state import ActiveCharacters, FlagSet
from memekin.runtime.records.traces import Decision
from memekin.runtime.records.turns import showing_typing
from memekin.runtime.tools.data import zone_of
from memekin.spending.caps import Charge, Purpose, payer_for
from memekin.spending.quotas import RateLimiter

PER_PERSON, PER_ROOM = 3, 5
"""In a minute."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RecapCommand:
    active_characters: ActiveCharacters
    limiter: RateLimiter
    pauses: FlagSet
    writer: RecapWriter
    zone: tzinfo

    async def answer(
        self, given: CommandRequest, event: Event, settings: RoomSettings, platform: Platform
    ) -> Exchange | CommandAnswer | None:
        """The recap, or why there is none. None for somebody who has been told to wait."""
        message, payer = given.message, payer_for(given.person)
        if not await self._is_within_limits(given):
            is_news = await self.limiter.is_news(payer, message.id, "recap")
            wait = CommandAnswer(
                tr("There have been several recaps just now. Try again in a minute.")
            )
            return wait if is_news else None
        allowed = [each for each in given.present if settings.has_in_cast(each.id)]
        character = await who_answers(given, allowed, self.active_characters, self.pauses)
        if character is None or settings.objection_to(message):
            return CommandAnswer(tr("The characters are not answering here now."))
        place = await self.writer.memory.rooms.place(message.room, given.person)
        own_zone = place.owner and await zone_of(self.writer.store, place.owner)
        period = period_in(given.argument, message.at.astimezone(own_zone or self.zone))
        if period is None:
            how = tr(
                "Give a period of up to {days} days, as in {examples}.",
                days=LONGEST.days,
                examples="/recap yesterday, /recap week, /recap 3h, /recap since monday",
            )
            return CommandAnswer(how)
        charge = Charge(
            Purpose.REPLY,
            character.id,
            "" if place.owner else community_of(message.room),
            payer,
            partial(platform.standing, message),
            platform_of(message.account),
            None if place.owner else place.room,
        )
        request = RecapRequest(
            id=message.id,
            character=character,
            platform=platform,
            room=message.room,
            place=place,
            settings=settings,
            period=period,
            now=message.at,
            charge=None if await self.limiter.admit(payer, message.id) else charge,
            language=current_language() or None,
        )
        with showing_typing(given.platform, message.room):
            recap = await self.writer.write(request)
        decision = replace(
            Decision.replied(Reason.COMMAND, character.id, name=given.command.name),
            tokens=recap.cost.tokens,
            dollars=recap.cost.dollars,
            is_free=recap.cost.is_free,
        )
        is_seen = not (event.chat or message.discreet or recap.is_empty)
        persona = None if recap.is_empty else character.persona
        return Exchange(
            traces=traces_of([event], decision),
            reply=recap.turn if is_seen else None,
            is_serious=True,  # or a character whom it quotes a call to would answer
            account=message.account,
            parts=parts_of(recap.turn.text, message, platform.text_limit, persona),
        )

    async def _is_within_limits(self, given: CommandRequest) -> bool:
        allows, message = self.limiter.allows, given.message
        return await allows(
            "recap", payer_for(given.person), message.id, PER_PERSON
        ) and await allows("recap in", message.room.id, message.id, PER_ROOM)
