"""An account's allow and deny lists."""

from memekin.core.messages import Message, Visibility
from memekin.core.settings import AccountSettings, IdLists


def refusal(settings: AccountSettings, message: Message) -> str | None:
    """Why the account must ignore a message, if it must."""
    if _listed(settings.deny, message):
        return "on the account's deny list"
    if settings.allow != IdLists() and not _listed(settings.allow, message):
        return "not on the account's allow list"
    return None


def _listed(lists: IdLists, message: Message) -> bool:
    room = message.room
    return (
        (lists.dms and room.visibility is Visibility.DIRECT)
        or _bare(message.author.id) in lists.people
        or (room.community is not None and _bare(room.community) in lists.servers)
        or any(chat in lists.chats for chat in room.chats)
    )


def _bare(namespaced: str) -> str:
    return namespaced.partition(":")[2]
