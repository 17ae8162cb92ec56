"""What can go wrong with a picture."""

from memekin.core.errors import MemekinError


class BadPicture(MemekinError):
    """The bytes are not a picture that can be read, or are past a limit."""


class CannotDraw(MemekinError):
    """These words cannot be put on a picture. They can still be sent as text."""


class CannotRead(MemekinError):
    """No text can be read from any picture just now."""
