"""The gateway: REST, WebSocket, MCP and the web console."""
