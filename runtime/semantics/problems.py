"""What a person should look at in a recognised diagram."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from runtime.diagram import Diagram, Edge, Node
from runtime.semantics.flow import exits_of, reachable, start_nodes

DOUBTFUL = 0.7
_MAY_STOP = ("terminator", "connection", "end_event", "state", "final_state", "database", "document")
_OUTSIDE_THE_FLOW = ("pool", "lane", "data_object", "data_store", "annotation")


@dataclass(frozen=True)
class Problem:
    code: str
    id: str | None  # of the node or edge; None for the whole diagram
    message: str

    def __str__(self) -> str:
        return f"{self.id}: {self.message}" if self.id else self.message


def find_problems(diagram: Diagram) -> list[Problem]:
    items: list[Node | Edge] = [*diagram.nodes, *diagram.edges]
    doubts = [
        Problem("doubtful", item.id, f"this {item.kind} is doubtful (score {item.score:.2f})")
        for item in items
        if item.score < DOUBTFUL
    ]
    return [*_flow_problems(diagram), *doubts] if diagram.nodes else []


def _flow_problems(diagram: Diagram) -> Iterator[Problem]:
    exits, was_read = exits_of(diagram), any(node.text for node in diagram.nodes)
    if diagram.rules.initial_arrows and not exits[None]:
        yield Problem("no_start", None, "there is no initial arrow")
    starts = start_nodes(diagram) + [node.id for node in diagram.nodes if node.kind == "start_event"]
    reached = reachable(starts, lambda node: (edge.target for edge in exits[node]))
    for node in diagram.nodes:
        ways_out = exits[node.id]
        if node.kind in _OUTSIDE_THE_FLOW:
            continue
        if node.id not in reached:
            yield Problem("unreachable", node.id, f"nothing leads from the start to this {node.kind}")
        if node.kind == "decision" and len(ways_out) < 2:
            yield Problem("few_exits", node.id, f"this decision has {'one exit' if ways_out else 'no exit'}")
        elif not ways_out and node.kind not in _MAY_STOP:
            yield Problem("dead_end", node.id, f"nothing follows this {node.kind}")
        elif len(ways_out) > 1 and diagram.notation == "flowchart" and node.kind != "decision":
            yield Problem("many_exits", node.id, f"this {node.kind} has several exits but is no decision")
        needs_labels = node.kind.endswith("state") or (node.kind == "decision" and len(ways_out) > 1)
        for edge in ways_out if needs_labels and was_read else ():
            if not edge.text:
                yield Problem("unlabelled", edge.id, f"this exit of {node.id} has no label")
