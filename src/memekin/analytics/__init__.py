"""Counts of what the cast does. They hold no text."""
