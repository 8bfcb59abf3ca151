"""The review: `page` draws a sample for people to judge, `agreement` compares two readers, `apply` makes a new set."""
