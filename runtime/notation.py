"""A notation is data: its kinds of node and edge, and what may join what."""

from __future__ import annotations

from dataclasses import dataclass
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


@dataclass(frozen=True)
class EdgeKind:
    name: str
    never_joins: tuple[str, ...] = ()  # node kinds at neither end
    always_joins: tuple[str, ...] = ()  # one of these node kinds is at one end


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
        return next(kind for kind in self.nodes if kind.name == name)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Notation:
        nodes = tuple(NodeKind(**kind) for kind in fields["nodes"])
        edges = tuple(EdgeKind(**_frozen(kind)) for kind in fields["edges"])
        return cls(**{**_frozen(fields), "nodes": nodes, "edges": edges})


def _frozen(fields: dict[str, Any]) -> dict[str, Any]:
    return {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
