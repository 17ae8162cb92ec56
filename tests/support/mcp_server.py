"""An MCP server made with the official SDK. As a program, it serves over stdio."""

import asyncio
import os
import sys
from pathlib import Path

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations

DOGE = Path(__file__).parents[2] / "characters/doge.png"


def build():
    server = MCPServer("kit", log_level="CRITICAL")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    @server.tool(name="shop.buy", description="Buy it. " * 500)
    def buy() -> str:
        raise ToolError("Sold out.")

    @server.tool()
    def draw() -> Image:
        return Image(path=DOGE)

    @server.tool()
    def about() -> dict:
        print("noise\n" * 50_000, file=sys.stderr)
        return {"pid": os.getpid(), "env": sorted(os.environ)}

    @server.tool()
    async def hang() -> str:
        await asyncio.Event().wait()

    @server.tool()
    def die() -> str:
        os._exit(1)

    return server


if __name__ == "__main__":
    build().run()
