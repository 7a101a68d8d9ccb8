"""Each story makes what it needs, tries something on it, and records what it saw."""
