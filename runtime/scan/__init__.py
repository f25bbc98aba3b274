"""Scanning a tree of files, so that a kill at any moment loses and doubles nothing."""
