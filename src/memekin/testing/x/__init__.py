"""A stand-in for the part of X's v2 API that a bot uses."""

from memekin.testing.x.server import XServer
from memekin.testing.x.world import Bot, Post, User

__all__ = ["Bot", "Post", "User", "XServer"]
