"""The records, errors, limits and seeded choices that every other part uses."""
