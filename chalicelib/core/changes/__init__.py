"""What is said and done about it: findings, steps, plans, rollouts and history."""
