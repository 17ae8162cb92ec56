"""What members feel, and what the characters feel in turn."""
