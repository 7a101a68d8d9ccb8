"""Application Auto Scaling: scalable targets with their policies, alarms and scheduled actions."""
