"""The benchmarks of docs/asr-results.md."""
