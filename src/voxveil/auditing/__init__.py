"""The audit: attack what a protector releases, measure what is still useful, and report both."""
