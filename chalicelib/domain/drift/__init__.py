"""How an endpoint differs from what it should be."""
