"""hdBPMN: photos of BPMN on paper, each with a BPMN file and a file of word boxes."""

from __future__ import annotations

import csv
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from PIL import Image
from scipy.sparse.csgraph import connected_components

from runtime.errors import InputError
from runtime.geometry import (
    Array,
    bounding_box,
    box_areas,
    box_centres,
    box_corners,
    box_gaps,
    box_sizes,
    lengths,
)
from training.data.drawing import LabelledPage, Symbol, Word

_NODE_KINDS = {
    "callActivity": "task",
    "subProcess": "subprocess",
    "startEvent": "start_event",
    "intermediateCatchEvent": "intermediate_event",
    "intermediateThrowEvent": "intermediate_event",
    "boundaryEvent": "intermediate_event",
    "endEvent": "end_event",
    "exclusiveGateway": "exclusive_gateway",
    "parallelGateway": "parallel_gateway",
    "inclusiveGateway": "inclusive_gateway",
    "eventBasedGateway": "event_gateway",
    "dataObjectReference": "data_object",
    "dataStoreReference": "data_store",
    "participant": "pool",
    "lane": "lane",
    "textAnnotation": "annotation",
}
_EDGE_KINDS = {
    "sequenceFlow": "sequence_flow",
    "messageFlow": "message_flow",
    "dataInputAssociation": "data_association",
    "dataOutputAssociation": "data_association",
    "association": "association",
}


def read_hdbpmn(folder: Path, split: str) -> list[LabelledPage]:
    try:
        with (folder / "writer_split.csv").open(encoding="utf-8-sig") as table:
            writers = {row["writer"] for row in csv.DictReader(table) if row["split"] == split}
        images = sorted((folder / "images").glob("*/*"))
        return [_read_page(folder, i) for i in images if i.stem.split("_")[-1] in writers]
    except (OSError, ElementTree.ParseError) as error:
        raise InputError(f"{folder}: cannot read as hdBPMN: {error}") from error


def _read_page(folder: Path, image: Path) -> LabelledPage:
    name = Path(image.parent.name, image.stem)
    with Image.open(image) as picture:
        width = picture.width
    xml = (folder / "annotations" / name).with_suffix(".bpmn").read_text(encoding="utf-8")
    scale = width / float(re.findall(r'"backgroundSize":\s*([\d.]+)', xml)[0])
    symbols, label_areas = _read_symbols(ElementTree.fromstring(xml), scale)
    words = _read_words((folder / "words" / name).with_suffix(".xml"), width)
    return LabelledPage(image, "bpmn", symbols + _group_words(words, symbols, label_areas))


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _bounds(element: Element, scale: float) -> Array:
    x, y, width, height = (float(element.attrib[key]) for key in ("x", "y", "width", "height"))
    return np.array([x, y, x + width, y + height]) * scale


def _read_symbols(root: Element, scale: float) -> tuple[list[Symbol], Array]:
    """The nodes and edges, and for each the box in which its label is written."""
    by_id = {element.get("id"): element for element in root.iter()}
    parents = {child: parent for parent in root.iter() for child in parent}
    symbols, elements, label_areas = [], [], []
    for figure in root.findall(".//{*}BPMNPlane/*"):
        element = by_id[figure.get("bpmnElement")]
        tag, text = _tag(element), element.get("name") or element.findtext("{*}text")
        kind = "task" if tag.lower().endswith("task") else _NODE_KINDS.get(tag)
        if kind:
            outline = box_corners(_bounds(figure.findall("{*}Bounds")[0], scale))
            trigger = _trigger(element) if kind.endswith("_event") else None
            symbols.append(Symbol("node", kind, outline, trigger=trigger, text=text))
        elif tag in _EDGE_KINDS:
            waypoints = figure.findall("{*}waypoint")
            path = np.array([[w.get("x"), w.get("y")] for w in waypoints], float) * scale
            # The files give a connector's centre line; its box must also hold an arrowhead.
            outline = np.concatenate([path, path[-1] + scale * np.array([[-4, -4], [4, 4]])])
            symbols.append(Symbol("edge", _EDGE_KINDS[tag], outline, path, text=text))
        else:
            continue
        elements.append(element)
        label = figure.find("{*}BPMNLabel/{*}Bounds")
        label_areas.append(symbols[-1].box if label is None else _bounds(label, scale))
    index = {element.get("id"): i for i, element in enumerate(elements)}
    for i, element in enumerate(elements):
        if symbols[i].role == "edge":
            # A data association names only its far end: the near one is the element that holds it.
            holder = index.get(parents[element].get("id"))
            source, target = (
                index.get(element.get(key) or element.findtext("{*}" + key), holder)
                for key in ("sourceRef", "targetRef")
            )
            symbols[i] = replace(symbols[i], source=source, target=target)
    return symbols, np.array(label_areas)


def _trigger(event: Element) -> str:
    definitions = (tag for tag in map(_tag, event) if tag.endswith("EventDefinition"))
    return next(definitions, "none").removesuffix("EventDefinition")


def _read_words(file: Path, image_width: int) -> list[Word]:
    if not file.exists():
        return []
    root = ElementTree.parse(file).getroot()
    scale = image_width / float(root.findtext("size/width", ""))
    keys = ("xmin", "ymin", "xmax", "ymax")
    return [
        Word(
            word.findtext("name", ""),
            np.array([word.findtext(f"bndbox/{key}") for key in keys], float) * scale,
            word.findtext("direction") != "bt",
        )
        for word in root.iter("object")
    ]


def _group_words(words: list[Word], symbols: list[Symbol], label_areas: Array) -> list[Symbol]:
    """One text for each label: a word goes to the nearest, smallest area whose name has it."""
    boxes = defaultdict(list)
    names = [(symbol.text or "").lower() for symbol in symbols]
    for word in words:
        centre, height = box_centres(word.box), min(word.box[2:] - word.box[:2])
        outside = lengths(centre - np.clip(centre, label_areas[:, :2], label_areas[:, 2:])) / height
        unnamed = np.array([(word.text.lower() not in name) + 9 * (not name) for name in names])
        areas = box_areas(label_areas)
        cost = outside + 1.5 * unnamed + 0.3 * np.log(areas / areas.max() + 1e-6)
        boxes[int(cost.argmin())].append(word)
    texts = []
    for owner, own in boxes.items():
        label, *strays = sorted(_standing_together(own), key=lambda group: -_letters_of(names[owner], group))
        texts.append(replace(_text_of(label), owner=owner, text=symbols[owner].text))
        texts += map(_text_of, strays)
    return texts


def _standing_together(words: list[Word]) -> list[list[Word]]:
    """A remark or a crossed-out word belongs to no name, and would stretch the nearest label's box."""
    boxes = np.array([word.box for word in words])
    count, groups = connected_components(box_gaps(boxes[:, None], boxes) < 2 * box_sizes(boxes).min(1).mean())
    return [[word for word, own in zip(words, groups) if own == group] for group in range(count)]


def _letters_of(name: str, words: list[Word]) -> int:
    return sum(len(word.text) for word in words if word.text.lower() in name)


def _text_of(words: list[Word]) -> Symbol:
    box = bounding_box(np.concatenate([box_corners(word.box) for word in words]))
    return Symbol("text", "text", box_corners(box), words=tuple(words))
