"""One recording, from a file or an array."""
