"""Hide who is speaking, keep what is said, and measure what still leaks."""
