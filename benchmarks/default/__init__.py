"""What the default method hides and keeps. docs/results.md has the figures."""
