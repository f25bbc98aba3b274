"""Timings and accuracy figures, beside the peers. docs/speed.md says how to run each."""
