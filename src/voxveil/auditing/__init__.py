"""The audit: attack what a system releases, measure what is still useful, and report both."""
