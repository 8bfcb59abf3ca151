"""A set on its way to other people: as Parquet files, or as a versioned release on the Hub."""
