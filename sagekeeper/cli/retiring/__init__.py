"""Takes an endpoint down, with the person's own credentials."""
