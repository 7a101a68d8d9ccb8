"""What a user wants of an endpoint, and how that is checked."""
