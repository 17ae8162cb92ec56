"""A chat key's users and their own memory. Words go in bodies, so that no log of URLs has them."""

from typing import Annotated

from fastapi import APIRouter, Depends

from memekin.api.auth.access import Talker
from memekin.api.chat.talks import ApiChats
from memekin.api.dependencies import Injected
from memekin.api.errors import StrictBody
from memekin.api.memory.user import UserMemory
from memekin.api.memory.user_fields import (
    USUAL_HITS,
    ById,
    ByWords,
    CharacterId,
    Everything,
    Forgotten,
    Limit,
    RecalledMemories,
    Remembered,
    Text,
    User,
)
from memekin.characters import Cast
from memekin.memory.knowledge.knowledge import CurrentKnowledge
from memekin.memory.memory import Memory
from memekin.runtime.privacy.forgetting import Forgetting

router = APIRouter(tags=["user"])


class _OfAUser(StrictBody):
    user: User = None


class ToRemember(_OfAUser):
    character: CharacterId
    text: Text


class ToRecall(_OfAUser):
    character: CharacterId
    query: Text
    limit: Limit = USUAL_HITS


class ToForget(_OfAUser):
    id: ById = None
    words: ByWords = None
    everything: Everything = False


async def _user_memory(
    cast: Injected[Cast],
    forgetting: Injected[Forgetting],
    knowledge: Injected[CurrentKnowledge],
    memory: Injected[Memory],
    talks: Injected[ApiChats],
    caller: Talker,
) -> UserMemory:
    return UserMemory(cast, forgetting, knowledge, memory, talks, caller)


OwnMemory = Annotated[UserMemory, Depends(_user_memory)]


@router.post("/v1/user/remember")
async def remember(body: ToRemember, memory: OwnMemory) -> Remembered:
    """Has a character remember a user's words without replying.

    It is refused for a user who opted out.
    """
    memory.caller.require_memory(body.user)
    return await memory.of(body.user).remember(body.character, body.text)


@router.post("/v1/user/recall")
async def recall(body: ToRecall, memory: OwnMemory) -> RecalledMemories:
    """Searches what a character would recall for a user."""
    return await memory.of(body.user).recall(body.character, body.query, body.limit)


@router.post("/v1/user/forget")
async def forget(body: ToForget, memory: OwnMemory) -> Forgotten:
    """Erases some or all of a user's memories.

    Give one `id`, some `words`, or `everything`. It covers every character, and takes the replies
    that drew on them.
    """
    memory.caller.require_memory(body.user)
    return await memory.of(body.user).forget(body.id, body.words, everything=body.everything)
