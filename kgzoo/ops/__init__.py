"""Tensor operations that know nothing of graphs."""
