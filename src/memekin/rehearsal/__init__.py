"""A day of group chat and posts, played to the real cast on a fake clock."""
