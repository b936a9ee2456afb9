"""Training and ranking in several processes."""
