"""A time to come, as members write it in English."""

from memekin.core.when.moments import When, in_words
from memekin.core.when.reading import split_request, when_in

__all__ = ["When", "in_words", "split_request", "when_in"]
