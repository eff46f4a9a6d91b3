"""The parts that need PyTorch. They are imported only to train."""
