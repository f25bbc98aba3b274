"""A second, close look at each symbol in the full-size ink: exact sides, its kind, and a veto."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from runtime.card import CROP_SIDE, MOST_CROPS, DiagramCard
from runtime.crops import crop_grids, from_crop
from runtime.decoding.detection import Detection, stack_boxes, with_evidence
from runtime.decoding.maps import log_softmax, sigmoid
from runtime.geometry import Array
from runtime.notation import ROLES

Refiner = Callable[[Array], dict[str, Array]]  # from the grids of crops
_SAY_IN_KIND = 0.6  # against the detector's 1: a crop has lost the shape's proportions
_SETTLED = 0.06  # a box with less doubt needs no second look


def refine(detections: list[Detection], refiner: Refiner, pixel: float, card: DiagramCard) -> list[Detection]:
    """`detections` are in the pixels of the ink, `pixel` of which make one of the detector's."""
    refined = [detection for detection in detections if detection.container]
    rest = [detection for detection in detections if not detection.container]
    for start in range(0, len(rest), MOST_CROPS):
        batch = rest[start : start + MOST_CROPS]
        roles = np.array([ROLES.index(detection.role) for detection in batch])
        boxes, doubts, fits, logits = _settle(stack_boxes(batch), roles, pixel, refiner)
        kinds, triggers = np.split(logits, [len(card.node_classes)], 1)
        is_node = roles == ROLES.index("node")
        known = np.array([d.kinds for d in batch if d.role == "node"]).reshape(-1, kinds.shape[1])
        kinds[is_node] = log_softmax(known + _SAY_IN_KIND * kinds[is_node])
        names = [card.triggers[i] for i in triggers.argmax(1)] if card.triggers else [None] * len(batch)
        for seen, box, doubt, fit, kind, name in zip(
            batch, boxes, doubts.tolist(), fits.tolist(), kinds, names
        ):
            own_kinds, trigger = (kind, name) if seen.role == "node" else (seen.kinds, None)
            box, score = box if fit > 0.2 else seen.box, with_evidence(seen.score, 2.5 * (fit - 1))
            refined.append(Detection(seen.role, box, score, own_kinds, seen.points, False, trigger, doubt))
    return refined


def _settle(boxes: Array, roles: Array, pixel: float, refiner: Refiner) -> tuple[Array, ...]:
    """Boxes, doubts, fits and kind logits. A doubtful box is looked at again from where it now is."""

    def look(boxes: Array, roles: Array) -> tuple[Array, ...]:
        grids = crop_grids(boxes, pixel)
        outputs, own = refiner(grids), (np.arange(len(boxes)), roles)
        sides, doubts = _positions(outputs["sides"][own])
        return from_crop(sides, grids), doubts, sigmoid(outputs["fit"][own]), outputs["kinds"].copy()

    first, doubts, fits, logits = look(boxes, roles)
    second, again = first.copy(), (doubts > _SETTLED) | (fits < 0.8)
    if again.any():
        second[again], _, fits[again], logits[again] = look(first[again], roles[again])
    # A text's mistakes differ from look to look, so their blend is best. A connector's only shrink.
    is_text = roles[:, None] == ROLES.index("text")
    return np.where(is_text, 0.15 * boxes + 0.45 * first + 0.4 * second, second), doubts, fits, logits


def _positions(logits: Array) -> tuple[Array, Array]:
    """Each side's mean near its median, which a distant second guess cannot drag; and each box's doubt."""
    chances, centres = np.exp(log_softmax(logits)), np.arange(CROP_SIDE, dtype=np.float32) + 0.5
    median = centres[(chances.cumsum(-1) > 0.5).argmax(-1)]
    near = chances * (np.abs(centres - median[..., None]) <= 2)
    shares = near.sum(-1)
    return near @ centres / shares, 1 - shares.min(1)
