"""The benchmarks of docs/interview-results.md."""
