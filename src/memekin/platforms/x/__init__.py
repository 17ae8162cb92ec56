"""X, through tweepy, which is loaded by the first call that an account makes."""

from memekin.platforms.x.adapter import XPlatform

__all__ = ["XPlatform"]
