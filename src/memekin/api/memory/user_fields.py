"""What a caller sends and gets when it works on a user's memory, over REST and over MCP."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from memekin.api.auth.keys import LONGEST_USER
from memekin.api.errors import NOT_BLANK
from memekin.core.text import LONGEST_MESSAGE

USUAL_HITS = 10

CharacterId = Annotated[str, Field(max_length=200, description="A character's id.")]
User = Annotated[
    str | None,
    Field(max_length=LONGEST_USER, description="Whose memory, if the caller has several users."),
]
Text = Annotated[str, Field(max_length=LONGEST_MESSAGE, pattern=NOT_BLANK)]
Limit = Annotated[int, Field(ge=1, le=50, description="The most memories to return.")]
ById = Annotated[
    str | None, Field(max_length=500, description="One memory, as remember or recall named it.")
]
ByWords = Annotated[Text | None, Field(description="Every memory that has all of these words.")]
Everything = Annotated[
    bool, Field(strict=True, description="All that the user has said, to every character.")
]


class Remembered(BaseModel):
    id: str = Field(description="By which it can be forgotten.")


class RecalledMemory(BaseModel):
    id: str | None = Field(description="Null for a passage of the character's knowledge.")
    text: str
    speaker: str = Field(description="For knowledge, its source.")
    at: datetime | None
    outdated: bool = Field(description="Its speaker has since said otherwise.")


class RecalledMemories(BaseModel):
    memories: list[RecalledMemory] = Field(description="The most relevant first.")


class Forgotten(BaseModel):
    erased: int = Field(description="How many memories. Replies drawn from them went too.")
