"""Changing schedules. One that is in a character's file is changed there, the rest in the store."""

import asyncio
from dataclasses import dataclass

from memekin.api.auth.keys import Caller
from memekin.api.editors.characters import CharacterEditor, plain_errors
from memekin.api.editors.schedule_fields import ScheduleFields, refusal
from memekin.api.errors import ApiError
from memekin.characters.post_edits import with_schedule
from memekin.characters.posts import MAX_SCHEDULES
from memekin.runtime.accounts import API
from memekin.runtime.posts.post_log import CharacterSchedule
from memekin.runtime.posts.posts import Posts
from memekin.runtime.prompt.persona import draws_memes
from memekin.runtime.recaps.periods import is_a_recap
from memekin.schedule.schedules import PostForm, PostMode, Schedule


@dataclass(frozen=True, slots=True)
class ScheduleEditor:
    """Its methods raise `ApiError`."""

    posts: Posts
    characters: CharacterEditor

    async def named(self, caller: Caller, id: str) -> CharacterSchedule:
        for entry in await self.posts.schedules.entries():
            if entry.id == id and caller.sees(entry.character):
                return entry
        raise _gone()

    def proposed(
        self,
        caller: Caller,
        name: str,
        fields: ScheduleFields,
        old: CharacterSchedule | None = None,
    ) -> CharacterSchedule:
        """What the fields make of `old`, or of nothing."""
        schedules = self.posts.schedules
        character = caller.character(schedules.cast, name)
        was = old.schedule if old else None
        schedule = fields.over(was, schedules.clock.now(), schedules.timezone)
        if schedule.form is not PostForm.TEXT and not draws_memes(character):
            raise refusal("form", f"{character.name} makes no memes. Choose text.")
        if is_a_recap(schedule) and schedule.to.platform == "x":
            problem = "A recap is made from members' words, which are never posted on X."
            raise refusal("to", f"{problem} Pick a room.")
        if schedule.is_always_quiet:
            problem = f"All of those times are in its quiet hours, {schedule.quiet_hours}."
            raise refusal("when", f"{problem} Name another.")
        # A moderator's schedule that is moved to another room is no longer theirs.
        account = (
            old.account if old and (not old.account or old.schedule.to == schedule.to) else API
        )
        entry = CharacterSchedule(character.id, schedule, account)
        if schedules.is_spent(entry):
            raise refusal("when", "That time has passed. Name one that is still to come.")
        return entry

    async def save(self, entry: CharacterSchedule, old: CharacterSchedule | None = None) -> None:
        """In place of `old`, whose pause it keeps."""
        if entry == old:
            return
        schedules = self.posts.schedules
        await self._check(entry, old)
        paused = await schedules.paused(old) if old else ""
        if old and not old.account:
            await self._rewrite(old, entry.schedule)
        else:
            room = (await self.posts.rooms.named(str(entry.schedule.to))).room
            await schedules.put(entry, room, schedules.clock.tick(), old)
        await self.pause(entry, paused)
        self.posts.read_again()

    async def remove(self, entry: CharacterSchedule) -> None:
        if entry.account:
            await self.posts.schedules.remove(entry)
        else:
            await self._rewrite(entry, None)
        self.posts.read_again()

    async def pause(self, entry: CharacterSchedule, reason: str) -> None:
        await self.posts.schedules.begin(entry)
        await self.posts.schedules.pause(entry, reason)

    async def _check(self, entry: CharacterSchedule, old: CharacterSchedule | None) -> None:
        schedules, schedule = self.posts.schedules, entry.schedule
        name = schedules.cast[entry.character].name
        others = [
            e for e in await schedules.coming() if e.character == entry.character and e != old
        ]
        # To send the same new schedule twice is harmless.
        if (twin := schedules.twin_of(entry, others)) and (old or twin != entry):
            message = f"{name} posts there at those times already. Edit that schedule instead."
            raise ApiError(409, "schedule_exists", message, param="when")
        if not (old or twin) and sum(each.account == API for each in others) >= MAX_SCHEDULES:
            message = f"A character may have {MAX_SCHEDULES} schedules. Remove one of {name}'s."
            raise ApiError(409, "too_many_schedules", message)
        was = old.schedule if old else None
        was_sent_there = was and was.to == schedule.to and was.mode is not PostMode.DRY_RUN
        needs_a_bot = schedule.mode is not PostMode.DRY_RUN and not was_sent_there
        if needs_a_bot and not await self.posts.steps.destinations.account_of(entry):
            platform = schedule.to.platform.title()
            problem = f"No bot on {platform} has {name}."
            raise refusal("to", f"{problem} Give it to one, or pick another place.")

    async def _rewrite(self, old: CharacterSchedule, new: Schedule | None) -> None:
        file = await self.characters.raw_file(old.character)
        if file.text is None:
            message = (
                "Its character's file is another tool's. Convert it in the character's editor."
            )
            raise ApiError(409, "not_yaml", message)
        with plain_errors():
            text = await asyncio.to_thread(with_schedule, file.text, file.path, old.schedule, new)
        if text is None:
            raise _gone()
        await self.characters.edit(old.character, text, file.revision)


def _gone() -> ApiError:
    message = "There is no such schedule. It may have been removed or retimed meanwhile."
    return ApiError(404, "not_found", message)
