"""Takes in one look at an endpoint."""
