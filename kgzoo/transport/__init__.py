"""Entropic optimal transport between two clouds of vectors, in bounded memory."""
