"""The figures of a mapping."""
