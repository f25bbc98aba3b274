"""COCO with arrow keypoints, so that corrected results become training data."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from runtime.diagram import Diagram, Edge, Node, Text


def write_coco(*diagrams: Diagram) -> str:
    return json.dumps(coco_of(diagrams)) + "\n"


def coco_of(diagrams: Iterable[Diagram]) -> dict[str, Any]:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    categories: dict[tuple[str, str], int] = {}
    for image, diagram in enumerate((given.in_pixels() for given in diagrams), 1):
        size = {"width": diagram.width, "height": diagram.height}
        images.append({"id": image, "file_name": diagram.source, "page": diagram.page, **size})
        items = diagram.items
        numbers: dict[str | None, int] = {item.id: len(annotations) + i for i, item in enumerate(items, 1)}
        for item in items:
            category = type(item).__name__.lower(), getattr(item, "kind", "text")
            x0, y0, x1, y1 = item.box
            annotations.append(
                {
                    "id": numbers[item.id],
                    "image_id": image,
                    "category_id": categories.setdefault(category, len(categories) + 1),
                    "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
                    "area": round((x1 - x0) * (y1 - y0), 2),
                    "iscrowd": 0,
                    "keypoints": [0] * 6,
                    **{key: value for key, value in _links(item, numbers).items() if value is not None},
                }
            )
    listed = [
        {"id": number, "name": kind, "supercategory": role, "keypoints": ["tail", "head"] * (role == "edge")}
        for (role, kind), number in categories.items()
    ]
    return {"images": images, "annotations": annotations, "categories": listed}


def _links(item: Node | Edge | Text, numbers: dict[str | None, int]) -> dict[str, Any]:
    if isinstance(item, Node):
        return {"text": item.text, "trigger": item.trigger}
    if isinstance(item, Text):
        return {"text": item.text, "text_ann": numbers.get(item.owner)}
    return {
        "text": item.text,
        "keypoints": [*item.points[0], 2, *item.points[-1], 2] if item.points else None,
        "waypoints": item.points,
        "arrow_prev": numbers.get(item.source),
        "arrow_next": numbers[item.target],
    }
