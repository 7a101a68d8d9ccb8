"""IAM: what each call needs, and whether a policy allows it."""
