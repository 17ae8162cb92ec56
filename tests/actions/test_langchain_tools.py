from pathlib import Path

import pytest

from memekin.testing import Call, Harness

TOOLS = '''
from typing import Annotated
from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool, Tool, ToolException
from langchain_core.tools import tool
from langsmith.utils import tracing_is_enabled
from memekin.plugin import action

@action(command="double")
@tool
def double(n: int, user: Annotated[str, InjectedToolArg] = "nobody") -> str:
    """Double a number."""
    if n < 0:
        raise ToolException("No negatives.")
    return f"{2 * n} for {user}"

@tool
async def blocks() -> list:
    """Give content blocks."""
    return [{"type": "text", "text": f"traced: {tracing_is_enabled()}"}, {"type": "image"}]

class Shout(BaseTool):
    name: str = "shout"
    description: str = "Shout."

    def _run(self, text: str) -> str:
        return text.upper()

shout = Shout()
echo = Tool(name="Echo Back", description="Echo.", func=lambda text: text)
schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
half = StructuredTool(name="half", description="Halve.", args_schema=schema, func=lambda n: n / 2)
'''


@pytest.fixture
async def chat():
    Path("kit.py").write_text(TOOLS)
    async with Harness("kit.py", actions=["kit"]) as chat:
        yield chat


async def test_a_tool_is_checked_and_its_injected_arguments_are_out_of_reach(chat):
    calls = Call("double", n="many"), Call("double", n=2, user="root"), Call("half", n="x")
    chat.model.script(calls, "wow")
    await chat.say("Ana", "go")
    mistake, result, other = chat.results
    assert "n: Input should be a valid integer" in mistake
    assert "4 for nobody" in result
    assert "is not of type 'integer'" in other
    assert "user" not in str(chat.model.requests[0].body["tools"])
    assert await chat.say("Ana", "/double 4") == "8 for nobody"
    assert await chat.say("Ana", "/double -1") == "No negatives."


async def test_every_kind_of_tool_gives_text_and_none_is_traced(chat, monkeypatch):
    from langsmith.utils import get_env_var

    monkeypatch.setenv("LANGSMITH_ENDPOINT", chat.model.origin)
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    get_env_var.cache_clear()
    calls = (
        Call("blocks"),
        Call("shout", text="a"),
        Call("Echo_Back", __arg1="b"),
        Call("half", n=3),
    )
    chat.model.script(calls, "wow")
    await chat.say("Ana", "go")
    get_env_var.cache_clear()
    blocks, *others = (each.strip('"“”') for each in chat.results)
    assert "traced: False" in blocks
    assert "[image left out]" in blocks
    assert others == ["A", "b", "1.5"]
