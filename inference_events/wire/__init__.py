"""Every spelling of an event, read and written: ours, the short one and Unity's two."""
