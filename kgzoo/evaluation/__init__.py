"""Filtered ranking of any slot, for every scorer."""
