"""Results for people: the page, its charts, and the tables that it shares with LaTeX and the terminal."""
