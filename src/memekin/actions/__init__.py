"""Loading plugins, and running their code where it cannot hold up the cast."""
