"""Trained runs: making, saving, loading and asking them."""
