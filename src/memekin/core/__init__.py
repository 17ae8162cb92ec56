"""Shared types, the platform and model protocols, errors, the clock and the settings."""
