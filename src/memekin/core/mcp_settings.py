"""An MCP server whose tools characters may list."""

from memekin.core.section import Section


class McpServer(Section):
    command: str | None = None
    url: str | None = None
