"""The parts of the ranker: reading a query, matching turns, and choosing among them."""
