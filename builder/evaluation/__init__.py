"""Scoring models: tasks.py lists the comparisons, scoring.py fills the table of scores, results.py sums it up."""
