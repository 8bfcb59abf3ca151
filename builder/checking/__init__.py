"""`check`: the audit of a stored set."""
