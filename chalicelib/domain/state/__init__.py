"""What the service remembers of an endpoint, and what it has just seen."""
