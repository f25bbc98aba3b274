"""Compares a recognised diagram with the truth. docs/accuracy.md defines each measure."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from runtime.diagram import Diagram, Edge, Node, Text
from runtime.geometry import Array, best_matches, holds, iou
from training.data.drawing import Symbol, boxes_of

STRICT_IOU, LOOSE_IOU = 0.8, 0.5


@dataclass(frozen=True)
class Mistake:
    cause: str
    box: Array
    in_truth: bool  # the box is the true symbol's, not the found one's


@dataclass
class Comparison:
    """Counters are by (role, kind)."""

    true: Counter[tuple[str, str]] = field(default_factory=Counter)
    found: Counter[tuple[str, str]] = field(default_factory=Counter)
    right: Counter[tuple[str, str]] = field(default_factory=Counter)
    mistakes: list[Mistake] = field(default_factory=list)


def _class_of(item: Node | Edge | Text) -> tuple[str, str]:
    if isinstance(item, Text):
        return "text", "text"
    return "node" if isinstance(item, Node) else "edge", item.kind


def compare_symbols(diagram: Diagram, truth: list[Symbol]) -> Comparison:
    """For the diagram rate: every symbol by class and box, and every edge by its ends too."""
    items = diagram.items
    classes = [_class_of(item) for item in items]
    same_role = np.array([[s.role == role for role, _ in classes] for s in truth], bool)
    boxes = np.array([item.box for item in items]).reshape(-1, 4)
    overlaps = iou(boxes_of(truth)[:, None], boxes) * same_role.reshape(len(truth), len(items))
    matches = best_matches(overlaps, 0.2)
    ids: dict[int | None, str | None] = {None: None, **{t: items[f].id for t, f in matches.items()}}

    result = Comparison(Counter((s.role, s.kind) for s in truth), Counter(classes))
    for index, symbol in enumerate(truth):
        item = items[matches[index]] if index in matches else None
        ends = ids.get(symbol.source, ""), ids.get(symbol.target, "")
        if item is None:
            cause = "missed"
        elif _class_of(item)[1] != symbol.kind:
            cause = "of the wrong kind"
        elif isinstance(item, Edge) and (item.source, item.target) != ends:
            cause = "wrongly joined"
        elif overlaps[index, matches[index]] < STRICT_IOU:
            cause = "loosely boxed"
        else:
            result.right[symbol.role, symbol.kind] += 1
            continue
        result.mistakes.append(Mistake(f"{symbol.role} {cause}", symbol.box, True))
    for index in sorted(set(range(len(items))) - set(matches.values())):
        result.mistakes.append(Mistake(f"{classes[index][0]} invented", boxes[index], False))
    return result


def compare_graphs(diagram: Diagram, truth: list[Symbol], by_centre: bool = False) -> Comparison:
    """For F1 and exact graphs: nodes by kind and overlap, edges by kind and ends, texts not at all.

    With `by_centre`, a true node is a point, which the found node's box must hold.
    """
    nodes = [index for index, symbol in enumerate(truth) if symbol.role == "node"]
    true_boxes = boxes_of([truth[index] for index in nodes])[:, None]
    boxes = np.array([node.box for node in diagram.nodes]).reshape(-1, 4)
    overlaps = holds(boxes, true_boxes) if by_centre else iou(true_boxes, boxes)
    same_kind = np.array([[truth[i].kind == node.kind for node in diagram.nodes] for i in nodes], bool)
    matches = best_matches(overlaps * same_kind.reshape(overlaps.shape), LOOSE_IOU)
    ids: dict[int | None, str | None] = {None: None}
    ids |= {nodes[row]: diagram.nodes[column].id for row, column in matches.items()}

    items: list[Node | Edge] = [*diagram.nodes, *diagram.edges]
    result = Comparison(found=Counter(map(_class_of, items)))
    spare = {item.id: item for item in items}
    for index, symbol in enumerate(truth):
        if symbol.role == "text":
            continue
        wanted = symbol.kind, ids.get(symbol.source, ""), ids.get(symbol.target, "")
        edges = (e.id for e in diagram.edges if e.id in spare and (e.kind, e.source, e.target) == wanted)
        match = ids.get(index) if symbol.role == "node" else next(edges, None)
        result.true[symbol.role, symbol.kind] += 1
        if match:
            result.right[symbol.role, symbol.kind] += 1
            del spare[match]
        else:
            result.mistakes.append(Mistake(f"{symbol.role} missed", symbol.box, True))
    for item in spare.values():
        result.mistakes.append(Mistake(f"{_class_of(item)[0]} invented", np.array(item.box), False))
    return result
