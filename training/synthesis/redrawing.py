"""A real page as another writer might have drawn it: the same graph, with every symbol changed a little.

Boxes go wrong where symbols touch. A few hundred pages hold few such places, and this makes new ones.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from runtime.geometry import (
    Array,
    arc_lengths,
    bounding_box,
    box_centres,
    box_sizes,
    lengths,
    points_along,
)
from training.data.drawing import Symbol
from training.synthesis.hand import Strokes, normal, unit
from training.synthesis.pen_pages import PenPage
from training.synthesis.sketch import Sketch

_ZOOM = 1.4  # a real page's pixels to a sketch's units
_LARGEST_HEAD = 50


def redraw(sketch: Sketch) -> None:
    rng, pages = sketch.rng, sketch.material.pages
    page, other, *rivals = (pages[index] for index in rng.integers(len(pages), size=4))
    page = next((rival for rival in rivals if rival.has_junction), page)
    sketch.hand.pen *= _ZOOM
    sketch.hand.head_size *= _ZOOM
    haste, warp = rng.uniform(0.4, 1.6), _smooth_warp(sketch)
    swaps = dict(zip(("node", "text", "edge"), rng.choice([0, 0.2, 0.9], 3)))
    heads = _heads_of(other) if rng.random() < 0.6 else []
    for index, symbol in enumerate(page.symbols):
        strokes, path, swapped = page.strokes[index], symbol.path, rng.random() < swaps[symbol.role]
        if path is not None:
            strokes, path = _connector(sketch, strokes, path, heads if swapped else None, haste)
            path = warp(path)
        else:
            strokes = _solid(sketch, strokes, symbol, swapped, haste)
        links = {"source": symbol.source, "target": symbol.target, "owner": symbol.owner}
        sketch.add(symbol.role, symbol.kind, strokes.moved(warp), path=path, **links)  # type: ignore[arg-type]


def _smooth_warp(sketch: Sketch) -> Callable[[Array], Array]:
    rng = sketch.rng
    waves, phases = rng.normal(0, 1 / 190, (2, 3)), rng.uniform(0, 2 * np.pi, 3)
    swings = rng.normal(0, rng.uniform(0, 5), (3, 2))
    return lambda points: points + np.sin(points @ waves + phases) @ swings


def _solid(sketch: Sketch, strokes: Strokes, symbol: Symbol, swapped: bool, haste: float) -> Strokes:
    """A node or a text: another of its kind in its place, or itself, grown and shifted."""
    rng, box, is_text = sketch.rng, bounding_box(strokes.points), symbol.role == "text"
    size, strokes = np.maximum(box_sizes(box), 1), strokes.placed(1, -box_centres(box))
    if swapped:
        kind = ("answer" if size[0] < 2.5 * size[1] else "phrase") if is_text else symbol.kind
        library = sketch.material.strokes.get(kind) or [strokes]
        choices = [library[index] for index in rng.integers(len(library), size=3)]
        scales = [size / np.maximum(box_sizes(bounding_box(choice.points)), 1e-3) for choice in choices]
        best = int(np.abs(np.diff(np.log(scales))).argmin())
        if np.ptp(np.log(scales[best])) < 0.7:
            strokes = choices[best].placed(scales[best], np.zeros(2))
    if is_text:
        strokes = _with_a_flourish(sketch, strokes) if rng.random() < 0.25 else strokes
        scale = np.exp(haste * (rng.normal(0, 0.05) + rng.normal(0, [0.04, 0.1])))
        return strokes.placed(scale, box_centres(box) + haste * rng.normal(0, [4, 2.5]))
    return strokes.placed(
        np.exp(haste * rng.normal(0, 0.02, 2)), box_centres(box) + haste * rng.normal(0, 1.2, 2)
    )


def _with_a_flourish(sketch: Sketch, text: Strokes) -> Strokes:
    """Its dots float, or one of its outermost strokes runs on."""
    rng, lines, size = sketch.rng, list(text.lines), box_sizes(bounding_box(text.points))
    boxes, line_height = np.array([bounding_box(line) for line in lines]), min(size[1], 45)
    dots = np.flatnonzero((box_sizes(boxes).max(1) < 6) & (boxes[:, 3] < -0.15 * size[1]))
    for dot in dots:
        lines[dot] = lines[dot] + line_height * np.array([rng.normal(0, 0.1), -rng.uniform(0.1, 0.7)])
    if not len(dots):
        axis, sign = rng.integers(2), rng.choice([-1, 1])
        outermost = int((sign * boxes[:, axis + 1 + sign]).argmax())
        line, start = lines[outermost].copy(), box_centres(boxes[outermost])[axis]
        beyond = np.maximum(sign * (line[:, axis] - start), 0)
        line[:, axis] += sign * beyond * min(2, rng.uniform(0.1, 0.6) * line_height / max(beyond.max(), 1))
        lines[outermost] = line
    return Strokes(tuple(lines))


def _connector(
    sketch: Sketch, strokes: Strokes, path: Array, heads: list[Strokes] | None, haste: float
) -> tuple[Strokes, Array]:
    """With its ends moved, and its head its own, one of `heads`, or the hand's if that list is empty."""
    rng, total = sketch.rng, arc_lengths(path)[-1]
    shaft, head = _split_off_head(strokes, path)
    if head.lines and heads is not None and not heads and sketch.hand.head_style != "none":
        strokes = shaft + sketch.hand.arrowhead(path)
    elif head.lines:
        head = heads[rng.integers(len(heads))] if heads else head
        if rng.random() < 0.2:  # a barb runs on, or both do
            sides = rng.uniform(1.3, 2.4) ** np.array([1, rng.choice([0, 0, 1])])
            head = head.moved(lambda points: points * sides[(points[:, 1:] > 0) * 1])
        scale = np.exp(haste * (rng.normal(0, 0.17) + rng.normal(0, 0.12, 2))) * [1, rng.choice([-1, 1])]
        scale *= min(1, 0.9 * total / max(-head.points[:, 0].min() * scale[0], 1))
        frame = _frame_at_tip(path, rng.normal(0, 0.1 * haste))
        strokes = shaft + head.moved(lambda points: points * scale @ frame + path[-1])
    ends, shifts = path[[0, -1]], rng.normal(0, haste * min(2.5, total / 12), (2, 2))

    def bend(points: Array) -> Array:
        distances = lengths(points[:, None] - ends) + 1e-3
        return points + distances[:, ::-1] / distances.sum(1, keepdims=True) @ shifts

    return strokes.moved(bend), bend(path)


def _frame_at_tip(path: Array, turn: float = 0) -> Array:
    """Rows: the way that the connector points, and across that."""
    ahead = unit(path[-1] - points_along(path, np.array(arc_lengths(path)[-1] - 25)))
    ahead = unit(ahead + turn * normal(ahead))
    return np.array([ahead, normal(ahead)])


def _split_off_head(strokes: Strokes, path: Array) -> tuple[Strokes, Strokes]:
    """The head is in the frame at the tip, and empty where it is one stroke with the shaft."""
    first = int(np.argmin([lengths(line - path[0]).min() for line in strokes.lines]))
    shaft, head, frame = list[Array](), list[Array](), _frame_at_tip(path)
    for index, line in enumerate(strokes.lines):
        if index != first and lengths(line - path[-1]).max() < _LARGEST_HEAD:
            head.append((line - path[-1]) @ frame.T)
        else:
            shaft.append(line)
    has_both_barbs = head and (np.concatenate(head)[:, 1] * [[-1], [1]]).max(1).min() > 1.5
    return (Strokes(tuple(shaft)), Strokes(tuple(head))) if has_both_barbs else (strokes, Strokes())


def _heads_of(page: PenPage) -> list[Strokes]:
    paths = ((index, symbol.path) for index, symbol in enumerate(page.symbols))
    heads = (_split_off_head(page.strokes[index], path)[1] for index, path in paths if path is not None)
    return [head for head in heads if head.lines]
