"""Scheduled posts: from a slot, through a draft, to one message."""
