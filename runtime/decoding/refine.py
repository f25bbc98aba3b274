"""A second, close look at each symbol in the full-size ink: exact sides, its kind, and a veto."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from runtime.card import INSPECTED_ROLES, MOST_CROPS, DiagramCard
from runtime.crops import close_grids, crop_grids
from runtime.decoding.detection import Detection, stack_boxes, with_evidence
from runtime.decoding.maps import log_softmax, sigmoid
from runtime.decoding.sides import read_sides
from runtime.geometry import Array
from runtime.notation import ROLES

Look = Callable[[str, Array], dict[str, Array]]  # a network's name, and the grids of its crops
_SAY_IN_KIND = 0.6  # against the detector's 1: a crop has lost the shape's proportions
_LEAST_FIT = 0.2
_SURE, _SURE_KIND = 0.8, -0.05  # a score, and a log-probability
_SETTLED = 0.05  # a box with less doubt needs no second look


def refine(detections: list[Detection], look: Look, pixel: float, card: DiagramCard) -> list[Detection]:
    """`detections` are in the pixels of the ink, `pixel` of which make one of the detector's."""
    refined, rest = list[Detection](), list[Detection]()
    for detection in detections:
        (refined if detection.container or _is_plain_node(detection, card) else rest).append(detection)
    for start in range(0, len(rest), MOST_CROPS):
        batch = rest[start : start + MOST_CROPS]
        roles = np.array([ROLES.index(detection.role) for detection in batch])
        boxes, doubts, fits, logits = _settle(stack_boxes(batch), roles, pixel, look, card.has_inspector)
        kinds, triggers = np.split(logits, [len(card.node_classes)], 1)
        is_node = roles == ROLES.index("node")
        known = np.array([d.kinds for d in batch if d.role == "node"]).reshape(-1, kinds.shape[1])
        kinds[is_node] = log_softmax(known + _SAY_IN_KIND * kinds[is_node])
        names = [card.triggers[i] for i in triggers.argmax(1)] if card.triggers else [None] * len(batch)
        for seen, box, doubt, fit, kind, name in zip(
            batch, boxes, doubts.tolist(), fits.tolist(), kinds, names
        ):
            own_kinds, trigger = (kind, name) if seen.role == "node" else (seen.kinds, None)
            box, score = box if fit > _LEAST_FIT else seen.box, with_evidence(seen.score, 2.5 * (fit - 1))
            refined.append(Detection(seen.role, box, score, own_kinds, seen.points, False, trigger, doubt))
    return refined


def _is_plain_node(detection: Detection, card: DiagramCard) -> bool:
    """Whether the detector has said all there is to say. A pixel on a node's side matters to nobody."""
    if detection.role != "node" or detection.score < _SURE or detection.kinds.max() < _SURE_KIND:
        return False
    notation, kind = card.node_classes[detection.kinds.argmax()]
    return not card.notation(notation).node_kind(kind).has_trigger


def _settle(boxes: Array, roles: Array, pixel: float, look: Look, has_inspector: bool) -> tuple[Array, ...]:
    """Boxes, doubts, fits and kind logits. A doubtful box is looked at again from where it now is."""
    grids = crop_grids(boxes, pixel)
    outputs, own = look("refiner", grids), (np.arange(len(boxes)), roles)
    boxes, doubts = read_sides(outputs["sides"][own], grids)
    fits, kinds = sigmoid(outputs["fit"][own]), outputs["kinds"]
    again = np.flatnonzero((doubts > _SETTLED) & (fits > _LEAST_FIT) & (roles != ROLES.index("node")))
    if len(again):
        part, cut, known = (
            ("inspector", close_grids, INSPECTED_ROLES) if has_inspector else ("refiner", crop_grids, ROLES)
        )
        grids, own = (
            cut(boxes[again], pixel),
            (np.arange(len(again)), np.array([known.index(ROLES[role]) for role in roles[again]])),
        )
        boxes[again], doubts[again] = read_sides(look(part, grids)["sides"][own], grids)
    return boxes, doubts, fits, kinds
