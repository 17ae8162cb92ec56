"""Commands by which members see, correct and erase what is known of them, or opt out."""

import asyncio
import re
from collections.abc import Sequence

from memekin.config.sections import Mode
from memekin.config.settings import MemorySettings
from memekin.core.errors import BadLinkCode
from memekin.core.messages import Attachment, Button
from memekin.core.text import cut, plain_name, translatable
from memekin.emotion.mood import MoodStore
from memekin.languages import tr, trn
from memekin.memory.audience import Place, direct, only_in
from memekin.memory.display_names import Names
from memekin.memory.facts.history import Fact
from memekin.memory.facts.revising import restated
from memekin.memory.members import CODE_LASTS, Members
from memekin.memory.memory import Memory
from memekin.memory.turns import StatedFact, StoredTurn
from memekin.memory.user_data import UserData
from memekin.runtime.commands.command import CommandAnswer, CommandRequest
from memekin.runtime.commands.guessing import may_mean_everything, probably_meant
from memekin.runtime.privacy.exports import encoded, export_of
from memekin.runtime.privacy.forgetting import Forgetting
from memekin.runtime.records.traces import drop_names
from memekin.store import Store

MOST_LISTED, LAST_SHOWN, SHOWN_CHARACTERS = 15, 3, 80
EXPORT_BYTES = 7 * 2**20
EVERYTHING = {"all", "everything", "me", "all my data", "everything about me", "all about me"}
WHO_READS = translatable(
    "These characters are AI. What you say to them is sent to the model that writes "
    "their replies. Whoever runs this bot can read all that is kept, which is stored "
    "encrypted."
)
CONFIRM_EVERYTHING = translatable(
    "Nothing is erased yet. To erase all that you have said, send /forget all."
)


class PrivacyCommands:
    def __init__(
        self, members: Members, names: Names, settings: MemorySettings, store: Store
    ) -> None:
        self._names = names
        self._members = members
        self._settings = settings
        self._store = store

    async def optout(self, request: CommandRequest) -> str:
        await self._members.choose(request.person, opted_out=True)
        for account in await self._members.accounts_of(request.person):
            await drop_names(self._store, account.id)
        return tr(
            "Nothing that you say is kept from now on. The characters still answer you. "
            "/forget all erases what they already have, and /optin undoes this."
        )

    async def optin(self, request: CommandRequest) -> str:
        await self._members.opt_in(request.person, request.order)
        return tr("The characters will remember what you tell them.")

    async def share(self, request: CommandRequest) -> str:
        if (choice := request.argument.lower()) in ("on", "off"):
            await self._members.choose(request.person, shares=choice == "on")
        if any(account.shares for account in await self._members.accounts_of(request.person)):
            return tr(
                "Sharing is on: when a character answers you in a group, it may repeat what you "
                "told it in DMs, and everyone there will see that. /share off stops it."
            )
        return tr("Sharing is off: your DMs stay in your DMs. /share on changes that.")

    async def link(self, request: CommandRequest) -> str:
        if not request.argument:
            code, minutes = await self._members.new_code(request.person), CODE_LASTS.seconds // 60
            return tr(
                "From your other account, send this in private within {minutes} minutes:\n"
                "/link {code}\nWhoever sends it can read your memory, so show it to nobody.",
                minutes=minutes,
                code=code,
            )
        try:
            other = await self._members.link(request.person, request.argument)
        except BadLinkCode as error:
            return str(error)
        if name := (await self._names.of_people([other])).get(other):
            other = f"{other} ({plain_name(name)})"
        return tr(
            "This account and {other} now share one memory. "
            "If that account is not yours, send /unlink at once.",
            other=other,
        )

    async def unlink(self, request: CommandRequest) -> str:
        await self._members.unlink(request.person)
        return tr("This account stands alone, with what was said from it.")

    async def privacy(self, request: CommandRequest) -> str:
        """What holds in the room that it is asked in."""
        platform = request.platform
        lines = (
            tr(WHO_READS),
            *self._in_this_room(request),
            tr(platform.blind_spots) if platform else "",
            tr(
                "/memory shows what is known about you, and /forget all erases it. Backups may "
                "hold it for a while longer. /optout stops the characters from keeping what you "
                "say."
            ),
        )
        return "\n".join(filter(None, lines))

    def _in_this_room(self, request: CommandRequest) -> tuple[str, ...]:
        place, days = Place.of(request.message.room, request.person), self._settings.keep_days
        kept = (
            tr("What you say to them here is kept for {days} days.", days=f"{days:g}")
            if days
            else tr("What you say to them here is kept until you erase it.")
        )
        if place.owner:
            return kept, tr(
                "A character brings it up only in your DMs with that character, unless you send "
                "/share on."
            )
        if request.mode is Mode.OFF:
            return (tr("The characters are turned off in this room, and keep nothing new here."),)
        chatter = (
            tr("This room is set to remember, so all else that you say here is kept just as long.")
            if request.mode.remembers_chatter
            else tr("All else that you say in this room is kept for six hours, and then deleted.")
        )
        heard = (
            tr("They may bring it up only in this room and in your own DMs.")
            if place.audience == only_in(place.room)
            else tr("They may bring it up anywhere in this server, and in your own DMs.")
        )
        dms = tr("They do not bring up your DMs here, unless you send /share on.")
        return f"{kept} {chatter}", f"{heard} {dms}"


class MemoryCommands:
    def __init__(
        self, memory: Memory, moods: MoodStore, forgetting: Forgetting, store: Store
    ) -> None:
        self._memory = memory
        self._moods = moods
        self._forgetting = forgetting
        self._store = store

    async def memory(self, request: CommandRequest) -> str:
        theirs = await self._data_of(request)
        if not theirs.said:
            return tr("The characters remember nothing that you have said.")
        holding = [fact for fact in reversed(theirs.facts) if not fact.until]
        facts = [fact for fact in holding if not fact.claim.wish]
        last = [f"· {_short(turn.text)}" for turn in theirs.said[-LAST_SHOWN:]]
        lines = (
            trn(
                "The characters remember {count} message of yours.",
                "The characters remember {count} messages of yours.",
                len(theirs.said),
            ),
            *_listed(tr("About you:"), [fact for fact in facts if fact.claim.is_personal]),
            *_listed(tr("Your wishes:"), [fact for fact in holding if fact.claim.wish]),
            *_listed(tr("What you said of others:"), [f for f in facts if not f.claim.is_personal]),
            *(tr("Lately:"), *last),
            tr("/correct and /forget change this, and /export gives you all of it."),
        )
        return "\n".join(lines)

    async def correct(self, request: CommandRequest) -> str:
        old, arrow, new = re.sub(r"=>|→", "->", request.argument).rpartition("->")
        if not (new := new.strip()):
            return tr(
                'Say what is true: "/correct I live in Oslo". "/correct OLD -> NEW" works too.'
            )
        theirs = await self._data_of(request)
        meant = theirs.stating(old) if arrow else [f for f in theirs.facts if not f.until]
        claims = restated(new, [fact.claim for fact in meant])
        if not claims and (meant or not arrow):
            example = _reworded(meant[-1], old, new) if arrow else tr("I live in Oslo")
            return tr(
                'That states no fact, so nothing was changed. Try "/correct {example}".',
                example=example,
            )
        wrong = await self._forgetting.facts(
            request.person,
            meant if arrow else theirs.contradicting(claims),
            instead=() if arrow else claims,
            words=old,
            up_to=request.order,
        )
        hearers = {id_ for turn in wrong for id_ in turn.heard_by}
        kept = await self._memory.record([_correction(request, new, claims, hearers)])
        erased = (
            trn(
                "Erased what said otherwise, in {count} message.",
                "Erased what said otherwise, in {count} messages.",
                len(wrong),
            )
            if wrong
            else tr("Nothing was found that says otherwise; /forget erases by words.")
        )
        return erased + " " + tr("Your words are kept for your DMs.") if kept else erased

    async def forget(self, request: CommandRequest) -> str | CommandAnswer:
        words = request.argument
        if not words:
            return tr('Say what to forget: "/forget my address", or "/forget all".')
        if erases_everything(request):
            await self._forgetting.person(request.person, request.order, request.message.at)
            return tr("Done: all that you said is erased. /optout stops new memories too.")
        if may_mean_everything(words):
            return CommandAnswer(
                tr(CONFIRM_EVERYTHING), buttons=(Button(tr("Erase everything"), "/forget all"),)
            )
        name = request.message.author.name
        gone = await self._forgetting.words(request.person, words, request.order, name)
        text = trn(
            "Erased {count} message of yours, and the replies that drew on them.",
            "Erased {count} messages of yours, and the replies that drew on them.",
            len(gone.said),
        )
        if gone.kept:
            text += " " + tr("What actions kept with those words is gone too.")
        if not (gone.said or gone.replies or gone.kept):
            text = tr("Nothing that you said has all of those words.")
        if any(not turn.text.rstrip().endswith(("?", "？")) for turn in gone.said):
            return text
        if not (guesses := await probably_meant(words, await self._data_of(request), self._memory)):
            more = " " + tr("Try fewer, see /memory, or erase everything with /forget all.")
            return text + more * (not (gone.said or gone.replies or gone.kept))
        lines = [f'· "{_short(said)}": /forget {by}' for said, by in guesses]
        return CommandAnswer(
            "\n".join(
                (text + " " + tr("Did you mean this? To erase it, send the command."), *lines)
            ),
            buttons=tuple(
                Button(tr("Forget {words}", words=by), f"/forget {by}") for _, by in guesses
            ),
        )

    async def export(self, request: CommandRequest) -> CommandAnswer:
        export = await export_of(self._memory, self._moods, self._store, request.person)
        data, left_out = await asyncio.to_thread(encoded, export, EXPORT_BYTES)
        text = tr("Here is all that is kept of you.")
        if left_out:
            text += " " + tr(
                "The oldest {number} messages did not fit; the bot's owner can send them.",
                number=str(left_out),
            )
        return CommandAnswer(text, Attachment("memekin-export.json", data))

    async def _data_of(self, request: CommandRequest) -> UserData:
        accounts = await self._memory.members.accounts_of(request.person)
        return await self._memory.user_data.of([account.id for account in accounts])


def erases_everything(request: CommandRequest) -> bool:
    return request.argument.lower().strip(" .!\"'") in EVERYTHING


def _reworded(fact: Fact, old: str, new: str) -> str:
    return re.sub(re.escape(old.strip()), lambda _: new, fact.claim.words, flags=re.IGNORECASE)


def _correction(
    request: CommandRequest, text: str, claims: tuple[StatedFact, ...], hearers: set[str]
) -> StoredTurn:
    """It was said in private, so only the member's DMs hear it, wherever the mistake was."""
    message = request.message
    return StoredTurn(
        id=message.id,
        room=f"corrections:{request.person}",
        audience=direct(request.person),
        heard_by=tuple(sorted(hearers or {each.id for each in request.present})),
        order=request.order,
        received=request.order,
        at=message.at,
        speaker_id=request.person,
        speaker=message.author.name,
        text=text,
        claims=claims,
    )


def _listed(heading: str, facts: Sequence[Fact]) -> list[str]:
    lines = [
        tr("· {fact} (before: {earlier})", fact=fact.claim.words, earlier=fact.before.claim.object)
        if fact.before
        else f"· {fact.claim.words}"
        for fact in facts[:MOST_LISTED]
    ]
    more = [tr("· and {number} more", number=len(facts) - MOST_LISTED)] * (len(facts) > MOST_LISTED)
    return [heading, *lines, *more] if facts else []


def _short(text: str) -> str:
    return cut(" ".join(text.split()), SHOWN_CHARACTERS)
