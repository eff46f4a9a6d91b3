"""Training the two small networks, with PyTorch."""
