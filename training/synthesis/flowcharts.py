"""Random flowcharts."""

from __future__ import annotations

import numpy as np

from runtime.geometry import Array, bounding_box, box_sizes
from training.synthesis.hand import Strokes
from training.synthesis.layout import grow, place
from training.synthesis.lettering import random_phrase, random_word
from training.synthesis.routing import SIDES, find_merge, find_route, softened
from training.synthesis.sketch import Sketch

_STEPS = {
    "process": 0.33,
    "data": 0.22,
    "document": 0.24,
    "database": 0.07,
    "subroutine": 0.08,
    "decision": 0.06,
}
_ANSWERS = [
    "yes",
    "Yes",
    "YES",
    "no",
    "No",
    "NO",
    "si",
    "Si",
    "true",
    "false",
    "T",
    "F",
    "Y",
    "N",
    "1",
    "0",
    "else",
]
# A node's size: its label's size times the first pair, plus the second in text heights.
_ROOM = {
    "terminator": ((1.2, 1.2), (1.6, 1.3)),
    "process": ((1, 1), (1.5, 1.2)),
    "decision": ((1.25, 1.4), (2.2, 2.8)),
    "data": ((1, 1), (3.2, 1.2)),
    "document": ((1, 1.25), (1.6, 2.0)),
    "database": ((1, 1.2), (1.5, 3.0)),
    "subroutine": ((1, 1), (3.0, 1.3)),
    "connection": ((0, 0), (2.1, 2.1)),
}


def draw_flowchart(sketch: Sketch) -> None:
    rng = sketch.rng
    count = int(
        rng.choice(
            [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 18], p=np.array([1, 3, 3, 4, 5, 5, 5, 4, 3, 3, 2, 1]) / 39
        )
    )
    cells, tree = grow(count, SIDES[rng.choice(4, p=[0.7, 0.24, 0.03, 0.03])], rng)
    exits = np.bincount([source for source, _ in tree], minlength=len(cells))
    loops = [int(n) for n in rng.permutation(len(cells))[: rng.poisson(len(cells) / 3)] if n and exits[n] < 2]
    exits[loops] += 1
    height = rng.uniform(12, 22)
    kinds = [_choose_kind(sketch, i == 0 or not n, n) for i, n in enumerate(exits)]
    labels, sizes = zip(*(_label_and_size(sketch, kind, height) for kind in kinds))
    centres = place(cells, np.array(sizes), rng.uniform(26, 75), 4 * sketch.hand.shake, rng)

    for kind, size, centre in zip(kinds, sizes, centres):
        sketch.add("node", kind, sketch.shape(kind, size).placed(1, centre))
    for node, label in enumerate(labels):
        if label:
            lift = {"document": -0.14, "database": 0.1}.get(kinds[node], 0) * sizes[node][1]
            spot = centres[node] + [0, lift] + rng.normal(0, sketch.hand.shake, 2) * [2, 1]
            sketch.add("text", "text", label.placed(1, spot), owner=node)
    edges = _connect(sketch, tree, loops, len(cells))
    for edge in edges:
        source = sketch.symbols[edge].source
        if source is not None and rng.random() < (0.9 if kinds[source] == "decision" else 0.03):
            answer = sketch.lettering(str(rng.choice(_ANSWERS)), height * rng.uniform(0.7, 1), "answer")
            sketch.label_edge(edge, answer, 0.3)
    if rng.random() < 0.08:
        title = sketch.lettering(random_phrase(rng), height * 1.2, "phrase")
        sketch.try_text(title.placed(1, centres.min(0) - [rng.normal(0, 60), rng.uniform(60, 110)]), None)


def _choose_kind(sketch: Sketch, is_end: bool, exits: int) -> str:
    rng = sketch.rng
    if exits > 1 and rng.random() < 0.9:
        return "decision"
    if is_end and rng.random() < 0.85:
        return "terminator" if rng.random() < 0.85 else "connection"
    return "connection" if rng.random() < 0.03 else str(rng.choice(list(_STEPS), p=list(_STEPS.values())))


def _label_and_size(sketch: Sketch, kind: str, height: float) -> tuple[Strokes | None, Array]:
    rng = sketch.rng
    if kind == "terminator":
        label = sketch.lettering(random_word(rng, 6), height, "word")
    elif kind == "connection":
        label = sketch.lettering(str(rng.choice(list("ABC123"))), height * 0.9)
    else:
        rows = 1 if kind == "decision" else rng.choice([1, 2, 3], p=[0.76, 0.2, 0.04])
        label = sketch.lettering("\n".join(random_phrase(rng) for _ in range(rows)), height, "phrase")
    size = box_sizes(bounding_box(label.points))
    squeeze = min(1, (130 if kind in ("decision", "database") else 260) / max(size[0], 1))
    label, size = label.placed(np.array([squeeze, squeeze**0.5]), np.zeros(2)), size * [squeeze, squeeze**0.5]
    factor, padding = _ROOM[kind]
    spare = np.exp(rng.normal(0, 0.3) + rng.normal(0, 0.07 if kind == "connection" else 0.22, 2))
    size = np.maximum(size, height) * factor + np.array(padding) * height * spare
    if kind != "connection":
        size[0] = max(size[0], size[1] * (rng.uniform(1, 1.7) if kind != "database" else 0.7))
        size[0] += rng.uniform(0, 70) * (rng.random() < 0.2)
    is_blank = rng.random() < (0.75 if kind == "connection" else 0.02)
    if kind == "connection" and is_blank:
        size *= rng.uniform(1, 2.6)
    return None if is_blank else label, size


def _connect(sketch: Sketch, tree: list[tuple[int, int]], loops: list[int], count: int) -> list[int]:
    rng = sketch.rng
    curvy, in_pieces = rng.random() < 0.14, rng.random() < 0.3
    edges: list[int] = []
    joined = set()
    for source, child in [*tree, *((source, None) for source in loops)]:
        target = int(rng.integers(1, count)) if child is None else child
        if target == source or (source, target) in joined:
            continue
        entries = [edge for edge in edges if sketch.symbols[edge].target == target]
        route = find_merge(sketch, source, entries[0]) if entries and rng.random() < 0.45 else None
        if route is None:
            route = find_route(sketch, source, target, int(rng.random() < 0.35))
        if route is not None:
            pieces = in_pieces and len(route) > 2 and rng.random() < 0.8
            route = route if pieces else softened(sketch, route, curvy)
            edges.append(sketch.add_connector(route, source, target, pieces))
            joined.add((source, target))
    return edges
