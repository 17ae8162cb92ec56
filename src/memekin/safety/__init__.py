"""What a character must not say, and when it must drop the act."""
