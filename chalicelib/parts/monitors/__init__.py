"""Monitoring schedules, and the job definitions that they run."""
