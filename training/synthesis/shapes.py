"""How each kind of node is drawn, in a box from the origin to `size`."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from runtime.geometry import Array, box_corners, ellipse
from training.synthesis.hand import Hand, Strokes, rounded

Shape = Callable[[Array, Hand], Strokes]
_SQUARE = box_corners(np.array([0.0, 0, 1, 1]))


def _lines(size: Array, hand: Hand, *paths: Array | list[list[float]]) -> Strokes:
    """Paths given in the unit square. Small marks shake less than long lines."""
    zoom = max(1.0, 70 / size.max())
    return Strokes(tuple(hand.line(np.array(path) * size * zoom) / zoom for path in paths))


def rectangle(size: Array, hand: Hand) -> Strokes:
    # Each side leans a little, but not both as far one way as a parallelogram's.
    leans = hand.rng.normal(0, 0.07 * hand.shake, 2)
    leans -= leans.mean() - np.clip(leans.mean(), -0.17, 0.14)
    leans -= hand.rng.uniform(0.08, 0.34) * (hand.shake > 0.5 and hand.rng.random() < 0.22)  # a backhand
    return hand.polygon(_SQUARE * size + np.outer(leans[[0, 1, 1, 0]] * [1, 1, -1, -1], [size[1] / 2, 0]))


def rounded_rectangle(size: Array, hand: Hand, roundness: float | None = None) -> Strokes:
    radius = size.min() * (roundness or hand.rng.uniform(0.06, 0.25))
    arcs = [
        ellipse(0.5 + i / 4, 0.25, 6) * 2 * radius + corner * (size - 2 * radius)
        for i, corner in enumerate(_SQUARE)
    ]
    return Strokes((hand.line(np.concatenate([*arcs, arcs[0][:2]])),))


def circle(size: Array, hand: Hand) -> Strokes:
    return hand.oval(size)


def terminator(size: Array, hand: Hand) -> Strokes:
    if size[0] > 1.5 * size[1] and hand.rng.random() < 0.12:  # two rules between two brackets
        bulge = hand.rng.uniform(0.16, 0.4) * size[1] / size[0]
        bracket = (ellipse(0.3, 0.4) - [0, 0.5]) * [bulge / 0.35, 1.05] + [0, 0.5]
        rules = ([[bulge, y], [1 - bulge, y]] for y in (0.0, 1.0))
        return _lines(size, hand, bracket, bracket * [-1, 1] + [1, 0], *rules)
    is_stadium = size[0] > 1.4 * size[1] and hand.rng.random() < 0.4
    return rounded_rectangle(size, hand, hand.rng.uniform(0.42, 0.5)) if is_stadium else circle(size, hand)


def double_circle(size: Array, hand: Hand) -> Strokes:
    share = hand.rng.uniform(0.62, 0.9)
    off_centre = np.clip(hand.rng.normal(0, 0.3 * hand.shake, 2), -1, 1)
    return circle(size, hand) + circle(size * share, hand).placed(
        1, size * (1 - share) * (1 + off_centre) / 2
    )


def diamond(size: Array, hand: Hand) -> Strokes:
    return hand.polygon(np.array([[0.5, 0], [1, 0.5], [0.5, 1], [0, 0.5]]) * size)


def parallelogram(size: Array, hand: Hand) -> Strokes:
    lean = min(hand.rng.uniform(0.27, 0.85) * size[1] / size[0], 0.33)
    return hand.polygon(np.array([[lean, 0], [1, 0], [1 - lean, 1], [0, 1]]) * size)


def document(size: Array, hand: Hand) -> Strokes:
    rng = hand.rng
    left, right = rng.uniform(0.6, 0.95), rng.uniform(0.36, 0.8)
    trough, rise = rng.uniform(0.15, 0.38), rng.uniform(0.06, 0.3)
    crest = right - rng.uniform(-0.05, 0.12)
    wave = [[0, left], [trough * 0.4, 1.03], [trough + 0.12, 1.03], [trough + 0.12 + rise, crest], [1, right]]
    return _lines(size, hand, [[0, left], [0, 0], [1, 0], [1, right]], rounded(np.array(wave)))


def cylinder(size: Array, hand: Hand) -> Strokes:
    depth = hand.rng.uniform(0.16, 0.34)
    front = ellipse(0, 0.5) * [1, depth]
    rings = [front + [0, 0.1 * ring] for ring in range(1, hand.rng.choice([1, 1, 2, 3]))]
    sides = [[[x, depth / 2], [x, 1 - depth / 2]] for x in (0.0, 1.0)]
    return _lines(size, hand, ellipse() * [1, depth], front + [0, 1 - depth], *rings, *sides)


def subroutine(size: Array, hand: Hand) -> Strokes:
    inset = hand.rng.uniform(7, 13) / size[0]
    return hand.polygon(_SQUARE * size) + _lines(size, hand, *([[x, 0], [x, 1]] for x in (inset, 1 - inset)))


def subprocess(size: Array, hand: Hand) -> Strokes:
    side = np.full(2, hand.rng.uniform(12, 18))
    marker = _lines(side, hand, _SQUARE[[0, 1, 2, 3, 0]], *_PLUS)
    return rounded_rectangle(size, hand) + marker.placed(1, size * [0.5, 1] - side * [0.5, 1])


def end_event(size: Array, hand: Hand) -> Strokes:
    rim = ellipse(hand.rng.random(), 4, 90) - 0.5
    spiral = rim * np.linspace(1, hand.rng.uniform(0.74, 0.88), len(rim))[:, None] + 0.5
    return _lines(size, hand, spiral)


def data_object(size: Array, hand: Hand) -> Strokes:
    x, y = hand.rng.uniform(0.55, 0.75), hand.rng.uniform(0.2, 0.35)
    return _lines(size, hand, [[x, 0], [0, 0], [0, 1], [1, 1], [1, y], [x, 0], [x, y], [1, y]])


def annotation(size: Array, hand: Hand) -> Strokes:
    top, bottom = np.minimum(hand.rng.uniform(5, 22) * hand.rng.uniform(0.7, 1.3, 2) / size[0], 0.5)
    return _lines(size, hand, [[top, 0], [0, 0], [0, 1], [bottom, 1]])


def _gateway(*marks: Array | list[list[float]]) -> Shape:
    def draw(size: Array, hand: Hand) -> Strokes:
        share = hand.rng.uniform(0.4, 0.58)
        return diamond(size, hand) + _lines(size * share, hand, *marks).placed(1, size * (1 - share) / 2)

    return draw


def trigger_mark(trigger: str, size: Array, hand: Hand) -> Strokes:
    """The icon inside an event."""
    if trigger == "terminate":
        return Strokes(fills=((ellipse() * 0.5 + 0.25) * size,))
    return _lines(size * 0.52, hand, *_TRIGGERS[trigger]).placed(1, size * 0.24)


_PLUS = [[0.5, 0.1], [0.5, 0.9]], [[0.1, 0.5], [0.9, 0.5]]
_TRIGGERS: dict[str, tuple[Array | list[list[float]], ...]] = {
    "none": (),
    "message": ([[0, 0.15], [1, 0.15], [1, 0.85], [0, 0.85], [0, 0.15], [0.5, 0.55], [1, 0.15]],),
    "timer": (ellipse(), [[0.55, 0.15], [0.5, 0.5], [0.8, 0.55]]),
}
SHAPES: dict[str, Shape] = {
    "terminator": terminator,
    "process": rectangle,
    "decision": diamond,
    "data": parallelogram,
    "connection": circle,
    "document": document,
    "database": cylinder,
    "subroutine": subroutine,
    "state": circle,
    "final_state": double_circle,
    "task": rounded_rectangle,
    "subprocess": subprocess,
    "start_event": circle,
    "intermediate_event": double_circle,
    "end_event": end_event,
    "exclusive_gateway": _gateway([[0.15, 0.15], [0.85, 0.85]], [[0.85, 0.15], [0.15, 0.85]]),
    "parallel_gateway": _gateway(*_PLUS),
    "inclusive_gateway": _gateway(ellipse() * 0.9 + 0.05),
    "event_gateway": _gateway(ellipse(), ellipse(0.75, 1, 6) * 0.55 + 0.225),
    "data_object": data_object,
    "data_store": cylinder,
    "annotation": annotation,
}
