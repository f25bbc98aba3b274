"""One writer's habits, and the strokes that come of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from runtime.geometry import Array, arc_lengths, ellipse, lengths, points_along, resample


@dataclass(frozen=True)
class Strokes:
    """Pen lines, and areas that are filled in."""

    lines: tuple[Array, ...] = ()
    fills: tuple[Array, ...] = ()

    def __add__(self, other: Strokes) -> Strokes:
        return Strokes(self.lines + other.lines, self.fills + other.fills)

    @property
    def points(self) -> Array:
        return np.concatenate(self.lines + self.fills)

    def placed(self, scale: Array | float, shift: Array) -> Strokes:
        return self.moved(lambda points: points * scale + shift)

    def moved(self, move: Callable[[Array], Array]) -> Strokes:
        return Strokes(tuple(map(move, self.lines)), tuple(map(move, self.fills)))

    @property
    def segments(self) -> Array:
        """(2n, 2): the two ends of every step of the pen. A dot is a step that goes nowhere."""
        return np.concatenate(
            [line.repeat(2, 0)[1:-1] if len(line) > 1 else line[[0, 0]] for line in self.lines]
        )


def rounded(points: Array, passes: int = 2) -> Array:
    """Cut a path's corners, keeping its ends."""
    for _ in range(passes):
        cuts = np.stack([0.75 * points[:-1] + 0.25 * points[1:], 0.25 * points[:-1] + 0.75 * points[1:]], 1)
        points = np.concatenate([points[:1], cuts.reshape(-1, 2), points[-1:]])
    return points


def unit(vector: Array) -> Array:
    return vector / max(float(lengths(vector)), 1e-6)


def normal(vector: Array) -> Array:
    return unit(vector)[::-1] * [-1, 1]


class Hand:
    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.printed = rng.random() < 0.07
        ruler = self.printed or rng.random() < 0.12
        self.shake = 0.0 if self.printed else rng.uniform(0.1, 0.4) if ruler else rng.uniform(0.5, 2.0)
        self.pen = float(np.exp(rng.uniform(np.log(1.2), np.log(3.5))))
        self.slant = 0.0 if self.printed else rng.normal(0.08, 0.14)
        self.letter_size = np.exp(rng.normal(0, 0.13, 2))
        self.flourish = 0.0 if self.printed else 2 * rng.random() ** 3
        self.spacing = 0.14 + 0.5 * rng.random() ** 2
        self.joins_letters = not self.printed and rng.random() < 0.2
        self.detour = rng.uniform(15, 70)  # how wide of the nodes its connectors swing
        self.gap = 0.0 if self.printed else 1 + 7 * rng.random() ** 3  # how short of the nodes they stop
        self.head_size = float(np.exp(rng.uniform(np.log(7), np.log(28))))
        self.head_spread = float(np.exp(rng.uniform(np.log(0.4), np.log(1.3))))
        self.head_style = str(rng.choice(["open", "filled", "hollow", "none"], p=[0.5, 0.31, 0.15, 0.04]))
        self.hooks_heads = self.shake > 1.72

    def shortfall(self) -> float:
        """How far from its node a connector ends; below zero, it runs into the node."""
        return min(self.rng.exponential(self.gap), 16) - self.rng.exponential(self.shake)

    def line(self, points: Array) -> Array:
        """The path as this hand draws it."""
        points = resample(points, 5)
        knots = self.rng.normal(0, self.shake, (len(points) // 11 + 2, 2))
        knots = rounded(knots)
        where = np.linspace(0, len(knots) - 1, len(points))
        drift = [np.interp(where, np.arange(len(knots)), knots[:, axis]) for axis in (0, 1)]
        return points + np.stack(drift, 1)

    def polygon(self, corners: Array) -> Strokes:
        """In one stroke, or side by side with corners that overshoot or stay open."""
        corners = corners + self.rng.normal(0, 1.3 * self.shake, corners.shape)
        closed = np.concatenate([corners, corners[:1]])
        pieces = [closed] if self.rng.random() < 0.5 else [closed[i : i + 2] for i in range(len(corners))]
        return Strokes(tuple(self.line(p + self.rng.normal(0, 0.6 * self.shake, p.shape)) for p in pieces))

    def oval(self, size: Array) -> Strokes:
        turns = 1 + self.rng.uniform(-0.02, 0.08) * self.shake
        points = ellipse(self.rng.random(), turns) - 0.5
        spiral = 1 + np.linspace(0, self.rng.normal(0, 0.04 * self.shake), len(points))[:, None]
        return Strokes((self.line((points * spiral + 0.5) * size),))

    def dashes(self, path: Array, period: float) -> Strokes:
        total = arc_lengths(path)[-1]
        starts = np.arange(0, total, period)
        starts = starts + self.rng.normal(0, 0.05 * period * self.shake, len(starts))
        spans = starts[:, None] + [0, period * self.rng.uniform(0.2, 0.65)]
        return Strokes(tuple(points_along(path, spans)))

    def arrowhead(self, path: Array, style: str | None = None) -> Strokes:
        style, rng = style or self.head_style, self.rng
        if style == "none":
            return Strokes()
        total = arc_lengths(path)[-1]
        scale = 1 if style == "open" else 0.8
        size = min(scale * self.head_size * rng.uniform(0.8, 1.25), 0.7 * total)
        back = unit(points_along(path, np.array(total - size)) - path[-1]) * size
        side = normal(back) * size * scale * self.head_spread * rng.uniform(0.75, 1.3)
        barbs = path[-1] + np.array([back + side, [0, 0], back - side])
        barbs += rng.normal(0, 0.11 * size * min(self.shake, 1.4), (3, 2)) * [[1], [0.4], [1]]
        if style == "open" and self.shake > 0.8 and rng.random() < 0.25:  # one barb runs on
            barb = rng.choice([0, 2])
            barbs[barb] += (barbs[barb] - barbs[1]) * rng.uniform(0.2, 0.9)
        if style == "open" and self.hooks_heads:  # a bracket, not a point
            bow = ellipse(-0.25, 0.5, 11) * 2 - 1
            reach, width = rng.uniform(0.5, 1.3), rng.uniform(0.7, 1.5, 2)[(bow[:, 1:] > 0) * 1]
            return Strokes(
                (
                    path[-1]
                    + back * (reach * (1 - bow[:, :1]) - rng.uniform(0, 0.25))
                    + side * width * bow[:, 1:],
                )
            )
        if style == "open":
            # A hurried head is drawn in one swing, and not quite on the end of the line.
            hurried = self.shake > 1 and rng.random() < 0.3
            return Strokes(
                (rounded(resample(barbs, size / 2)) - back * rng.uniform(0, 0.3) if hurried else barbs,)
            )
        return Strokes((barbs[[0, 1, 2, 0]],), (barbs,) * (style == "filled"))
