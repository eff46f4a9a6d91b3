"""Collections of recordings, one module a format."""
