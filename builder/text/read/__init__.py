"""From a report's text to observations."""
