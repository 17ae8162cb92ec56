"""Whom a name in an action's arguments means."""

from collections.abc import Sequence
from dataclasses import asdict

from memekin.actions.action import Action, Arguments
from memekin.core.errors import BadArguments
from memekin.core.messages import Message, Person
from memekin.memory.turns import StoredTurn
from memekin.runtime.quoting import Labels


def with_people(
    action: Action, arguments: Arguments, message: Message, window: Sequence[StoredTurn]
) -> Arguments:
    """Only somebody in the conversation can be meant, so a model cannot make up an id."""
    pointed_at = message.member or (message.quote.author if message.quote else None)
    present = [Person(turn.speaker_id, turn.speaker) for turn in window if not turn.by_bot]
    present += filter(None, (message.author, pointed_at))
    found = {}
    for parameter in action.people:
        if (name := arguments.get(parameter)) is not None:
            found[parameter] = asdict(_called(str(name), present))
        elif pointed_at:
            found[parameter] = asdict(pointed_at)
    return {**arguments, **found}


def _called(name: str, present: Sequence[Person]) -> Person:
    meant = {each.id: each for each in present if _plain(each.name) == _plain(name)}
    if len(meant) != 1:
        how_many = "More than one member" if meant else "Nobody who has spoken here lately"
        raise BadArguments(f"{how_many} has that name. Reply to their message instead.")
    return meant.popitem()[1]


def _plain(name: str) -> str:
    return Labels({}).of("", name).casefold()
