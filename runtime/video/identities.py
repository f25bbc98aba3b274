"""Carries a diagram from one frame to the next: its coordinates, and the ids of its parts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from runtime.diagram import Box, Diagram, Node, Text
from runtime.geometry import Array, best_matches, bounding_box, box_corners, iou

_MOST_REMEMBERED = 500


def moved(diagram: Diagram, motion: Array) -> Diagram:
    """A copy with every coordinate put through a (3, 3) transform."""

    def move(points: Array) -> Array:
        return cv2.perspectiveTransform(points.astype(float)[None], motion)[0].round(1)

    def move_box(box: Box) -> Box:
        corners = box_corners(np.array(box))
        x0, y0, x1, y1 = bounding_box(move((corners + np.roll(corners, 1, 0)) / 2)).tolist()
        return x0, y0, x1, y1

    result = diagram.copy()
    for item in result.items:
        item.box = move_box(item.box)
    for edge in result.edges:
        edge.points = [(x, y) for x, y in move(np.array(edge.points)).tolist()]
    return result


class Identities:
    """Gives a new recognition the ids of the last one. An id is never given to another part."""

    def __init__(self, first: Diagram) -> None:
        self._known = first.copy()  # also what has gone, in case it comes back
        self._issued = Counter(n=len(first.nodes), e=len(first.edges), t=len(first.texts))

    def rename(self, diagram: Diagram, motion: Array) -> Diagram:
        known = moved(self._known, motion)
        names = self._by_place(diagram.nodes, known.nodes)
        spare = list(known.edges)
        for edge in diagram.edges:
            edge.source, edge.target = edge.source and names[edge.source], names[edge.target]
            twin = next(
                (old for old in spare if (old.source, old.target) == (edge.source, edge.target)), None
            )
            spare = [old for old in spare if old is not twin]
            names[edge.id] = twin.id if twin else self._issue("e")
        names |= self._by_place(diagram.texts, known.texts)
        for item in diagram.items:
            item.id = names[item.id]
        for text in diagram.texts:
            text.owner = text.owner and names[text.owner]
        self._known, present = diagram.copy(), set(names.values())
        for part in ("nodes", "edges", "texts"):
            absent = [old for old in getattr(known, part) if old.id not in present]
            getattr(self._known, part).extend(absent[:_MOST_REMEMBERED])
        return diagram

    def _by_place(self, items: Sequence[Node | Text], known: Sequence[Node | Text]) -> dict[str, str]:
        new, old = (np.array([item.box for item in group]).reshape(-1, 4) for group in (items, known))
        matches = best_matches(iou(new[:, None], old), 0.4)
        return {
            item.id: known[matches[index]].id if index in matches else self._issue(item.id[0])
            for index, item in enumerate(items)
        }

    def _issue(self, prefix: str) -> str:
        self._issued[prefix] += 1
        return f"{prefix}{self._issued[prefix]}"
