"""What the characters remember, and who may hear it."""
