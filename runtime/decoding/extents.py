"""A connector's box, by the vote of the cells along it. Distances are in detector pixels."""

from __future__ import annotations

import numpy as np

from runtime.decoding.cells import HERE, LineCells
from runtime.decoding.maps import side_weights
from runtime.geometry import Array, bounding_box, lengths
from runtime.paths import Paths

_HEAD_ROOM = np.array([-25, -25, 25, 25])
_ON_PATH = 6.0


def voted_boxes(line: LineCells, cells: Array, counts: Array, paths: Paths) -> Array:
    """`cells` are the numbers of all voters, and `counts` says how many each path has."""
    hulls, starts, spots = paths.boxes, counts.cumsum() - counts, line.points[cells, HERE]
    heads, inner = paths.ends[:, 1], hulls.copy()
    say = line.heat[cells] * (1 + 6 * np.exp(-lengths(spots - heads.repeat(counts, 0)) / 15))
    # A branch that ends on another connector is traced on to that one's head, but its box stops short.
    same_head = (heads[:, None] == heads).all(2)
    for number in np.flatnonzero(same_head.sum(1) > 1).tolist():
        own = slice(starts[number], starts[number] + counts[number])
        on_trunk = _belongs_to_a_fellow(line.points[cells[own]], paths, number, same_head[number])
        say[own] *= np.where(on_trunk, 1e-4, 1)
        inner[number] = bounding_box(np.vstack([paths.ends[number, 0], spots[own][~on_trunk]]))
    weights = say[:, None] * side_weights(inner.repeat(counts, 0), spots)
    means = np.add.reduceat(weights * line.boxes[cells], starts) / np.add.reduceat(weights, starts)
    # The box holds the path, and reaches beyond it by an arrowhead at most.
    return np.clip(means, np.minimum(inner, hulls + _HEAD_ROOM), np.maximum(inner, hulls + _HEAD_ROOM))


def _belongs_to_a_fellow(points: Array, paths: Paths, number: int, fellows: Array) -> Array:
    """For each cell: whether it lies on one of those paths, and says that it comes from that one's tail."""
    to_tails = lengths(points[:, :1] - paths.ends[:, 0])
    is_nearer = fellows & (to_tails < to_tails[:, number, None])
    return np.any(is_nearer & (paths.distances(points[:, HERE]) < _ON_PATH), 1)
