"""What a scorer sees, and what it is built from."""
