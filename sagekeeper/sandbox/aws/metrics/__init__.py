"""Simulated requests, and what CloudWatch shows of them."""
