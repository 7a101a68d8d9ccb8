"""Says whether a model answers worse than what it is compared with."""
