"""Who did what to an endpoint, and what it served when."""
