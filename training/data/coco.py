"""COCO with arrow keypoints, the form of FC_A, FC_B, FA and a user's own data."""

from __future__ import annotations

import json
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from runtime.errors import InputError
from runtime.geometry import box_corners
from runtime.notation import Role
from training.data.drawing import LabelledPage, Symbol

Record = dict[str, Any]


def read_coco(file: Path, notation: str, images: Path | None = None) -> list[LabelledPage]:
    try:
        coco = json.loads(file.read_bytes())
        categories = {category["id"]: category for category in coco["categories"]}
        annotations = defaultdict(list)
        for annotation in coco["annotations"]:
            annotations[annotation["image_id"]].append(annotation)
        # A category that is given ends or links anywhere is an edge, whatever it is called.
        edges = {a["category_id"] for a in coco["annotations"] if _has_ends(a)}
        kinds = {i: _role_and_kind(c, i in edges) for i, c in categories.items()}
        folder = images or (file.with_suffix("") if file.with_suffix("").is_dir() else file.parent)
        return [
            LabelledPage(folder / image["file_name"], notation, _symbols(annotations[image["id"]], kinds))
            for image in coco["images"]
        ]
    except KeyError as error:
        raise InputError(f"{file}: not valid COCO: {error} is missing") from error
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{file}: cannot read as COCO: {error}") from error


def split_off(pages: list[LabelledPage], count: int) -> tuple[list[LabelledPage], ...]:
    """(training, validation). The choice depends on file names alone, so it never changes."""
    shuffled = sorted(pages, key=lambda page: zlib.crc32(page.file.name.encode()))
    return shuffled[count:], shuffled[:count]


def _has_ends(annotation: Record) -> bool:
    keypoints = annotation.get("keypoints") or []
    return len(keypoints) == 6 and keypoints[2] > 0 and keypoints[5] > 0


def _role_and_kind(category: Record, has_ends: bool) -> tuple[Role, str]:
    kind = "_".join(category["name"].split())
    if "text" in (kind.lower(), category.get("supercategory")):
        return "text", "text"
    is_edge = has_ends or kind.lower() == "arrow" or category.get("supercategory") == "edge"
    return "edge" if is_edge else "node", kind


def _symbols(annotations: list[Record], kinds: dict[int, tuple[Role, str]]) -> list[Symbol]:
    index = {annotation["id"]: i for i, annotation in enumerate(annotations)}
    symbols = []
    for annotation in annotations:
        role, kind = kinds[annotation["category_id"]]
        x, y, width, height = annotation["bbox"]
        symbols.append(
            Symbol(
                role,
                kind,
                box_corners(np.array([x, y, x + width, y + height], float)),
                path=_path(annotation) if role == "edge" else None,
                source=index.get(annotation.get("arrow_prev")),
                target=index.get(annotation.get("arrow_next")),
                owner=index.get(annotation.get("text_ann")) if role == "text" else None,
                trigger=annotation.get("trigger"),
                text=annotation.get("text"),
            )
        )
    return symbols


def _path(annotation: Record) -> Any:
    if not _has_ends(annotation):
        raise ValueError(f"arrow {annotation['id']} needs two keypoints: its start, then its head")
    tail, head = np.reshape(annotation["keypoints"], (2, 3))[:, :2]
    return np.array([tail, *(annotation.get("waypoints") or [])[1:-1], head], float)
