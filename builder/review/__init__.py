"""The review: `page` draws a sample for people to judge, and `apply` makes a new set of their verdicts."""
