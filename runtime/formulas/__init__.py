"""Handwritten math: ink to candidate symbols, those to a tree, and the tree to LaTeX."""
