"""The sensor and the hub. Nothing here needs PyTorch."""
