"""A second, close look at each symbol in the full-size ink: exact sides, its kind, and a veto."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from runtime.card import CROP_SIDE, MOST_CROPS, DiagramCard
from runtime.crops import crop_grids, from_crop
from runtime.decoding.detection import Detection, stack_boxes
from runtime.decoding.maps import log_softmax, sigmoid
from runtime.geometry import Array, iou
from runtime.notation import ROLES

Refiner = Callable[[Array], dict[str, Array]]  # from the grids of crops
_SAY_IN_KIND = 0.6  # against the detector's 1: a crop has lost the shape's proportions
_SETTLED = 0.9  # IoU between a box and its correction


def refine(detections: list[Detection], refiner: Refiner, pixel: float, card: DiagramCard) -> list[Detection]:
    """`detections` are in the pixels of the ink, `pixel` of which make one of the detector's."""
    refined = [detection for detection in detections if detection.container]
    rest = [detection for detection in detections if not detection.container]
    for start in range(0, len(rest), MOST_CROPS):
        batch = rest[start : start + MOST_CROPS]
        roles = np.array([ROLES.index(detection.role) for detection in batch])
        boxes, fits, logits = _settle(stack_boxes(batch), roles, pixel, refiner)
        kinds, triggers = np.split(logits, [len(card.node_classes)], 1)
        is_node = roles == ROLES.index("node")
        seen = np.array([d.kinds for d in batch if d.role == "node"]).reshape(-1, kinds.shape[1])
        kinds[is_node] = log_softmax(seen + _SAY_IN_KIND * kinds[is_node])
        for detection, box, fit, kind, trigger in zip(batch, boxes, fits.tolist(), kinds, triggers):
            if detection.role == "node":
                detection = detection._replace(
                    kinds=kind, trigger=card.triggers[trigger.argmax()] if card.triggers else None
                )
            refined.append((detection.boxed(box) if fit > 0.2 else detection).weighed(2.5 * (fit - 1)))
    return refined


def _settle(boxes: Array, roles: Array, pixel: float, refiner: Refiner) -> tuple[Array, ...]:
    """Boxes, fits and kind logits. A box that moved is looked at again from where it now is."""

    def look(boxes: Array, roles: Array) -> tuple[Array, Array, Array]:
        grids = crop_grids(boxes, pixel)
        outputs, own = refiner(grids), (np.arange(len(boxes)), roles)
        return (
            from_crop(_positions(outputs["sides"][own]), grids),
            sigmoid(outputs["fit"][own]),
            outputs["kinds"].copy(),
        )

    first, fits, logits = look(boxes, roles)
    second, moved = first.copy(), iou(boxes, first) < _SETTLED
    if moved.any():
        second[moved], fits[moved], logits[moved] = look(first[moved], roles[moved])
    # A text's mistakes differ from look to look, so their blend is best. A connector's only shrink.
    is_text = roles[:, None] == ROLES.index("text")
    return np.where(is_text, 0.15 * boxes + 0.45 * first + 0.4 * second, second), fits, logits


def _positions(logits: Array) -> Array:
    """The mean of each distribution near its median, which a second, distant guess cannot drag."""
    chances, centres = np.exp(log_softmax(logits)), np.arange(CROP_SIDE) + 0.5
    median = centres[(chances.cumsum(-1) > 0.5).argmax(-1)]
    near = chances * (np.abs(centres - median[..., None]) <= 2)
    return near @ centres / near.sum(-1)
