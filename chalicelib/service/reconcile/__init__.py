"""The worker's pass over one endpoint."""
