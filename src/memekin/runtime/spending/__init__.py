"""Counting what the models cost, and holding it under the owner's caps."""
