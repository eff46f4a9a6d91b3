"""The sweep: what each design costs in activity F1, and what it tells an eavesdropper."""
