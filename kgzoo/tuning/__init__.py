"""Searches for good settings, on validation facts alone."""
