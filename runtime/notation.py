"""A notation is data: its kinds of node and edge, what may join what, and how each is drawn."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

Role = Literal["node", "text", "edge"]
ROLES: tuple[Role, ...] = ("node", "text", "edge")


@dataclass(frozen=True)
class NodeKind:
    name: str
    shape: str = "rectangle"
    container: bool = False  # other nodes are drawn inside it
    label_outside: bool = False
    has_trigger: bool = False
    entries: tuple[int, int] = (0, 99)  # the usual range, in edges of the first kind
    exits: tuple[int, int] = (0, 99)
    starts_or_ends: bool = False  # a flow seldom runs through it
    mark: str = ""  # a sign drawn inside the shape


@dataclass(frozen=True)
class EdgeKind:
    name: str
    never_joins: tuple[str, ...] = ()  # node kinds at neither end
    always_joins: tuple[str, ...] = ()  # one of these node kinds is at one end
    line: str = "solid"  # or dashed, dotted
    head: str = "filled"  # or hollow, open, none


@dataclass(frozen=True)
class Notation:
    name: str
    nodes: tuple[NodeKind, ...]
    edges: tuple[EdgeKind, ...]
    node_size: tuple[float, float] = (44, 100)  # the typical node, in network pixels, as trained
    triggers: tuple[str, ...] = ()
    initial_arrows: bool = False  # an edge may start in empty space
    self_loops: bool = True

    def node_kind(self, name: str) -> NodeKind:
        return next((kind for kind in self.nodes if kind.name == name), NodeKind(name))

    def edge_kind(self, name: str) -> EdgeKind:
        return next((kind for kind in self.edges if kind.name == name), EdgeKind(name))

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Notation:
        nodes = tuple(NodeKind(**_frozen(kind)) for kind in fields["nodes"])
        edges = tuple(EdgeKind(**_frozen(kind)) for kind in fields["edges"])
        return cls(**{**_frozen(fields), "nodes": nodes, "edges": edges})


@cache
def built_in_notations() -> dict[str, Notation]:
    listed = json.loads(Path(__file__).with_name("notations.json").read_bytes())
    return {fields["name"]: Notation.from_dict(fields) for fields in listed}


def _frozen(fields: dict[str, Any]) -> dict[str, Any]:
    return {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
