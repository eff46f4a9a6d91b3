"""Whole jobs: plan the work, do it a file at a time, and report."""
