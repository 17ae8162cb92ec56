"""Writing a new character from a picture or a few words."""
