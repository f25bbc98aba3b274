"""Finds a page's symbols: a first look at all of it, then a closer one if the drawing needs it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from runtime.card import DiagramCard
from runtime.decoding.boxes import decode_boxes
from runtime.decoding.connectors import decode_connectors
from runtime.decoding.detection import Detection, moved, stack_boxes
from runtime.decoding.embeddings import decode_by_embedding
from runtime.decoding.refine import inspect, refine
from runtime.decoding.strokes import fit_to_strokes, needs_fitting
from runtime.geometry import Array, bounding_box, box_sizes, typical_size
from runtime.notation import Notation
from runtime.timing import lap
from runtime.view import View, Viewer

_MOST_LOOKS = 3


@dataclass(frozen=True)
class Findings:
    detections: list[Detection]  # in the page's pixels
    notation: Notation
    pixel: float  # a detector pixel's size on the page


def detect(viewer: Viewer, notation: Notation | None) -> Findings:
    card = viewer.card
    view = viewer.fitting(viewer.whole)
    for look in range(_MOST_LOOKS):
        maps = viewer.maps()
        lap("detector")
        by_embedding = card.decoding == "embedding"
        found = decode_by_embedding(maps, card) if by_embedding else decode_boxes(maps, card)
        lap("keypoints")
        if look + 1 == _MOST_LOOKS:
            break
        closer = _closer_view(viewer, view, found, notation or choose_notation(found, card), look)
        if closer is None:
            break
        view = closer
    if not by_embedding:
        found += decode_connectors(maps, card, found)
    found = moved(found, view.tensor_to_ink)
    lap("keypoints")
    if card.has_refiner:
        found = refine(found, viewer.on_crops, view.pixel, card)
    if viewer.is_clean():  # on a photo, going by single strokes does more harm than good
        found = inspect(found, viewer.on_crops, view.pixel) if card.has_inspector else found
        found = fit_to_strokes(found, viewer.ink(), view.pixel) if any(map(needs_fitting, found)) else found
    lap("refiner")
    found = moved(found, view.ink_to_page)
    return Findings(found, notation or choose_notation(found, card), 1 / float(view.scale.mean()))


def choose_notation(detections: list[Detection], card: DiagramCard) -> Notation:
    """The notation whose kinds explain the nodes best."""
    nodes = [d for d in detections if d.role == "node" and not d.container]
    kinds = np.array([node.kinds for node in nodes]).reshape(-1, len(card.node_classes))
    votes = np.square([node.score for node in nodes]) @ np.exp(kinds)
    owners = np.array([name for name, _ in card.node_classes])
    return max(card.notations, key=lambda notation: votes[owners == notation.name].sum())


def _closer_view(
    viewer: Viewer, view: View, found: list[Detection], notation: Notation, look: int
) -> View | None:
    """A view in which the nodes have the size that the model was trained on, unless this is one."""
    nodes = [d for d in found if d.role == "node" and not d.container and d.score > 0.35]
    if not nodes:
        return None if look else _view_of_ink(viewer, view)
    size, (low, high) = typical_size(stack_boxes(nodes)), notation.node_size
    if size > 1.25 * high:
        return viewer.view(view.region, float(view.scale.mean()) * 0.8 * high / size)
    if size > (1.05 if look == 0 else 0.9) * low:
        return None
    corners = bounding_box(stack_boxes(found).reshape(-1, 2)).reshape(2, 2)
    # Connectors loop around the nodes, and a coarse look misses things.
    margin = 2 * size + 0.15 * (corners[1] - corners[0]).max()
    region = view.ink_to_page(view.tensor_to_ink(corners + [[-margin], [margin]])).ravel()
    region = np.clip(region, 0, np.tile(viewer.whole[2:], 2))
    return viewer.view(region, float(view.scale.mean()) * min(1.35 * low / size, 5))


def _view_of_ink(viewer: Viewer, view: View) -> View | None:
    """Nothing was found: the drawing may be tiny, or crowded. Look closer at what ink there is."""
    strong: Array = cv2.inRange(viewer.tensor(), np.array(128), np.array(255))
    x, y, width, height = cv2.boundingRect(strong)
    if min(width, height) < 4:
        return None
    corners = np.array([[x - 8, y - 8], [x + width + 8, y + height + 8]])
    region = view.ink_to_page(view.tensor_to_ink(corners)).ravel().clip(0, np.tile(viewer.whole[2:], 2))
    fills_the_page = box_sizes(region).prod() > 0.25 * viewer.whole[2:].prod()
    return viewer.fitting(region, 2 if fills_the_page else 1)
