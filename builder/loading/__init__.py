"""From a set's JSON and the user's images to the rows that the builder yields."""
