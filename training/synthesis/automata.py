"""Random finite automata, on their own layouts or on real ones."""

from __future__ import annotations

import numpy as np

from runtime.geometry import Array, box_centres, box_sizes, lengths
from training.synthesis.hand import Strokes, normal, rounded, unit
from training.synthesis.lettering import centred
from training.synthesis.material import AutomatonLayout
from training.synthesis.routing import arc, is_clear
from training.synthesis.sketch import Sketch


def draw_automaton(sketch: Sketch) -> None:
    rng, layouts = sketch.rng, sketch.material.automata
    use_real = layouts and rng.random() < 0.3
    centres, pairs = layouts[rng.integers(len(layouts))] if use_real else _random_layout(sketch)
    diameter = rng.uniform(28, 95)
    height = float(np.clip(diameter * rng.uniform(0.25, 0.45), 14, 28))
    naming = rng.choice(["indexed", "digit", "letter", "none"], p=[0.42, 0.19, 0.19, 0.2])
    squash = rng.normal(0, 0.07 * sketch.hand.shake) * np.array([1, -1])
    for centre in centres:
        final = rng.random() < 0.3
        size = diameter * np.exp(rng.normal(0.12 * final, 0.06 * sketch.hand.shake, 2) + squash)
        kind = "final_state" if final else "state"
        shape = sketch.shape(kind, size)
        if final and naming == "none" and rng.random() < 0.4:  # with no name to hold, the inner ring is small
            shape = sketch.shape("state", size) + sketch.shape("state", size * rng.uniform(0.35, 0.6))
        sketch.add("node", kind, shape.placed(1, centre))
    for state, centre in enumerate(centres if naming != "none" else ()):
        name = _state_name(sketch, naming, diameter * rng.uniform(0.28, 0.42))
        sketch.add("text", "text", name.placed(1, centre + rng.normal(0, 1.5, 2)), owner=state)

    if sketch.hand.head_style == "none":
        sketch.hand.head_style = "open"
    sketch.hand.head_size = min(sketch.hand.head_size, diameter * rng.uniform(0.15, 0.5))
    edges = []
    for source, target in sorted(pairs, key=lambda pair: pair[0] == pair[1]):
        if source == target:
            route = _self_loop(sketch, source)
        else:
            route = _transition(sketch, source, target, (target, source) in pairs)
        if route is not None:
            edges.append(sketch.add_connector(route, source, target))
    if rng.random() < 0.9:
        _add_initial_arrow(sketch, int(centres[:, 0].argmin()))
    alphabet = list(rng.choice(["ab", "01", "abc", "abε", "xyz", "012d"]))
    for edge in edges:
        word = ",".join(rng.choice(alphabet, rng.choice([1, 2, 3], p=[0.78, 0.19, 0.03])))
        sketch.label_edge(edge, sketch.lettering(word, height * rng.uniform(0.9, 1.3)), 0.5)


def _random_layout(sketch: Sketch) -> AutomatonLayout:
    rng = sketch.rng
    columns, rows = rng.integers(2, 6), rng.integers(1, 4)
    cells = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1).reshape(-1, 2).astype(float)
    cells[:, 0] += cells[:, 1] % 2 * rng.choice([0, 0.5])
    cells = rng.permutation(cells)[: rng.integers(2, 9)]
    centres = (cells + rng.normal(0, 0.06, cells.shape)) * rng.uniform(135, 260, 2)
    if rng.random() < 0.15:
        centres = centres[:, ::-1]
    distances = lengths(centres[:, None] - centres) + np.diag(np.full(len(centres), np.inf))
    pairs = set()
    for state in range(len(centres)):
        nearest = (distances[state] * np.exp(rng.normal(0, 0.35, len(centres)))).argsort()[:-1]
        pairs |= {(state, int(other)) for other in nearest[: rng.integers(1, 3)]}
        if rng.random() < 0.5:
            pairs.add((state, state))
    one_way = rng.random()
    return centres, sorted(p for p in pairs if p[0] <= p[1] or p[::-1] not in pairs or rng.random() > one_way)


def _state_name(sketch: Sketch, naming: str, height: float) -> Strokes:
    rng = sketch.rng
    digit = str(rng.integers(10))
    if naming != "indexed":
        return sketch.lettering(
            digit if naming == "digit" else str(rng.choice(list("ABCDEFSXYZpqr"))), height * 1.15
        )
    index = sketch.lettering(digit, height * rng.uniform(0.55, 0.9))
    letter = sketch.lettering(str(rng.choice(list("qqqqsSQz"))), height)
    return centred(letter + index.placed(1, height * np.array([0.7, rng.uniform(0, 0.4)])))


def _rim(sketch: Sketch, state: int, direction: Array) -> Array:
    box = sketch.symbols[state].box
    gap = sketch.hand.shortfall()
    return box_centres(box) + unit(direction) * (box_sizes(box) / 2 + gap)


def _transition(sketch: Sketch, source: int, target: int, has_return: bool) -> Array | None:
    rng = sketch.rng
    along = box_centres(sketch.symbols[target].box) - box_centres(sketch.symbols[source].box)
    for attempt in range(7):
        bent = has_return or attempt > 0 or rng.random() < 0.3
        bend = rng.uniform(0.02, 0.2 + 0.04 * attempt) * rng.choice([-1, 1]) * bent
        lean = normal(along) * (2.5 * bend + 0.3 * np.sign(bend))
        start, end = _rim(sketch, source, unit(along) + lean), _rim(sketch, target, lean - unit(along))
        route = arc(start, end, bend * lengths(end - start)) if bent else np.array([start, end])
        if lengths(end - start) > 22 and is_clear(sketch, route, attempt // 3):
            return route
    return None


def _self_loop(sketch: Sketch, state: int) -> Array | None:
    rng = sketch.rng
    for attempt in range(8):
        out = unit(rng.normal([0, -1], 0.8 + 0.4 * attempt))
        side = normal(out) * rng.choice([-1, 1])
        opening = float(np.exp(rng.uniform(np.log(0.06), np.log(1.5))))
        start, end = _rim(sketch, state, out + opening * side), _rim(sketch, state, out - opening * side)
        reach, width = rng.uniform(20, 85), rng.uniform(2, 26) * (1.3 - 0.6 * opening)
        if rng.random() < 0.3:  # an ear: as wide as the state, and close to it
            opening = rng.uniform(0.7, 2.2)
            start, end = _rim(sketch, state, out + opening * side), _rim(sketch, state, out - opening * side)
            reach, width = float(lengths(end - start)) * rng.uniform(0.6, 1.1) + 6, rng.uniform(0, 10)
        turns = [start + out * reach * 0.5 + side * width, start + out * reach + side * width * 0.5]
        turns += [end + out * reach - side * width * 0.5, end + out * reach * 0.5 - side * width]
        route = rounded(np.array([start, *turns, end]), 3)
        if rng.random() < 0.2:  # it starts short of its state
            route = route[rng.integers(1, 7) :]
        if is_clear(sketch, route, 0, but=state):  # a round state leaves its box's corners free
            return route
    return None


def _add_initial_arrow(sketch: Sketch, state: int) -> None:
    for attempt in range(6):
        out = unit(sketch.rng.normal([-1, 0], 0.5 * sketch.rng.random() + 0.4 * attempt))
        head = _rim(sketch, state, out)
        route = np.array([head + out * sketch.rng.uniform(25, 85), head])
        if is_clear(sketch, np.array([route[0] + 20 * out, head]), 0):
            sketch.add_connector(route, None, state)
            return
