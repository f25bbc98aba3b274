"""Checkpoint to ONNX to engine. Needs the `train` extra."""
