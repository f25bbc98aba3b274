"""The targets and losses of the paper, where the small model has its own."""
