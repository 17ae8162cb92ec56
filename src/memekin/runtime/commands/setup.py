"""`/setup`: a room's mode, cast and switches. Who asks is checked before."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from memekin.characters import Cast, Character
from memekin.config.sections import Mode
from memekin.core.messages import Button, Room
from memekin.core.platform import platform_of
from memekin.core.text import translatable
from memekin.languages import tr
from memekin.runtime.accounts import Account
from memekin.runtime.commands.command import CommandAnswer, CommandRequest
from memekin.runtime.records.room_settings import RoomSettings, RoomSettingsStore

MEANINGS = {
    Mode.MENTION: translatable("The characters answer when they are spoken to."),
    Mode.LISTEN: translatable(
        "The characters answer when they are spoken to, and remember all that is said "
        "here. Please tell your members so; /optout keeps a member out of it."
    ),
    Mode.OPEN: translatable(
        "The characters answer when they are spoken to, and join in now and then."
    ),
    Mode.FULL: translatable(
        "The characters answer when they are spoken to, join in now and then, and remember "
        "all that is said here. Please tell your members so; /optout keeps a member out of it."
    ),
    Mode.OFF: translatable("The characters hear nothing here, and say nothing."),
}
MODE_LABELS = {
    Mode.MENTION: translatable("Mention"),
    Mode.LISTEN: translatable("Listen"),
    Mode.OPEN: translatable("Open"),
    Mode.FULL: translatable("Full"),
    Mode.OFF: translatable("Off"),
}
EVERYONE = ("all", "everyone", "everybody")
MOST_BUTTONS, LONGEST_BUTTON_BYTES = 20, 60
MOST_WORDS_IN_A_NAME = 6


@dataclass(frozen=True, slots=True, kw_only=True)
class Switch:
    word: str
    spelt: str
    """A pattern for the ways in which that is typed."""
    label: str
    when_on: str
    when_off: str
    is_on: Callable[[RoomSettings], bool]
    turn: Callable[[RoomSettingsStore, Room, bool], Awaitable[None]]

    @property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(rf"(?i)\b(?:{self.spelt})[\s:=]+(on|off)\b")

    def button(self, settings: RoomSettings) -> Button:
        if self.is_on(settings):
            return Button("✓ " + tr(self.label), f"/setup {self.word} off")
        return Button(tr(self.label), f"/setup {self.word} on")


SWITCHES = (
    Switch(
        word="follow-ups",
        spelt=r"follow[-_ ]?ups?",
        label=translatable("Follow-ups"),
        when_on=translatable(
            "Follow-ups: on. A member who was just answered can go on without a name."
        ),
        when_off=translatable("Follow-ups: off. Each call needs a name, a mention or a reply."),
        is_on=lambda settings: settings.hears_follow_ups,
        turn=lambda store, room, is_on: store.set_up(room, hears_follow_ups=is_on),
    ),
    Switch(
        word="welcome",
        spelt=r"welcomes?",
        label=translatable("Welcomes"),
        when_on=translatable("Welcomes: on. A character greets those who join this community."),
        when_off=translatable("Welcomes: off. Those who join this community are not greeted."),
        is_on=lambda settings: settings.welcomes,
        turn=RoomSettingsStore.set_welcomes,
    ),
    Switch(
        word="jokes",
        spelt=r"(?:running[-_ ]?)?jokes?",
        label=translatable("Running jokes"),
        when_on=translatable(
            "Running jokes: on. They are learnt in listen or full mode, and from imported history."
        ),
        when_off=translatable("Running jokes: off. No new ones are learnt from this room."),
        is_on=lambda settings: settings.learns_jokes,
        turn=RoomSettingsStore.set_learns_jokes,
    ),
    Switch(
        word="awaken",
        spelt=r"awaken(?:ing)?",
        label=translatable("Awakening"),
        when_on=translatable("Awakening: on. Members can propose characters with /awaken."),
        when_off=translatable("Awakening: off. Members cannot propose characters."),
        is_on=lambda settings: settings.awakens,
        turn=RoomSettingsStore.set_awakening,
    ),
)


def offered_on(
    platform: str, accounts: Iterable[Account], cast: Cast, others: Iterable[str]
) -> dict[str, Character]:
    """What a room's cast is chosen from: these others, and those of the platform's accounts."""
    theirs = (each.characters for each in accounts if platform_of(each.id) == platform)
    ids = set(others).union(*theirs)
    return {each.id: each for each in cast.including(ids).values() if each.id in ids}


def as_saved(chosen: Collection[str], offered: Collection[str]) -> list[str]:
    """All of them is saved as none, so that characters who come later are in it too."""
    return [] if set(chosen) == set(offered) else [id_ for id_ in offered if id_ in chosen]


class SetupCommand:
    def __init__(
        self, accounts: Mapping[str, Account], cast: Cast, room_settings: RoomSettingsStore
    ) -> None:
        self._accounts = accounts
        self._cast = cast
        self._room_settings = room_settings

    async def setup(self, request: CommandRequest) -> str | CommandAnswer:
        """Buttons say `+doge` and `-doge`, so that an old or repeated press does what it shows."""
        room, present = request.message.room, (each.id for each in request.present)
        platform = platform_of(request.message.account)
        offered = offered_on(platform, self._accounts.values(), self._cast, present)
        known = self._cast.including(offered)
        mode, signed = None, dict[str, list[str]]({"": [], "+": [], "-": []})
        switches, rest = _switches_in(request.argument)
        for phrase in self._phrases(known, rest):
            sign = phrase[0] if phrase[0] in "+-" else ""
            character = known.find(phrase.removeprefix(sign))
            if phrase in tuple(Mode):
                mode = Mode(phrase)
            elif phrase in EVERYONE:
                signed[""] += offered
            elif character and character.id in offered:
                signed[sign].append(character.id)
            else:
                return tr(
                    "Nothing was changed. Give a mode ({modes}), characters "
                    "({characters}, or all), or a switch ({switches}) with on or off.",
                    modes=", ".join(Mode),
                    characters=", ".join(offered),
                    switches=", ".join(each.word for each in SWITCHES),
                )
        cast = None
        if any(signed.values()):
            start = signed[""] or (await self._room_settings.of(room)).cast or offered
            cast = [id_ for id_ in offered if id_ in {*start, *signed["+"]} - {*signed["-"]}]
            if not cast:
                return tr("A room needs one character at least. For none: /setup off")
        if mode or cast:
            await self._room_settings.set_up(room, mode=mode, cast=cast and as_saved(cast, offered))
        for switch, is_on in switches.items():
            await switch.turn(self._room_settings, room, is_on)
        return _panel(await self._room_settings.of(room), list(offered.values()))

    def _phrases(self, known: Cast, text: str) -> Iterator[str]:
        """Its words, with those of one character's name kept together."""
        words = text.lower().replace(",", " ").split()
        while words:
            sizes = range(min(len(words), MOST_WORDS_IN_A_NAME), 1, -1)
            size = next((n for n in sizes if known.find(" ".join(words[:n]).lstrip("+-"))), 1)
            yield " ".join(words[:size])
            del words[:size]


def _switches_in(text: str) -> tuple[dict[Switch, bool], str]:
    """How each that is named is to stand, and the rest of the text."""
    found = {}
    for switch in SWITCHES:
        if words := switch.pattern.findall(text):
            found[switch] = words[-1].lower() == "on"
        text = switch.pattern.sub(" ", text)
    return found, text


def _panel(settings: RoomSettings, offered: Sequence[Character]) -> CommandAnswer:
    chosen = [each for each in offered if settings.has_in_cast(each.id)]
    lines = [
        tr("Mode: {mode}.", mode=settings.mode) + " " + tr(MEANINGS[settings.mode]),
        tr("Cast: {names}.", names=", ".join(each.name for each in chosen) or tr("nobody")),
        *(tr(each.when_on if each.is_on(settings) else each.when_off) for each in SWITCHES),
        *([tr("Hushed for now.")] if settings.hushed else []),
    ]
    modes = [
        Button("✓ " * (mode is settings.mode) + tr(MODE_LABELS[mode]), f"/setup {mode}")
        for mode in Mode
    ]
    toggles = [
        Button(f"✓ {each.name}", f"/setup -{each.id}")
        if each in chosen
        else Button(each.name, f"/setup +{each.id}")
        for each in offered
        if len(offered) > 1 and len(f"/setup +{each.id}".encode()) <= LONGEST_BUTTON_BYTES
    ]
    everyone = [Button(tr("Everyone"), "/setup all")] if settings.cast else []
    buttons = (*modes, *(each.button(settings) for each in SWITCHES), *toggles)
    return CommandAnswer("\n".join(lines), buttons=(*buttons[: MOST_BUTTONS - 1], *everyone))
