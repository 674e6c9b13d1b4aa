"""Loop nests and plots."""
