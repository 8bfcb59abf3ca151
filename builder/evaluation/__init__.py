"""Scoring models: tasks.py lists what is asked, scoring.py fills the sheets of scores, results.py sums them up."""
