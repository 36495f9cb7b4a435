"""Speech, rendered ahead of time."""
