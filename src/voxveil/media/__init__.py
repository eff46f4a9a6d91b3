"""Decoding and encoding in blocks of (frames, channels), with full scale at 1."""
