"""What programs say: events of each kind, and their counts."""
