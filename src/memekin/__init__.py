"""Memekin turns memes into characters that live in a community."""
