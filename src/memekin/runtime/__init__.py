"""A message's way from the inbox, over the floor and through a turn, to the outbox."""
