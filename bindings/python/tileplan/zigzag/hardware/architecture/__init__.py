"""Memories and their ports."""
