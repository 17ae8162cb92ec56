from pathlib import Path

import pytest

from memekin.core.errors import ActionError, BadArguments
from tests.support.plugins import loaded

ORDER = '''\
from __future__ import annotations
import enum, threading
from typing import Annotated, Literal
from pydantic import AfterValidator, BaseModel, Field
from memekin.plugin import *

class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"

class Note(BaseModel):
    title: str

@action
def order(
    context: Context,
    count: Annotated[int, "How many", Field(ge=1)],
    size: Size = Size.SMALL,
    sauce: Literal["hot", "mild"] | None = None,
    extras: list[str] | None = None,
    note: Note | None = None,
    friend: Person | None = None,
    tip: float = Field(0.5, description="In dollars"),
):
    """Order chips.

    Args:
        extras (list): What goes
            on top.

    Returns:
        The order.
    """
    return [context, count, size, sauce, extras, note, friend and friend.name, tip]

def off_the_loop(text):
    if threading.current_thread() is threading.main_thread() or text == "no":
        raise ValueError("not that")
    return text.upper()

@action
async def shout(text: Annotated[str, AfterValidator(off_the_loop)] = ""):
    "Shout."
    return text or None
'''


@pytest.fixture
def actions():
    Path("plugins").mkdir()
    Path("plugins/chips.py").write_text(ORDER)
    plugins = loaded()
    assert plugins.failures == {}
    return plugins.actions


async def called(action, **arguments):
    return await action.call(action.check(arguments), "context")


def test_the_signature_and_docstring_are_a_compact_schema(actions):
    order = actions["order"]
    assert (order.tool.description, order.people) == ("Order chips.", {"friend"})
    assert order.tool.schema["required"] == ["count"]
    note = {"title": {"type": "string"}}
    assert order.tool.schema["properties"] == {
        "count": {"type": "integer", "minimum": 1, "description": "How many"},
        "size": {"type": "string", "enum": ["small", "large"], "default": "small"},
        "sauce": {"type": "string", "enum": ["hot", "mild"]},
        "extras": {
            "type": "array",
            "items": {"type": "string"},
            "description": "What goes on top.",
        },
        "note": {"type": "object", "properties": note, "required": ["title"]},
        "friend": {"type": "string", "description": "A member's name"},
        "tip": {"type": "number", "description": "In dollars", "default": 0.5},
    }


async def test_words_are_taken_for_values_and_the_result_is_json(actions):
    ana = {"id": "x:1", "name": "Ana"}
    given = {"count": "20", "size": "Large", "extras": '["salt", 7]', "friend": ana, "tip": None}
    result = await called(actions["order"], **given)
    assert result == '["context",20,"large",null,["salt","7"],null,"Ana",0.5]'


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({}, "`count` is missing."),
        ({"count": "few"}, "`count` should be a valid integer."),
        ({"count": 0}, "`count` should be greater than or equal to 1."),
        ({"count": 1, "sauce": "red"}, "`sauce` should be 'hot' or 'mild'."),
        ({"count": 1, "tip": "nan"}, "`tip` should be a finite number."),
        ({"cuont": 1}, "There is no argument `cuont` (did you mean `count`?)."),
        ({"count": 1, "note": {}}, "`note.title` will not do: Field required."),
    ],
)
def test_bad_arguments_get_one_short_sentence(actions, arguments, text):
    with pytest.raises(BadArguments) as caught:
        actions["order"].check(arguments)
    assert str(caught.value) == text


def test_no_argument_can_stand_for_the_context(actions):
    with pytest.raises(BadArguments, match="no argument `context`"):
        actions["order"].check({"count": 1, "context": "mine"})


async def test_a_plugins_own_validator_runs_in_its_thread(actions):
    assert await called(actions["shout"], text="hi") == "HI"
    assert await called(actions["shout"]) == ""
    with pytest.raises(ActionError, match="`text` will not do: not that"):
        await called(actions["shout"], text="no")
