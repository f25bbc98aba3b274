"""Finds, for every cell on a connector, the cheapest way along the line to a tail and to a head.

Each cell says how its line goes on, both ways. A hop between two cells is cheap when they agree,
so a way passes straight through crossings. Costs are in pixels of disagreement.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from runtime.card import PATH_STEPS
from runtime.decoding.cells import HERE
from runtime.decoding.maps import cells_at, find_peaks, read_points
from runtime.geometry import Array, lengths

_AHEAD = np.array(PATH_STEPS[HERE:], np.float32)
# Where a hop may lead: the cells around the walker, and around two of its points ahead, as (point, x, y).
_SPOTS = np.array(
    [(0, x, y) for x in range(-2, 3) for y in range(-2, 3) if x or y]
    + [(point, x, y) for point in (1, 2) for x in (-1, 0, 1) for y in (-1, 0, 1)]
)
_BETWEEN = np.array([0.25, 0.5, 0.75], np.float32)[:, None, None]
_NO_TIP = 60.0  # the cost of stopping where there is no tail or head
_IN_THE_OPEN = 50.0
_TURNING_ROUND = 5.0
_WRONG_WAY = 1.0  # for each hop against a cell's own direction
_MOST_HOPS = 200


@dataclass(frozen=True)
class Ways:
    """Each is (2, 2n): to a tail, then to a head; for cell i facing forwards, and for i + n backwards."""

    costs: Array
    hops: Array  # the next walker, or itself at the end
    last: Array  # the walker at the end
    tips: Array  # (2, 2n, 3): x, y and heat of the tip that a walker would stop at


def find_ways(points: Array, heat: Array, index: Array, ends: Array, in_the_open: Array, stride: int) -> Ways:
    """`points` is (n, PATH_POINTS, 2) and `heat` its map's; `index` maps a cell to its number, or -1.

    `in_the_open` says which cells are far from every node.
    """
    count = len(points)
    walkers = np.concatenate([points, points[:, ::-1]])
    start, goal, cost = _hops(walkers, heat, index, stride)
    firsts = np.flatnonzero(np.diff(start, prepend=-1))
    movers, results = start[firsts], []
    for end, maps in enumerate((ends[:3], ends[3:])):
        stopping, tips = _stops(walkers, maps, stride)
        # A weak tip far from any node is mostly a joint in a connector that was drawn in pieces.
        stopping += _IN_THE_OPEN * np.tile(in_the_open, 2) * np.minimum(2 * (0.85 - tips[:, 2]), 1).clip(0)
        own_cost = cost + _WRONG_WAY * ((goal >= count) == bool(end))
        best, hops = stopping.copy(), np.arange(2 * count)
        for _ in range(_MOST_HOPS if len(start) else 0):
            through = np.minimum.reduceat(own_cost + best.take(goal), firsts)
            improves = (through < best.take(movers)).nonzero()[0]
            if not len(improves):
                break
            best[movers[improves]] = through[improves]
        taken = (own_cost + best[goal] <= best[start]) & (best[start] < stopping[start])
        hops[start[taken]] = goal[taken]
        last = hops
        for _ in range(8):
            last = last[last]
        results.append((best, hops, last, tips))
    return Ways(*map(np.stack, zip(*results)))


def _hops(walkers: Array, heat: Array, index: Array, stride: int) -> tuple[Array, Array, Array]:
    """Every plausible hop, sorted by its first walker: both walkers, and its cost."""
    count, here = len(walkers) // 2, walkers[:, HERE]
    # Near cells go round corners; far ones pass over crossings and gaps.
    rows, columns = cells_at(walkers[:, HERE + np.array([0, 2, 3])], index.shape, stride)
    width = index.shape[1] + 4
    spots = ((rows + 2) * width + columns + 2)[:, _SPOTS[:, 0]] + _SPOTS[:, 2] * width + _SPOTS[:, 1]
    cells = cv2.copyMakeBorder(index, 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=(-1,)).take(spots)
    start = np.nonzero(cells >= 0)[0]
    goal = cells[cells >= 0].astype(np.intp)
    origins = here.take(start, 0)
    step = here.take(goal, 0) - origins
    length = lengths(step)
    reach = (length > 20).astype(int) + (length > 42)

    offsets = walkers[:, HERE + 1 : HERE + 4] - here[:, None]
    spans = lengths(offsets)
    heading_x, heading_y = (offsets[..., axis] / np.maximum(spans, 1e-3) for axis in (0, 1))
    # Where the network cannot tell which way a line runs, its points shrink together.
    sureness = np.minimum(spans / (0.6 * _AHEAD), 1)

    def disagreement(walker: Array, x: Array, y: Array) -> Array:
        own = 3 * walker + reach
        ahead_x, ahead_y, sure = heading_x.take(own), heading_y.take(own), sureness.take(own)
        along, aside = x * ahead_x + y * ahead_y, np.abs(x * ahead_y - y * ahead_x)
        return (
            sure * (2 * np.maximum(aside - 1.5, 0) + 6 * np.maximum(4 - along, 0)) + (1 - sure) * 0.3 * length
        )

    x, y = np.ascontiguousarray(step.T)
    cost = 0.3 + 2.0 * (reach == 2) + disagreement(start, x, y)
    between = origins + stride / 2 + _BETWEEN * step
    cost += 0.4 * length * np.maximum(0.75 - heat[cells_at(between, heat.shape, stride)], 0).sum(0)
    # The goal may face either way, and looks back along the hop.
    goals = np.stack([goal, goal + count], 1)
    costs = np.stack([cost + disagreement(goal + count, -x, -y), cost + disagreement(goal, -x, -y)], 1)
    costs += _TURNING_ROUND * ((start >= count)[:, None] != [False, True])
    plausible = (costs < _NO_TIP) & (length > 3)[:, None]
    return start[np.nonzero(plausible)[0]], goals[plausible], costs[plausible]


def tip_cost(heat: Array) -> Array:
    return _NO_TIP * (1 - heat) ** 3


def _stops(walkers: Array, maps: Array, stride: int) -> tuple[Array, Array]:
    """What it costs each walker to stop at the best tip of one kind, and that tip."""
    here, soon, later = (walkers[:, HERE + k] for k in (0, 1, 2))
    costs = _NO_TIP + 0.7 * lengths(later - here)
    tips = np.column_stack([soon, np.zeros(len(here))])
    rows, columns, heat = find_peaks(maps[0], 0.05, 1000)
    peaks = read_points(maps[1:], rows, columns, stride)[:, 0]
    peak, walker = np.nonzero(
        (np.abs(peaks[:, :1] - here[:, 0]) < 20) & (np.abs(peaks[:, 1:] - here[:, 1]) < 20)
    )
    at = peaks[peak]
    cost = (
        tip_cost(heat[peak])
        + 1.5 * np.maximum(lengths(at - here[walker]) - 8, 0)
        + 1.0 * np.maximum(lengths(at - later[walker]) - 5, 0)  # the line goes on past this tip
    )
    order = np.argsort(-cost)
    order = order[cost[order] < costs[walker[order]]]
    costs[walker[order]], tips[walker[order]] = cost[order], np.column_stack([at, heat[peak]])[order]
    return costs.astype(float), tips
