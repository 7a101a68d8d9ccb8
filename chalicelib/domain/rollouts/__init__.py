"""A rollout's life: why it is due, how it waits, starts and ends."""
