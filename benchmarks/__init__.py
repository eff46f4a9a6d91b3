"""The scripts behind the figures in docs/results.md."""
