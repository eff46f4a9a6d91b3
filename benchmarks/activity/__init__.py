"""Measurements of `voxveil activity` besides its sweep."""
