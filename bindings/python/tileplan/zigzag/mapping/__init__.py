"""Loops and data movement."""
