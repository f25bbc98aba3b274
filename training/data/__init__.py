"""Labelled drawings: reading them, varying them, and batching them."""
