"""Interfaces that other programs already speak: OpenAI's chat completions, and MCP."""
