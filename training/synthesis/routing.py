"""Where a connector runs: from side to side, around nodes, and not along another connector."""

from __future__ import annotations

import numpy as np

from runtime.geometry import Array, arc_lengths, box_centres, box_sizes, lengths, points_along, resample
from training.synthesis.hand import normal, rounded, unit
from training.synthesis.sketch import Sketch

SIDES = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])
_POINTED = ("decision", "connection", "gateway", "event", "state")


def port(sketch: Sketch, node: int, side: Array, spread: float = 0.08) -> Array:
    """Where a connector meets a node on that side: on its outline, or a little short of it."""
    symbol, rng = sketch.symbols[node], sketch.rng
    across = normal(side)
    spread *= 0.15 if symbol.kind.endswith(_POINTED) else 1
    aim = box_centres(symbol.box) + across * (np.abs(across) @ box_sizes(symbol.box)) * np.clip(
        rng.normal(0, spread), -0.35, 0.35
    )
    points = sketch.strokes[node].points - aim
    in_line = points[(np.abs(points @ across) < 4) & (points @ side > 0)]
    reach = (in_line @ side).max() if len(in_line) else np.abs(side) @ box_sizes(symbol.box) / 2
    return aim + side * (reach + sketch.hand.shortfall())


def is_clear(sketch: Sketch, route: Array, crossings: int, but: int | None = None) -> bool:
    """Whether the route misses every obstacle `but` one, and meets other connectors only to cross them."""
    points = resample(route, 8)[2:-2]
    boxes = sketch.obstacles if but is None else np.delete(sketch.obstacles, but, 0)
    if ((points[:, None] > boxes[:, :2] - 4) & (points[:, None] < boxes[:, 2:] + 4)).all(2).any():
        return False
    near = np.abs(points[:, None] - sketch.traffic).max(2).min(1, initial=np.inf) < 8
    return int(near.sum()) <= 2 * crossings


def _elbows(start: Array, out: Array, end: Array, back: Array, sketch: Sketch) -> Array | None:
    """Right angles from `start`, leaving towards `out`, to `end`, arriving against `back`."""
    rng = sketch.rng
    first, last = (
        p + side * (18 + rng.exponential(sketch.hand.detour)) for p, side in ((start, out), (end, back))
    )
    corner = np.array([first[0], last[1]] if rng.random() < 0.5 else [last[0], first[1]])
    route = [start]
    for point in (first, corner, last, end):
        if len(route) > 1 and np.abs(normal(route[-1] - route[-2]) @ (point - route[-1])) < 1e-6:
            route.pop()
        route.append(point)
    steps = np.diff(route, axis=0)
    fits = len(steps) and lengths(steps).min() > 14 and steps[0] @ out > 0 and steps[-1] @ back < 0
    return np.array(route) if fits else None


def find_route(sketch: Sketch, source: int, target: int, crossings: int = 0) -> Array | None:
    """One of the simplest ways between two nodes."""
    rng = sketch.rng
    offset = box_centres(sketch.symbols[target].box) - box_centres(sketch.symbols[source].box)
    facing = SIDES[(SIDES @ offset).argmax()]
    aligned = abs(normal(facing) @ offset) < 22
    if aligned or rng.random() < 0.15:
        straight = np.array([port(sketch, source, facing), port(sketch, target, -facing)])
        if aligned and rng.random() < 0.7:
            straight[1] -= 0.7 * normal(facing) * (normal(facing) @ (straight[1] - straight[0]))
        if facing @ (straight[1] - straight[0]) > 12 and is_clear(sketch, straight, crossings):
            return straight
    starts, ends = ([port(sketch, node, side, 0.17) for side in SIDES] for node in (source, target))
    routes = [
        route
        for a, b in rng.integers(0, 4, (26, 2))
        if (route := _elbows(starts[a], SIDES[a], ends[b], SIDES[b], sketch)) is not None
    ]
    routes.sort(key=lambda route: arc_lengths(route)[-1] + 70 * len(route))
    return next((route for route in routes[:9] if is_clear(sketch, route, crossings)), None)


def find_merge(sketch: Sketch, source: int, edge: int) -> Array | None:
    """A way from a node to the side of another connector."""
    path, rng = sketch.symbols[edge].path, sketch.rng
    assert path is not None
    total = arc_lengths(path)[-1]
    if total < 42:
        return None
    before, after = points_along(path, rng.uniform(14, total - 26) + np.array([-3, 3]))
    for out in rng.permutation(np.tile(SIDES, (3, 1))):
        back = SIDES[(SIDES @ normal(after - before) * rng.choice([-1, 1])).argmax()]
        route = _elbows(port(sketch, source, out), out, (before + after) / 2 + back, back, sketch)
        if route is not None and len(route) < 5 and is_clear(sketch, route, 0):
            return route
    return None


def softened(sketch: Sketch, route: Array, curvy: bool) -> Array:
    """Corners as a hand takes them: not quite square, and sometimes in a wide curve."""
    if len(route) == 2:
        return route
    route = route.copy()
    route[1:-1] += sketch.rng.normal(0, 1.6 * sketch.hand.shake, route[1:-1].shape)
    if curvy:
        curve = rounded(route, 3)
        return curve if is_clear(sketch, curve, 2) else route
    return rounded(resample(route, 12), 1) if sketch.rng.random() < 0.3 else route


def arc(start: Array, end: Array, bend: float) -> Array:
    """A curve whose middle lies `bend` to the side of the straight line."""
    share = np.linspace(0, 1, 40)[:, None]
    return start + share * (end - start) + 4 * share * (1 - share) * bend * normal(unit(end - start))
