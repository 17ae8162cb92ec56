"""Showing and changing the cast, for the routes."""
