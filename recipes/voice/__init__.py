"""The recipe for the voice detector of `voxveil activity`."""
