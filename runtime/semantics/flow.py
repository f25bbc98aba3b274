"""Where control starts, and what it can reach."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from runtime.diagram import Diagram, Edge

T = TypeVar("T", bound=Hashable)
_STARTS = ("terminator", "connection", "start_event")


def reachable(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> set[T]:
    seen = set(starts)
    waiting = list(seen)
    while waiting:
        new = set(following(waiting.pop())) - seen
        seen |= new
        waiting += new
    return seen


def exits_of(diagram: Diagram) -> dict[str | None, list[Edge]]:
    exits = defaultdict(list)
    for edge in diagram.edges:
        exits[edge.source].append(edge)
    return exits


def start_nodes(diagram: Diagram) -> list[str]:
    """The targets of initial arrows, or else the likeliest first nodes, the best first."""
    exits, entered = exits_of(diagram), {edge.target for edge in diagram.edges}
    if exits[None]:
        return [edge.target for edge in exits[None]]
    nodes = sorted(diagram.nodes, key=lambda node: (not exits[node.id], node.box[1], node.box[0]))
    sources = [node for node in nodes if node.id not in entered and exits[node.id]]
    marked = [node for node in sources if node.kind in _STARTS]
    return [node.id for node in marked or sources[:1] or nodes[:1]]
