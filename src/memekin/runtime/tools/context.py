"""The `Context` that a plugin's code is given, for as long as one call lasts."""

import asyncio
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from memekin.actions.loading import built_in_plugins
from memekin.actions.plugins import Action
from memekin.characters.picture import media_type_of
from memekin.core.alerts import Alert
from memekin.core.clock import Clock
from memekin.core.errors import ActionError
from memekin.core.messages import POLL_LASTS, REACTIONS, Attachment, Persona, Poll
from memekin.core.platform import LARGEST_PICTURE_BYTES
from memekin.core.reasons import Reason
from memekin.core.text import checked_message
from memekin.languages import tr
from memekin.memory.audience import RecallContext
from memekin.memory.memory import Memory
from memekin.plugin import Memory as Recalled
from memekin.plugin import Room, S, Settings
from memekin.runtime.records.action_log import ActionEffects, Provenance
from memekin.runtime.records.polls import POLLS, OpenPoll
from memekin.runtime.records.turns import TurnRequest
from memekin.runtime.tools.data import (
    SCHEDULED_ACTIONS,
    ScheduledAction,
    StateEntry,
    as_json,
    people_in,
)
from memekin.runtime.tools.polls import poll_of
from memekin.runtime.tools.state import ConsentCheck, EventLoopCaller, StoredState
from memekin.safety.links import is_free_of, not_from
from memekin.safety.screen import Screen
from memekin.store import Store

MOST_RECALLED, MOST_NOTES, MOST_SCHEDULED_ACTIONS = 20, 5, 50
LEAST_BETWEEN, FURTHEST = timedelta(minutes=1), timedelta(days=3660)


@dataclass(frozen=True, slots=True)
class PluginServices:
    """What contexts are made from."""

    alert: Alert
    actions: Mapping[str, Action]
    clock: Clock
    memory: Memory
    store: Store
    screen: Screen
    settings: Mapping[type[Settings], Settings] = field(default_factory=dict, repr=False)

    @contextmanager
    def context(
        self, plugin: str, request: TurnRequest, *, replies: bool = True
    ) -> Iterator["LiveContext"]:
        """Without `replies`, there is no reply for its effects to go with."""
        loop = EventLoopCaller()
        try:
            yield LiveContext(self, loop, plugin, request, replies=replies)
        finally:
            loop.is_closed = True

    async def remembers(self, request: TurnRequest) -> bool:
        member = await self.memory.members.of(request.message.author.id)
        return request.character.memory.lasting and not (member.opted_out or request.is_unseen)


class LiveContext:
    """Its public methods run in the plugin's thread, and the others on the event loop."""

    def __init__(
        self,
        services: PluginServices,
        loop: EventLoopCaller,
        plugin: str,
        request: TurnRequest,
        *,
        replies: bool,
    ) -> None:
        self.character: Persona = request.character.persona
        self.person = request.message.author
        self.effects = ActionEffects()
        self.fed: list[str] = []
        """What members wrote, of all that the call has been given or has read."""
        self._vouches: Callable[[str], bool] = lambda _: False  # A hook sees every message.
        self._services, self._on_the_loop, self._event_loop = services, loop.cross, loop
        self._plugin, self._request, self._replies = plugin, request, replies
        began = request.said[0].received or request.said[0].order
        self._consent = ConsentCheck(services.memory.members, services.store, self.person.id, began)
        self._has_arranged = False
        self._read: list[StateEntry] = []

    @property
    def room(self) -> Room:
        place = self._request.place
        return Room(place.room, self._on_the_loop(self._community), is_dm=place.owner is not None)

    @property
    def now(self) -> datetime:
        return self._services.clock.now()

    def begin_action(self, arguments: str, *, by_staff: bool) -> None:
        """What staff store with an action that is theirs alone is official."""
        self.fed += (self.person.name, arguments)
        self._vouches = lambda text: by_staff or is_free_of(self.fed, text)

    def effects_of(self, result: str) -> ActionEffects:
        """With those whose state the result repeats, so that it is erased with any of them."""
        repeated = Provenance(people=people_in(f"{result}\n{self.effects.shows}", self._read))
        return replace(self.effects, recalled=self.effects.recalled | repeated)

    def settings(self, kind: type[S]) -> S:
        found = self._services.settings.get(kind)
        if found is None and kind in (each.settings for each in built_in_plugins()):
            found = kind()
        if not isinstance(found, kind):
            raise TypeError("`settings` takes the plugin's own subclass of `Settings`.")
        return found

    def state(self, per: str = "person") -> StoredState:
        if per not in ("person", "room", "community", "plugin"):
            raise TypeError('`per` takes "person", "room", "community" or "plugin".')
        room, services = self.room, self._services
        where = {"room": room.id, "community": room.community}.get(per, "")
        return StoredState(
            loop=self._event_loop,
            clock=services.clock,
            consent=self._consent,
            fed=self.fed,
            vouches=self._vouches,
            store=services.store,
            shelf=f"{self._plugin}\n{per}\n{self.person.id if per == 'person' else where}",
            where=where,
            place=self._request.place,
            is_a_room_hook=self._request.kind is Reason.HOOK,
            is_the_rooms=per == "room",
            read=self._read,
            is_personal=per == "person" or (room.is_dm and per != "plugin"),
        )

    def recall(self, query: str, limit: int = 5) -> list[Recalled]:
        return self._on_the_loop(
            self._recall, checked_message(query), max(1, min(limit, MOST_RECALLED))
        )

    def remember(self, text: str) -> None:
        self._on_the_loop(self._remember, checked_message(text).strip())

    def send_picture(self, data: bytes, shows: str) -> None:
        if (media_type := media_type_of(data)) is None:
            raise ValueError("A picture must be a PNG, JPEG, GIF or WebP file's bytes.")
        if len(data) > LARGEST_PICTURE_BYTES // 2:
            raise ActionError(tr("The picture is too large to send."))
        picture = Attachment(f"picture.{media_type.removeprefix('image/')}", bytes(data))
        self._add(picture=picture, shows=checked_message(shows))

    def react(self, emoji: str) -> None:
        if emoji not in REACTIONS:
            raise ActionError(tr("Only these can be reactions: {emoji}", emoji=" ".join(REACTIONS)))
        if not (self._request.rules.takes_reactions and self._request.can_be_replied_to):
            raise ActionError(tr("There is no message to react to here."))
        self._add(reaction=emoji)

    def mention(self) -> None:
        self._add(mentions=True)

    def poll(self, question: str, options: Sequence[str]) -> str:
        return self._on_the_loop(self._ask, poll_of(question, options, as_buttons=False))

    def buttons(self, text: str, labels: Sequence[str]) -> str:
        return self._on_the_loop(self._ask, poll_of(text, labels, as_buttons=True))

    def later(self, when: datetime | timedelta, action: object, /, **arguments: Any) -> str:
        own = (each for each in self._services.actions.values() if each.plugin == self._plugin)
        if (chosen := next((a for a in own if action in (a.source, a.name)), None)) is None:
            raise TypeError("`later` takes one of the same plugin's actions.")
        if isinstance(when, datetime) and when.tzinfo is None:
            raise TypeError("`when` needs a time zone.")
        wait = when if isinstance(when, timedelta) else when - self.now
        if wait > FURTHEST:
            raise ActionError(tr("That is too far off: the limit is ten years."))
        due = when.astimezone(UTC) if isinstance(when, datetime) else self.now + wait
        return self._on_the_loop(self._arrange, max(due, self.now), chosen.name, as_json(arguments))

    def cancel(self, id: str) -> None:
        self._on_the_loop(self._services.store.write, SCHEDULED_ACTIONS.delete(str(id)))

    def _add(self, **effects: Any) -> None:
        if not self._replies:
            raise TypeError("A hook has no reply to add that to.")
        self.effects = replace(self.effects, **effects)

    async def _community(self) -> str:
        """A chat's first id, so that state follows a group that was given a new one."""
        place = self._request.place
        if place.community or not self._request.message.room.is_a_thread:
            return place.community or place.room
        return (await self._services.memory.rooms.named(self._request.community)).room

    async def _recall(self, query: str, limit: int) -> list[Recalled]:
        request, asked = self._request, {turn.key for turn in self._request.said}
        listener = RecallContext(
            request.character.id, request.place, self.person.id, request.character.memory
        )
        found = await self._services.memory.search(listener, query, limit=limit + len(asked))
        turns = [each.turn for each in found.turns if each.turn.key not in asked][:limit]
        found_here = Provenance(
            tuple(turn.key for turn in turns),
            tuple(who for turn in turns for who in turn.people or [turn.speaker_id]),
            confided=not all(request.place.may_keep(turn.audience) for turn in turns),
        )
        self.effects = replace(self.effects, recalled=self.effects.recalled | found_here)
        self.fed += (f"{turn.speaker}: {turn.text}" for turn in turns)
        return [Recalled(turn.text, turn.speaker, request.local(turn.at)) for turn in turns]

    async def _remember(self, text: str) -> None:
        if not await self._services.remembers(self._request):
            raise ActionError(tr("Nothing is remembered here, or of you."))
        if not text or len(self.effects.notes) == MOST_NOTES:
            raise ActionError(tr("There is nothing more that can be noted."))
        self._add(notes=(*self.effects.notes, text))

    async def _ask(self, poll: Poll) -> str:
        request, services = self._request, self._services
        if not request.rules.speaks_unasked or request.is_unseen:
            raise ActionError(tr("A poll cannot be held here."))
        text, character = "\n".join((poll.question, *poll.options)), request.character
        supplied = (*character.texts, *await asyncio.to_thread(not_from, self.fed, text))
        _, withheld = await services.screen.passed(
            text, supplied=supplied, banned=(), speaker=character.id
        )
        if withheld:
            raise ActionError(tr("The poll holds something that may not be said here."))
        self._add(poll=poll)
        opened = OpenPoll(
            id=poll.id,
            plugin=self._plugin,
            character=character.id,
            account=request.message.account,
            room=request.message.room,
            options=len(poll.options),
            order=services.clock.tick(),
            closes=self.now + POLL_LASTS,
        )
        await services.store.write(POLLS.put(opened), durable=True)
        return poll.id

    async def _arrange(self, due: datetime, action: str, arguments: str) -> str:
        request, store = self._request, self._services.store
        if not request.rules.speaks_unasked or request.is_unseen:
            raise ActionError(tr("Nothing can be left for later here. Ask in a DM."))
        if request.is_scheduled:  # or it could fill the room by itself
            if self._has_arranged:
                raise TypeError("Work that was left for later may leave only one more thing.")
            due, self._has_arranged = max(due, self.now + LEAST_BETWEEN), True
        theirs = await store.all(SCHEDULED_ACTIONS, ("person", self.person.id))
        if sum(not each.queued for each in theirs) >= MOST_SCHEDULED_ACTIONS:
            raise ActionError(
                tr(
                    "You have {most} things waiting already, which is the most.",
                    most=MOST_SCHEDULED_ACTIONS,
                )
            )
        id_ = hashlib.sha256(
            f"{request.message.id} {self._services.clock.tick()}".encode()
        ).hexdigest()
        ref = request.message.ref if request.can_be_replied_to else ""
        message = replace(
            request.message,
            text="",
            ref=ref,
            quote=None,
            fingerprint=None,
            pictures=(),
            discreet=False,
            member=None,
        )
        scheduled_action = ScheduledAction(
            id=f"errand:{id_[:24]}",
            due=due,
            character=request.character.id,
            action=action,
            arguments=arguments,
            message=message,
        )
        async with self._consent.of(
            [self.person.id], undo=SCHEDULED_ACTIONS.delete(scheduled_action.id)
        ):
            await store.write(SCHEDULED_ACTIONS.put(scheduled_action), durable=True)
        return scheduled_action.id
