"""What people, the sweep and clean-up are told about an endpoint."""
