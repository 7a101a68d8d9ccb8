"""Which revision is wanted, and which should serve meanwhile."""
