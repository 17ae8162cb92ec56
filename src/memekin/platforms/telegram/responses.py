"""Members' reactions and votes, as plugins' hooks are told of them."""

from contextlib import suppress

from memekin.core.messages import MemberReaction, Person, Vote
from memekin.platforms.telegram.client import MALFORMED, Json
from memekin.platforms.telegram.content import name_of
from memekin.platforms.telegram.ids import ChatAddress
from memekin.platforms.telegram.incoming import reaction_key
from memekin.platforms.telegram.outgoing import poll_id


def responses_in(update: Json, account: str) -> list[MemberReaction | Vote]:
    """None for what is anonymous, or cannot be read."""
    with suppress(*MALFORMED):
        if (answer := update.get("poll_answer")) and "voter_chat" not in answer:
            id_, option = f"{account}:{update['update_id']}", next(iter(answer["option_ids"]), None)
            return [Vote(id_, _person(answer["user"]), poll_id(answer["poll_id"]), option)]
        # In a forum, Telegram does not say in which topic the message is.
        if (news := update.get("message_reaction")) and not news["chat"].get("is_forum"):
            address = ChatAddress(account, str(news["chat"]["type"]), int(news["chat"]["id"]))
            person, message = _person(news["user"]), address.message_id(int(news["message_id"]))
            added = (each for each in news["new_reaction"] if each not in news["old_reaction"])
            return [MemberReaction(person, address.room, message, reaction_key(it)) for it in added]
    return []


def _person(user: Json) -> Person:
    return Person(f"telegram:{int(user['id'])}", name_of(user), bool(user["is_bot"]))
