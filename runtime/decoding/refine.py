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
_SURE, _SURE_KIND = 0.8, -0.02  # a score, and a log-probability
_SETTLED = 0.04  # a box with less doubt needs no inspection
_HOPELESS = 0.3  # a score


def refine(detections: list[Detection], look: Look, pixel: float, card: DiagramCard) -> list[Detection]:
    """`detections` are in the pixels of the ink, `pixel` of which make one of the detector's."""
    refined, rest = list[Detection](), list[Detection]()
    for detection in detections:
        (refined if detection.container or _is_plain_node(detection, card) else rest).append(detection)
    for start in range(0, len(rest), MOST_CROPS):
        refined += _refined(rest[start : start + MOST_CROPS], look, pixel, card)
    return refined


def inspect(detections: list[Detection], look: Look, pixel: float) -> list[Detection]:
    """With the boxes that the refiner doubts replaced by the inspector's."""
    doubted = [
        index
        for index, seen in enumerate(detections)
        if seen.role in INSPECTED_ROLES and seen.doubt > _SETTLED and seen.score > _HOPELESS
    ][:MOST_CROPS]
    inspected = list(detections)
    if doubted:
        grids = close_grids(stack_boxes(detections)[doubted], pixel)
        own = np.arange(len(doubted)), np.array([INSPECTED_ROLES.index(detections[i].role) for i in doubted])
        for index, box, doubt in zip(doubted, *read_sides(look("inspector", grids)["sides"][own], grids)):
            inspected[index] = detections[index]._replace(box=box, doubt=float(doubt))
    return inspected


def _is_plain_node(detection: Detection, card: DiagramCard) -> bool:
    """Whether the detector has said all there is to say. A pixel on a node's side matters to nobody."""
    if detection.role != "node" or detection.score < _SURE or detection.kinds.max() < _SURE_KIND:
        return False
    notation, kind = card.node_classes[detection.kinds.argmax()]
    return not card.notation(notation).node_kind(kind).has_trigger


def _refined(batch: list[Detection], look: Look, pixel: float, card: DiagramCard) -> list[Detection]:
    roles, grids = np.array([ROLES.index(seen.role) for seen in batch]), crop_grids(stack_boxes(batch), pixel)
    outputs, own = look("refiner", grids), (np.arange(len(batch)), roles)
    (boxes, doubts), fits = read_sides(outputs["sides"][own], grids), sigmoid(outputs["fit"][own])
    kinds, triggers = np.split(outputs["kinds"], [len(card.node_classes)], 1)
    is_node = roles == ROLES.index("node")
    known = np.array([d.kinds for d in batch if d.role == "node"]).reshape(-1, kinds.shape[1])
    kinds[is_node] = log_softmax(known + _SAY_IN_KIND * kinds[is_node])
    names = [card.triggers[i] for i in triggers.argmax(1)] if card.triggers else [None] * len(batch)
    refined = []
    for seen, box, doubt, fit, kind, name in zip(batch, boxes, doubts.tolist(), fits.tolist(), kinds, names):
        own_kinds, trigger = (kind, name) if seen.role == "node" else (seen.kinds, None)
        box, score = box if fit > _LEAST_FIT else seen.box, with_evidence(seen.score, 2.5 * (fit - 1))
        refined.append(Detection(seen.role, box, score, own_kinds, seen.points, False, trigger, doubt))
    return refined
