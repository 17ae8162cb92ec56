"""Stand-in servers that speak the wire protocols to the real client libraries."""
