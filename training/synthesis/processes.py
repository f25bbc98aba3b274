"""Random BPMN processes: a flow in a pool, with lanes, data, notes and messages to other pools."""

from __future__ import annotations

import numpy as np

from runtime.geometry import Array, bounding_box, box_centres, box_corners, box_sizes, ellipse
from training.synthesis.hand import Strokes
from training.synthesis.layout import grow, place
from training.synthesis.lettering import random_word
from training.synthesis.routing import SIDES, find_route, is_clear, port, softened
from training.synthesis.shapes import trigger_mark
from training.synthesis.sketch import Sketch

_GATEWAYS = ["exclusive_gateway", "parallel_gateway", "inclusive_gateway", "event_gateway"]
_STEPS = {
    "task": 0.62,
    "subprocess": 0.08,
    "intermediate_event": 0.2,
    "exclusive_gateway": 0.05,
    "parallel_gateway": 0.05,
}
_SIZES = {"task": (105, 68), "subprocess": (110, 80), "data_object": (32, 44)}
_HEADER = 36


def draw_process(sketch: Sketch) -> None:
    rng = sketch.rng
    sketch.hand.head_size *= 0.8
    if sketch.hand.head_style == "none":
        sketch.hand.head_style = "open"
    cells, tree = grow(int(rng.integers(5, 17)), SIDES[1], rng)
    exits = np.bincount([source for source, _ in tree], minlength=len(cells))
    kinds = [_choose_kind(sketch, node, count) for node, count in enumerate(exits)]
    sizes = np.array([_size(sketch, kind) for kind in kinds])
    centres = place(cells, sizes + [0, rng.uniform(10, 70)], rng.uniform(28, 60), 5 * sketch.hand.shake, rng)
    flow = [_add_node(sketch, *node) for node in zip(kinds, sizes, centres)]
    extra = [(flow[a], flow[b]) for a, b in rng.integers(1, len(flow), (len(flow) // 4, 2)) if a != b]
    curvy = rng.random() < 0.15
    for source, target in dict.fromkeys([*((flow[a], flow[b]) for a, b in tree), *extra]):
        _join(sketch, "sequence_flow", source, target, curvy)
    tasks = [node for node, kind in zip(flow, kinds) if kind in ("task", "subprocess")]
    for _ in range(rng.integers(5) if tasks else 0):
        _add_data(sketch, tasks, curvy)
    for node in rng.choice(tasks + flow, rng.integers(4)).tolist():
        _add_annotation(sketch, node)
    for node, symbol in enumerate(list(sketch.symbols)):
        if symbol.kind.endswith(("_event", "data_object", "data_store")) and rng.random() < 0.85:
            _label_outside(sketch, node)
        elif symbol.kind == "sequence_flow" and rng.random() < 0.2:
            sketch.label_edge(node, _words(sketch, 1), 0.5)
    if rng.random() < 0.8:
        talkers = [node for node, kind in zip(flow, kinds) if not kind.endswith("gateway")]
        _add_pools(sketch, talkers, np.unique(centres[:, 1].round(-2)))


def _choose_kind(sketch: Sketch, node: int, exits: int) -> str:
    if not node or not exits:
        return "end_event" if node else "start_event"
    if exits > 1:
        return str(sketch.rng.choice(_GATEWAYS, p=[0.35, 0.25, 0.25, 0.15]))
    return str(sketch.rng.choice(list(_STEPS), p=list(_STEPS.values())))


def _size(sketch: Sketch, kind: str) -> Array:
    return np.array(_SIZES.get(kind, (44, 44))) * np.exp(
        sketch.rng.normal(0, 0.1) + sketch.rng.normal(0, 0.07, 2)
    )


def _words(sketch: Sketch, rows: int) -> Strokes:
    rng = sketch.rng
    counts = rng.choice([1, 1, 2], rng.integers(1, rows + 1))
    text = "\n".join(" ".join(random_word(rng, 10 - 2 * count) for _ in range(count)) for count in counts)
    return sketch.lettering(text, rng.uniform(10, 14), "word" if rows == 1 else "")


def _add_node(sketch: Sketch, kind: str, size: Array, centre: Array) -> int:
    strokes, trigger = sketch.shape(kind, size), None
    if kind.endswith("_event"):
        special = "terminate" if kind == "end_event" else "timer"
        trigger = str(sketch.rng.choice(["none", "message", special]))
        strokes += trigger_mark(trigger, size, sketch.hand).placed(1, -size / 2)
    node = sketch.add("node", kind, strokes.placed(1, centre), trigger=trigger)
    if kind in ("task", "subprocess"):
        label = _words(sketch, 3 if kind == "task" else 2)
        fit = np.minimum(1, 0.85 * size / box_sizes(bounding_box(label.points)))
        sketch.add("text", "text", label.placed(fit, centre - [0, 8 * (kind == "subprocess")]), owner=node)
    return node


def _label_outside(sketch: Sketch, node: int) -> None:
    label, box = _words(sketch, sketch.rng.choice([2, 2, 5])), sketch.symbols[node].box
    reach = (box_sizes(box) + box_sizes(bounding_box(label.points))) / 2 + sketch.rng.uniform(4, 10)
    for side in SIDES[[0, 2, 1, 3]]:
        if sketch.try_text(label.placed(1, box_centres(box) + side * reach), node):
            return


def _join(sketch: Sketch, kind: str, source: int, target: int, curvy: bool) -> None:
    route = find_route(sketch, source, target, 1 if kind == "sequence_flow" else 3)
    if route is not None:
        _add_edge(sketch, kind, softened(sketch, route, curvy), source, target)


def _add_edge(sketch: Sketch, kind: str, route: Array, source: int, target: int) -> int:
    hand, rng = sketch.hand, sketch.rng
    path = hand.line(route)
    is_solid = kind == "sequence_flow" or (kind == "association" and rng.random() < 0.4)
    strokes = Strokes((path,)) if is_solid else hand.dashes(path, rng.uniform(8, 20))
    if kind == "message_flow" and rng.random() < 0.6:
        strokes += Strokes((path[0] + (ellipse(count=10) - 0.5) * rng.uniform(5, 10),))
    if kind != "association":
        strokes += hand.arrowhead(path, "hollow" if kind == "message_flow" and rng.random() < 0.5 else None)
    return sketch.add(
        "edge", kind, strokes, path=path[np.r_[0 : len(path) - 1 : 2, -1]], source=source, target=target
    )


def _add_data(sketch: Sketch, tasks: list[int], curvy: bool) -> None:
    rng = sketch.rng
    task = int(rng.choice(tasks))
    kind = str(rng.choice(["data_object", "data_store"], p=[0.7, 0.3]))
    size = _size(sketch, kind)
    centre = box_centres(sketch.symbols[task].box) + [
        rng.normal(0, 60),
        rng.choice([-1, 1]) * rng.uniform(85, 140),
    ]
    if not sketch.is_free(np.hstack([centre - size / 2 - 10, centre + size / 2 + 10])):
        return
    node = _add_node(sketch, kind, size, centre)
    for user in dict.fromkeys([task, *rng.choice(tasks, rng.integers(3)).tolist()]):
        source, target = (user, node) if rng.random() < 0.5 else (node, user)
        _join(sketch, "data_association", source, target, curvy)


def _add_annotation(sketch: Sketch, node: int) -> None:
    """A remark a short line away from its node. Its bracket hugs the words, and some writers leave it out."""
    rng, label = sketch.rng, _words(sketch, 3)
    size, side = box_sizes(bounding_box(label.points)) + rng.uniform(4, 14, 2), SIDES[rng.choice([0, 2])]
    start = port(sketch, node, side, 0.6)
    end = start + side * rng.uniform(14, 60) + [rng.normal(10, 18), 0]
    corner = end - size * [0, 0.5 - side[1] * rng.uniform(0, 0.5)]
    box, route = np.hstack([corner, corner + size]), np.array([start, end])
    if not sketch.is_free(box) or not is_clear(sketch, route, 4):
        return
    bracket = sketch.shape("annotation", size) if rng.random() < 0.88 else Strokes()
    centre = box_centres(box)
    remark = sketch.add("node", "annotation", bracket.placed(1, centre), outline=box_corners(box))
    sketch.add("text", "text", label.placed(1, centre + [2, 0]), owner=remark)
    _add_edge(sketch, "association", route, node, remark)


def _add_pools(sketch: Sketch, talkers: list[int], rows: Array) -> None:
    rng = sketch.rng
    content = bounding_box(np.concatenate([symbol.outline for symbol in sketch.symbols]))
    x0, y0, x1, y1 = content + rng.uniform(8, 45, 4) * [-1, -1, 1, 1]
    boxes = sketch.obstacles
    cuts = [y for y in (rows[1:] + rows[:-1]) / 2 if not ((boxes[:, 1] < y) & (y < boxes[:, 3])).any()]
    cuts = [y for y in cuts if y0 + 60 < y < y1 - 60 and rng.random() < 0.8]
    _add_container(sketch, "pool", np.array([x0 - _HEADER * (1 + bool(cuts)), y0, x1, y1]))
    for top, bottom in zip([y0, *cuts], [*cuts, y1]) if cuts else ():
        _add_container(sketch, "lane", np.array([x0 - _HEADER, top, x1, bottom]))
    for side in SIDES[[0, 2]][rng.random(2) < 0.55]:
        near = (y1 if side[1] > 0 else y0) + side[1] * rng.uniform(15, 70)
        top, bottom = sorted([near, near + side[1] * rng.uniform(45, 90)])
        pool = _add_container(sketch, "pool", np.array([x0 - _HEADER, top, x1, bottom]), collapsed=True)
        for node in rng.permutation(talkers)[:4].tolist():
            start = port(sketch, node, side, 0.2)
            route = np.array([start, [start[0] + rng.normal(0, 10), near]])
            if is_clear(sketch, route, 4):
                ends = (route, node, pool) if rng.random() < 0.5 else (route[::-1], pool, node)
                edge = _add_edge(sketch, "message_flow", *ends)
                if rng.random() < 0.5:
                    sketch.label_edge(edge, _words(sketch, 2), 0.5)


def _add_container(sketch: Sketch, kind: str, box: Array, collapsed: bool = False) -> int:
    corners, hand = box_corners(box), sketch.hand
    strokes = hand.polygon(corners) if kind == "pool" else Strokes((hand.line(corners[:2]),))
    name, spot = _words(sketch, 1), box_centres(box)
    if not collapsed:
        if kind == "pool" or sketch.rng.random() < 0.5:
            strokes += Strokes((hand.line(corners[[0, 3]] + [_HEADER, 0]),))
        name = Strokes(tuple(line[:, ::-1] * [1, -1] for line in name.lines))
        spot[0] = box[0] + _HEADER / 2
    node = sketch.add("node", kind, strokes, solid=False, outline=corners)
    sketch.add("text", "text", name.placed(1, spot), owner=node)
    return node
