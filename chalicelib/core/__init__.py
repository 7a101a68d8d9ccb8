"""The vocabulary. It is pure, and knows nothing of an endpoint's state."""
