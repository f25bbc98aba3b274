"""A folder of pictures with `labels.json`: graphs whose nodes are given by one point inside each."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from runtime.errors import InputError
from runtime.inputs import open_page
from training.data.drawing import LabelledPage, Symbol


def read_photos(folder: Path) -> list[LabelledPage]:
    pages = []
    try:
        for name, graph in json.loads((folder / "labels.json").read_bytes()).items():
            page = open_page(folder / name)
            index = {node["id"]: i for i, node in enumerate(graph["nodes"])}
            centres = np.array([node["center"] for node in graph["nodes"]]) * [page.width, page.height]
            symbols = [
                Symbol("node", node["kind"], centre[None], text=node.get("text"))
                for node, centre in zip(graph["nodes"], centres)
            ]
            for edge in graph["edges"]:
                source, target = index.get(edge["source"]), index[edge["target"]]
                ends = centres[[target if source is None else source, target]]
                kind, text = edge.get("kind", "arrow"), edge.get("text")
                symbols.append(Symbol("edge", kind, ends, ends, source, target, text=text))
            pages.append(LabelledPage(folder / name, graph["notation"], symbols))
    except (KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{folder / 'labels.json'}: not valid labels: {error}") from error
    return pages
