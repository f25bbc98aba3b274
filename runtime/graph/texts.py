"""Which of the detected texts are labels, and whose. Distances are in detector pixels."""

from __future__ import annotations

import numpy as np

from runtime.decoding.detection import Detection, stack_boxes
from runtime.geometry import Array, bounding_box, box_centres
from runtime.graph.outlines import outline_distances
from runtime.graph.owners import assign_owners, owner_costs
from runtime.notation import NodeKind

Label = tuple[Detection, int | None]  # with an index into the nodes followed by the paths, if it has an owner
_SURE_WITHIN, _SURE_OUTSIDE = 0.3, 0.42  # outside a node, a doubtful text is often an arrowhead
_NAMELESS = 3.0  # log-odds for a node that lacks a name, against a text that lacks an owner


def choose_labels(
    texts: list[Detection], boxes: Array, kinds: list[NodeKind], paths: list[Array]
) -> list[Label]:
    """A doubtful text counts only as the name of a node that has no other."""
    if not texts:
        return []
    sure, doubtful = _one_text_a_node(texts, boxes, kinds)
    labels: list[Label] = []
    if sure:
        labels += zip(sure, assign_owners(owner_costs(sure, boxes, kinds, paths), sure))
    named = {owner for _, owner in labels}
    nameless = [(kind.label_outside or kind.container) and i not in named for i, kind in enumerate(kinds)]
    if (spare := [text for text, owner in labels if owner is None] + doubtful) and any(nameless):
        costs = np.where(nameless, owner_costs(spare, boxes, kinds, []) - _NAMELESS, np.inf)
        labels = [label for label in labels if label[1] is not None] + [
            (text, owner)
            for text, owner in zip(spare, assign_owners(costs, spare))
            if owner is not None or text.score >= _SURE_OUTSIDE
        ]
    return sorted(labels, key=lambda label: (label[0].box[1], label[0].box[0]))


def _one_text_a_node(
    texts: list[Detection], boxes: Array, kinds: list[NodeKind]
) -> tuple[list[Detection], list[Detection]]:
    """The sure texts, and the doubtful ones outside nodes. Words that stand far apart in a node are one."""
    inside = outline_distances(box_centres(stack_boxes(texts)), boxes, kinds) < -3
    inside &= np.array([not kind.container for kind in kinds])
    within: dict[int, Detection] = {}
    sure, doubtful = list[Detection](), list[Detection]()
    for text, row, node in zip(texts, inside.tolist(), inside.argmax(1).tolist()):
        if not row[node]:
            (sure if text.score >= _SURE_OUTSIDE else doubtful).append(text)
        elif text.score >= _SURE_WITHIN and (first := within.setdefault(node, text)) is not text:
            within[node] = first.boxed(bounding_box(np.reshape([first.box, text.box], (4, 2))))
    return [*within.values(), *sure], doubtful
