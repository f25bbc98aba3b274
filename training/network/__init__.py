"""DrawnNet in PyTorch."""
