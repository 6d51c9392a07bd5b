"""Event logs to the store, each line exactly once."""
