"""Random graphs on a grid, grown in any direction, with branches."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from runtime.geometry import Array
from training.synthesis.hand import normal


def grow(count: int, flow: Array, rng: Generator) -> tuple[Array, list[tuple[int, int]]]:
    """(n, 2) grid cells from zero, and the edges of a tree over them."""
    side = normal(flow).round().astype(int)
    cells, edges = [(0, 0)], list[tuple[int, int]]()
    longest = rng.integers(3, 10)
    for _ in range(6 * count):
        if len(cells) == count:
            break
        parent = len(cells) - 1 if rng.random() < 0.68 else int(rng.integers(len(cells)))
        children = sum(source == parent for source, _ in edges)
        turn = side * rng.choice([-1, 1])
        if children or np.array(cells[parent]) @ flow >= longest or rng.random() < 0.12:
            step = (turn, turn, turn + flow, turn + flow, -flow)[rng.integers(5)]
        else:
            step = flow
        cell = tuple((cells[parent] + step).tolist())
        if cell not in cells and children < 2 + (rng.random() < 0.1) and (parent or not children):
            edges.append((parent, len(cells)))
            cells.append(cell)
    return np.array(cells) - np.min(cells, 0), edges


def place(cells: Array, sizes: Array, gap: float, jitter: float, rng: Generator) -> Array:
    """Centres for nodes of those sizes, with each row and column as wide as it must be."""
    centres = np.zeros(cells.shape)
    for axis in (0, 1):
        widths = np.zeros(cells[:, axis].max() + 1)
        np.maximum.at(widths, cells[:, axis], sizes[:, axis])
        gaps = gap * np.exp(rng.normal(0.1, 0.25, len(widths)))
        centres[:, axis] = (np.cumsum(widths + gaps) - widths / 2)[cells[:, axis]]
    return centres + rng.normal(0, jitter, centres.shape).clip(-gap / 5, gap / 5)
