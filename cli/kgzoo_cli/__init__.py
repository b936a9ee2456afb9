"""The `kgzoo` command, thin over the public API."""
