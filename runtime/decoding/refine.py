"""A second, close look at each symbol in the full-size ink: exact sides, its kind, and a veto."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from runtime.backends.model import Network
from runtime.card import ModelCard
from runtime.crops import CROP_SIDE, crop_windows, cut_crops, from_crop
from runtime.decoding.detection import Detection, stack_boxes
from runtime.decoding.maps import log_softmax, sigmoid
from runtime.geometry import Array
from runtime.notation import ROLES

MOST_CROPS = 256  # in one call of the refiner


def refine(
    detections: list[Detection], ink: Array, pixel: float, refiner: Network, card: ModelCard
) -> list[Detection]:
    """`detections` are in the pixels of `ink`, `pixel` of which make one of the detector's."""
    refined = [detection for detection in detections if detection.container]
    rest = [detection for detection in detections if not detection.container]
    for start in range(0, len(rest), MOST_CROPS):
        batch = rest[start : start + MOST_CROPS]
        windows = crop_windows(stack_boxes(batch), pixel)
        outputs = refiner(cut_crops(ink, windows))
        roles = [ROLES.index(detection.role) for detection in batch]
        own = np.arange(len(batch)), roles
        boxes, fits = from_crop(_positions(outputs["sides"][own]), windows), sigmoid(outputs["fit"][own])
        kinds, triggers = np.split(outputs["kinds"], [len(card.node_classes)], 1)
        for detection, box, fit, kind, trigger in zip(batch, boxes, fits, kinds, triggers):
            score = detection.score * float(fit) ** 0.3
            detection = replace(detection, box=box if fit > 0.2 else detection.box, score=score)
            if detection.role == "node":
                name = card.triggers[trigger.argmax()] if card.triggers else None
                detection = replace(detection, kinds=log_softmax(detection.kinds + kind), trigger=name)
            refined.append(detection)
    return refined


def _positions(logits: Array) -> Array:
    """The mean of each distribution near its median, which a second, distant guess cannot drag."""
    chances, centres = np.exp(log_softmax(logits)), np.arange(CROP_SIDE) + 0.5
    median = centres[(chances.cumsum(-1) > 0.5).argmax(-1)]
    near = chances * (np.abs(centres - median[..., None]) <= 2)
    return near @ centres / near.sum(-1)
