"""From observations and facts to sentences."""
