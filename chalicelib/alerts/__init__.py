"""Alerts, and the destinations that take them: Slack, EventBridge and SNS."""
