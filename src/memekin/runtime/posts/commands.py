"""`/schedule` for a room's moderators, and approving, editing, redoing and rejecting drafts."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from memekin.characters import Character
from memekin.characters.character import name_key
from memekin.core.clock import Clock
from memekin.core.errors import InvalidValue, MemekinError, TooLong
from memekin.core.messages import Button
from memekin.core.text import plain_name
from memekin.languages import tr
from memekin.memory.rooms import Rooms
from memekin.runtime.commands.command import CommandAnswer, CommandRequest, Handler
from memekin.runtime.posts.descriptions import HOW, next_at, outcome_of, problem_with, schedule_of
from memekin.runtime.posts.post_log import CharacterSchedule, Post, PostState
from memekin.runtime.posts.prompt import NoUsablePost
from memekin.runtime.posts.schedules import MOST_IN_A_ROOM, ScheduleRegistry
from memekin.runtime.posts.steps import PostSteps
from memekin.runtime.prompt.persona import draws_memes
from memekin.runtime.records.room_settings import RoomSettingsStore
from memekin.schedule.schedules import PostForm, Target

LEAST_GRACE = timedelta(hours=1)
LONGEST_NAME_WORDS = 6


class NoSuchDraft(MemekinError):
    """The text says what became of it."""


@dataclass(frozen=True, slots=True)
class DraftReview:
    clock: Clock
    steps: PostSteps
    wake: Callable[[], None]

    @property
    def handlers(self) -> Mapping[str, Handler]:
        return {
            "approve": self._for_staff(self._approve),
            "reject": self._for_staff(self._reject),
            "edit": self._for_staff(self._edit),
            "redo": self._for_staff(self._redo),
        }

    async def named(self, handle: str) -> Post:
        """By its id, or by a handle, which holds only until it is reworded."""
        id_, _, version = handle.strip().lower().partition("-")
        if (post := await self.steps.post_log.get(id_)) is None:
            raise NoSuchDraft(tr("There is no such draft. `memekin posts list` shows them."))
        if post.state is not PostState.DRAFT:
            raise NoSuchDraft(tr("That is no draft now: {outcome}", outcome=self._outcome(post)))
        if version not in ("", str(post.version)):
            raise NoSuchDraft(tr("That draft has been reworded since. See the newer one."))
        if self.clock.now() >= post.deadline:
            raise NoSuchDraft(tr("That draft is too old to send."))
        return post

    async def release(self, draft: Post) -> Post:
        """Approve it, for whichever process comes first to send."""
        return await self._move(self._again(draft, PostState.READY))

    async def reject(self, draft: Post, who: str) -> Post:
        rejected = draft.become(PostState.REJECTED, self.clock.now(), f"{who} turned it down.")
        return await self._move(replace(rejected, untold=False))

    async def edit(self, draft: Post, text: str, *, tell: bool = False) -> Post:
        """With `tell` the staff room is shown the result. Raises `TooLong` or `NoUsablePost`."""
        edited = await self.steps.composer.edited(draft, text)
        return await self._move(
            replace(edited, untold=True, wake=self.clock.now()) if tell else edited
        )

    async def redo(self, draft: Post) -> Post:
        due = await self._move(self._again(draft, PostState.DUE))
        self.wake()
        return due

    async def _approve(self, draft: Post, _: CommandRequest) -> str:
        return self._outcome(await self.steps.advance(await self.release(draft)))

    async def _reject(self, draft: Post, request: CommandRequest) -> str:
        return self._outcome(await self.reject(draft, plain_name(request.message.author.name)))

    async def _edit(self, draft: Post, request: CommandRequest) -> str | CommandAnswer:
        _, *text = request.argument.split(maxsplit=1)
        if not text:
            return tr("Give the new text too: /edit {draft} and the words.", draft=draft.handle)
        try:
            edited = await self.edit(draft, text[0])
        except TooLong as error:
            return tr(
                "That is too long, so the draft is unchanged. "
                "It counts as {length} characters, and the limit is {most}.",
                length=str(error.length),
                most=str(error.limit),
            )
        except NoUsablePost as error:
            return tr("The draft is unchanged.") + f" {error}"
        return self.steps.notifier.draft(edited)

    async def _redo(self, draft: Post, _: CommandRequest) -> str:
        await self.redo(draft)
        return tr("A new draft is on its way.")

    def _outcome(self, post: Post) -> str:
        return outcome_of(post, self.steps.notifier.with_its_room(post))

    def _again(self, draft: Post, state: PostState) -> Post:
        now = self.clock.now()
        deadline = now + max(draft.entry.schedule.grace, LEAST_GRACE)
        return replace(draft.become(state, now), deadline=deadline, tries=0)

    async def _move(self, new: Post) -> Post:
        """That the staff room has been shown the draft meanwhile is no reason to refuse."""
        post_log = self.steps.post_log
        while (moved := await post_log.move(new)) is None:
            was = new.version - (new.state is PostState.DRAFT)
            new = replace(new, moves=(await self.named(f"{new.id}-{was}")).moves)
        return moved

    def _for_staff(
        self, act: Callable[[Post, CommandRequest], Awaitable[str | CommandAnswer]]
    ) -> Handler:
        async def handle(request: CommandRequest) -> str | CommandAnswer:
            message = request.message
            account = self.steps.destinations.accounts[message.account]
            is_there = await self.steps.notifier.is_staff_room(message.room, account)
            if not (message.by_moderator and is_there):
                return tr("Drafts are for moderators in the owner's staff room.")
            if not request.argument:
                return tr("Use the buttons under a draft.")
            try:
                return await act(await self.named(request.argument.split()[0]), request)
            except NoSuchDraft as error:
                return str(error)

        return handle


@dataclass(frozen=True, slots=True)
class ScheduleCommand:
    rooms: Rooms
    schedules: ScheduleRegistry
    room_settings: RoomSettingsStore
    changed: Callable[[], None]

    async def schedule(self, request: CommandRequest) -> str | CommandAnswer:
        room = (await self.rooms.place(request.message.room, request.person)).room
        added = await self.schedules.added_in(room)
        match request.argument.lower().split():
            case [] | ["list"]:
                return await self._list(added, {room, request.message.room.id})
            case ["off" | "stop" | "remove" | "delete"]:
                return await self._list(added, set())
            case ["remove" | "resume" as verb, id_]:
                entry = next((each for each in added if each.id == id_), None)
                if entry is None:
                    return tr("This room has no such schedule now. /schedule lists them.")
                return await (self._remove if verb == "remove" else self._resume)(entry)
        try:
            return await self._add(request, room)
        except InvalidValue as error:
            return problem_with(error)

    async def _add(self, request: CommandRequest, room: str) -> str | CommandAnswer:
        message = request.message
        settings = await self.room_settings.of(message.room)
        present = [each for each in request.present if settings.has_in_cast(each.id)]
        named, words = _named(request.argument, request.present)
        if not present or (named and named not in present):
            return tr("That needs a character who is in this room's cast. /setup chooses them.")
        character = named or present[0]
        platform, _, chat = room.partition(":")
        schedule = self.schedules.from_words(words, Target(platform, chat))
        if schedule.form is not PostForm.TEXT and not draws_memes(character):
            return tr("{name} makes no memes. Leave that word out.", name=character.name)
        asked = CharacterSchedule(character.id, schedule, message.account)
        if self.schedules.twin_of(asked, await self.schedules.owners()):
            return tr("The owner has set that very schedule already.")
        if (entry := await self.schedules.add(asked, room, request.order)) is None:
            return tr(
                "A room may have {most} schedules. /schedule lists them to remove.",
                most=MOST_IN_A_ROOM,
            )
        self.changed()
        undo = Button(tr("Undo"), f"/schedule remove {entry.id}")
        text = tr("Scheduled. {schedule}.", schedule=self._in_words(entry))
        return CommandAnswer(f"{text} {self._next(entry)}", buttons=(undo,))

    async def _remove(self, entry: CharacterSchedule) -> str:
        await self.schedules.remove(entry)
        self.changed()
        return tr("Removed. It was: {schedule}.", schedule=self._in_words(entry))

    async def _resume(self, entry: CharacterSchedule) -> str:
        await self.schedules.resume(entry)
        return tr("Resumed.") + " " + self._next(entry)

    async def _list(self, added: Sequence[CharacterSchedule], ids: set[str]) -> CommandAnswer:
        lines, buttons, mark = [], [], " " + tr("(paused)")
        for number, entry in enumerate(added, 1):
            paused = await self.schedules.paused(entry)
            lines.append(f"{number}. {self._in_words(entry)}{mark * bool(paused)}")
            buttons.append(
                Button(tr("Remove {which}", which=number), f"/schedule remove {entry.id}")
            )
            if paused:
                buttons.append(
                    Button(tr("Resume {which}", which=number), f"/schedule resume {entry.id}")
                )
        for entry in await self.schedules.owners():
            if str(entry.schedule.to) in ids:
                line = tr("Set by the owner: {schedule}", schedule=self._in_words(entry))
                lines.append(line + mark * bool(await self.schedules.paused(entry)))
        text = "\n".join([*(lines or [tr("Nothing is scheduled here.")]), tr(HOW)])
        return CommandAnswer(text, buttons=tuple(buttons))

    def _in_words(self, entry: CharacterSchedule) -> str:
        """With the zone always, since the owner's may not be the moderator's."""
        character = self.schedules.cast.get(entry.character)
        name = character.name if character else entry.character
        return schedule_of(name, self.schedules.zoned(entry).schedule)

    def _next(self, entry: CharacterSchedule) -> str:
        return next_at(due) if (due := self.schedules.next_due(entry)) else ""


def _named(text: str, present: Sequence[Character]) -> tuple[Character | None, str]:
    """The character whose name begins or ends the timing, and the text without it."""
    names = {name_key(name): c for c in present for name in (*c.aliases, c.name, c.id)}
    words = text.split()
    end = next((at for at, word in enumerate(words) if word.lower() == "about"), len(words))
    for size in range(min(LONGEST_NAME_WORDS, end), 0, -1):
        for start in (0, end - size):
            name = name_key(" ".join(words[start : start + size]).strip("@,:"))
            if name in names:
                return names[name], " ".join(words[:start] + words[start + size :])
    return None, text
