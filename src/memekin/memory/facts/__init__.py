"""What members said of people and things, and how they wish to be treated."""
