"""A diagram being drawn: its strokes, its labels, and the room that is left."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from runtime.geometry import (
    Array,
    arc_lengths,
    bounding_box,
    box_sizes,
    lengths,
    overlap_areas,
    points_along,
    resample,
    simplified,
)
from runtime.notation import Role
from training.data.drawing import Drawing, Symbol
from training.synthesis.hand import Hand, Strokes, normal, unit
from training.synthesis.lettering import write
from training.synthesis.material import Material
from training.synthesis.shapes import SHAPES

_LONGEST_SIDE = 1300
_MARGIN = 6


class Sketch:
    def __init__(self, notation: str, material: Material, rng: Generator) -> None:
        self.notation, self.material, self.rng = notation, material, rng
        self.hand = Hand(rng)
        self.symbols: list[Symbol] = []
        self.strokes: list[Strokes] = []
        self.obstacles = np.zeros((0, 4))  # boxes of nodes and texts
        self.traffic = np.zeros((0, 2))  # points on connectors
        self._real_share = 0.0 if self.hand.printed else rng.choice([0, 0.5, 0.9])

    def add(
        self,
        role: Role,
        kind: str,
        strokes: Strokes,
        *,
        solid: bool = True,
        outline: Array | None = None,
        **labels: Any,
    ) -> int:
        """Draw a symbol and return its index. Connectors keep out of a `solid` one."""
        points = strokes.points if outline is None else outline
        hull = cv2.convexHull(points.astype(np.float32)).reshape(-1, 2)
        reach = self.hand.pen / 2 + 0.9
        segments = strokes.segments if role != "node" and strokes.lines else None
        symbol = Symbol(role, kind, np.concatenate([hull - reach, hull + reach]), segments=segments, **labels)
        self.symbols.append(symbol)
        self.strokes.append(strokes)
        if symbol.path is not None:
            self.traffic = np.concatenate([self.traffic, resample(symbol.path, 8)])
        elif solid:
            self.obstacles = np.concatenate([self.obstacles, symbol.box[None]])
        return len(self.symbols) - 1

    def shape(self, kind: str, size: Array) -> Strokes:
        """A node around the origin, in real strokes if there are any of its kind."""
        real = self._real(kind)
        if real:
            return real.placed(size / box_sizes(bounding_box(real.points)), np.zeros(2))
        return SHAPES[kind](size, self.hand).placed(1, -size / 2)

    def lettering(self, text: str, height: float, real_kind: str = "") -> Strokes:
        """`text` around the origin, or a real phrase of `real_kind` in its place."""
        real = self._real(real_kind)
        return real.placed(height, np.zeros(2)) if real else write(text, height, self.hand)

    def _real(self, kind: str) -> Strokes | None:
        choices = self.material.strokes.get(kind)
        if not choices or self.rng.random() >= self._real_share:
            return None
        return choices[self.rng.integers(len(choices))]

    def add_connector(self, route: Array, source: int | None, target: int, pieces: bool = False) -> int:
        hand, rng = self.hand, self.rng
        real = self._real("arrow") if len(route) == 2 and lengths(route[1] - route[0]) < 80 else None
        if real:
            along = route[1] - route[0]
            frame = np.array([along, normal(along) * lengths(along) * rng.choice([-1, 1])])
            path, strokes = route, Strokes(tuple(line @ frame + route[0] for line in real.lines))
        elif pieces:
            legs = [
                hand.line(
                    np.array([a + unit(b - a) * rng.uniform(0, 7), b - unit(b - a) * rng.uniform(0, 5)])
                )
                for a, b in zip(route, route[1:])
            ]
            path, strokes = np.concatenate(legs), Strokes(tuple(legs))
            for leg in legs:
                if leg is legs[-1] or rng.random() < 0.75:
                    strokes += hand.arrowhead(leg)
        else:
            path = hand.line(route)
            # Without a head, only the reading direction can tell which way a connector runs.
            needs_head = hand.head_style == "none" and (source is None or (path[-1] - path[0]).min() < -12)
            strokes = Strokes((path,)) + hand.arrowhead(path, "open" if needs_head else None)
        return self.add("edge", "arrow", strokes, path=simplified(path, 1.5), source=source, target=target)

    def is_free(self, box: Array) -> bool:
        on_line = ((self.traffic > box[:2] - 2) & (self.traffic < box[2:] + 2)).all(1).any()
        return not on_line and not overlap_areas(self.obstacles, box + [-3, -3, 3, 3]).any()

    def label_edge(self, edge: int, label: Strokes, near: float) -> None:
        """Write beside a connector, about `near` of the way along it, if there is room."""
        path, size = self.symbols[edge].path, box_sizes(bounding_box(label.points))
        assert path is not None
        total = arc_lengths(path)[-1]
        for _ in range(8):
            along = np.clip(self.rng.normal(near, 0.12), 0.1, 0.9) * total
            before, after = points_along(path, along + np.array([-4, 4]))
            side = normal(after - before) * self.rng.choice([-1, 1])
            centre = (before + after) / 2 + side * (np.abs(side) @ size / 2 + self.rng.uniform(3, 10))
            if self.try_text(label.placed(1, centre), edge):
                return

    def try_text(self, label: Strokes, owner: int | None) -> bool:
        free = self.is_free(bounding_box(label.points))
        if free:
            self.add("text", "text", label, owner=owner)
        return free

    def finish(self) -> Drawing:
        box = bounding_box(np.concatenate([symbol.outline for symbol in self.symbols]))
        scale = min(1.0, _LONGEST_SIDE / box_sizes(box).max())
        shift = _MARGIN - box[:2] * scale
        width, height = (box_sizes(box) * scale + 2 * _MARGIN).astype(int)
        ink = np.zeros((height, width), np.uint8)
        for strokes in self.strokes:
            shade = 255 if self.hand.printed else self.rng.uniform(170, 255)
            render(ink, strokes.placed(scale, shift), self.hand.pen * scale, shade)
        symbols = [symbol.moved(lambda points: points * scale + shift) for symbol in self.symbols]
        return Drawing(ink, self.notation, symbols)


def render(ink: Array, strokes: Strokes, pen: float, shade: float = 255) -> None:
    lines, fills = (
        [((points - 0.5) * 16).astype(np.int32) for points in part] for part in (strokes.lines, strokes.fills)
    )
    lines = [line.repeat(2, 0) if len(line) == 1 else line for line in lines]  # or a dot is not drawn
    cv2.polylines(ink, lines, False, (shade,), max(1, round(pen - 0.6)), cv2.LINE_AA, 4)
    for fill in fills:
        cv2.fillPoly(ink, [fill], (shade,), cv2.LINE_AA, 4)
