"""Networks, data, synthesis, losses, the training loop and metrics. Needs the `train` extra."""
