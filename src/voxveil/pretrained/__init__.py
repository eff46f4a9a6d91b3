"""Pretrained models: pinned files, and one thin wrapper a model."""
