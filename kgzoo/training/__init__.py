"""One trainer for every scorer."""
