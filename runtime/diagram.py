"""The result. Coordinates are in the upright input's pixels; a box is x0, y0, x1, y1."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from runtime.errors import InputError
from runtime.files import replacing

RESULT_VERSION = 1
Box = tuple[float, float, float, float]
Point = tuple[float, float]


@dataclass
class Node:
    id: str
    kind: str
    box: Box
    score: float = 1.0
    text: str | None = None
    trigger: str | None = None  # of a BPMN event


@dataclass
class Edge:
    id: str
    kind: str
    source: str | None  # None for an automaton's initial arrow
    target: str
    box: Box
    points: list[Point]  # from tail to head
    score: float = 1.0
    text: str | None = None


@dataclass
class Text:
    id: str
    box: Box
    score: float = 1.0
    text: str | None = None  # None where nothing was read
    owner: str | None = None  # the id of the node or edge that it labels


@dataclass
class Diagram:
    source: str | None
    page: int
    width: int
    height: int
    notation: str
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    @property
    def score(self) -> float:
        """The lowest score of a node or an edge: the lower, the likelier a mistake in the graph."""
        return min([node.score for node in self.nodes] + [edge.score for edge in self.edges], default=1.0)

    def to_dict(self) -> dict[str, Any]:
        fields = {"version": RESULT_VERSION, **asdict(self)}
        for node in fields["nodes"]:
            if node["trigger"] is None:
                del node["trigger"]
        return fields

    def to_json(self) -> str:
        """One line."""
        return json.dumps(self.to_dict())

    @classmethod
    def from_json(cls, text: str | bytes) -> Diagram:
        try:
            fields = json.loads(text)
            version = fields.pop("version")
            if version <= RESULT_VERSION:
                for edge in fields["edges"]:
                    edge["points"] = [(x, y) for x, y in edge["points"]]
                for key, part in (("nodes", Node), ("edges", Edge), ("texts", Text)):
                    fields[key] = [part(**{**item, "box": tuple(item["box"])}) for item in fields[key]]
                return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"not a DrawnNet result: {error}") from error
        raise InputError(f"result format {version} is newer than this DrawnNet reads; upgrade drawnnet")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the diagram in the format that the suffix names."""
        if Path(path).suffix.lower() not in (".json", ".jsonl"):
            raise InputError(f"{path}: cannot write this format; use .json")
        with replacing(Path(path)) as file:
            file.write(self.to_json().encode() + b"\n")
