"""Chooses among the detections and assembles the diagram."""

from __future__ import annotations

import numpy as np

from runtime.card import DiagramCard
from runtime.decoding.boxes import keep_best
from runtime.decoding.detection import Detection, moved, stack_boxes
from runtime.decoding.maps import log_softmax
from runtime.detect import Findings
from runtime.diagram import Box, Diagram, Edge, Node, Point, Text
from runtime.geometry import Array, box_areas, overlap_areas, simplified, typical_size
from runtime.graph.links import Link, link_connectors
from runtime.graph.priors import weigh_nodes
from runtime.graph.texts import choose_labels
from runtime.inputs import Page
from runtime.notation import NodeKind, Notation, Role

LEAST_SCORES: dict[Role, float] = {"node": 0.4, "text": 0.2, "edge": 0.45}
_LARGE_NODE = 60
_LONE_NODE_SCORE = 0.8


def build_diagram(page: Page, findings: Findings, card: DiagramCard) -> Diagram:
    # In detector pixels, "near" means the same on every page, but for one whose nodes were seen very large.
    sure = [d for d in findings.detections if d.role == "node" and not d.container and d.score > 0.5]
    notation = findings.notation
    pixel = max(findings.pixel, typical_size(stack_boxes(sure)) / _LARGE_NODE if sure else 0)
    found = moved(findings.detections, lambda points: points / pixel)
    nodes, texts, connectors = (_select(found, role, notation, card) for role in LEAST_SCORES)
    nodes, links = _link(nodes, connectors, notation)
    boxes, kinds = stack_boxes(nodes), _kinds_of(nodes, notation)
    diagram = Diagram(page.source, page.number, page.width, page.height, notation.name, style=notation)
    if not _is_diagram(nodes, links):
        return diagram
    links.sort(key=lambda link: (-1 if link.source is None else link.source, link.target))
    paths = [simplified(np.asarray(link.connector.points), 2.0) for link in links]

    width, height = float(page.width), float(page.height)

    def on_page(points: Array) -> list[Point]:
        return [
            (round(min(max(x * pixel, 0.0), width), 1), round(min(max(y * pixel, 0.0), height), 1))
            for x, y in points.reshape(-1, 2).tolist()
        ]

    def box_of(detection: Detection) -> Box:
        (x0, y0), (x1, y1) = on_page(detection.box)
        return x0, y0, x1, y1

    for i, (node, kind) in enumerate(zip(nodes, kinds), 1):
        score = round(float(node.score * np.exp(node.kinds.max())), 3)
        trigger = node.trigger if kind.has_trigger else None
        diagram.nodes.append(Node(f"n{i}", kind.name, box_of(node), score, trigger=trigger))
    for i, (link, path) in enumerate(zip(links, paths), 1):
        source = None if link.source is None else f"n{link.source + 1}"
        points = on_page(path)
        box, score = box_of(link.connector), round(link.connector.score, 3)
        diagram.edges.append(Edge(f"e{i}", link.kind, source, f"n{link.target + 1}", box, points, score))
    ids = [node.id for node in diagram.nodes] + [edge.id for edge in diagram.edges]
    for i, (text, owner) in enumerate(choose_labels(texts, boxes, kinds, paths), 1):
        owner_id = None if owner is None else ids[owner]
        diagram.texts.append(Text(f"t{i}", box_of(text), round(float(text.score), 3), owner=owner_id))
    return diagram


def _kinds_of(nodes: list[Detection], notation: Notation) -> list[NodeKind]:
    return [notation.nodes[node.kinds.argmax()] for node in nodes]


def _link(
    nodes: list[Detection], connectors: list[Detection], notation: Notation
) -> tuple[list[Detection], list[Link]]:
    """Nodes and edges decide each other: link, then judge the nodes by their links."""
    links = link_connectors(connectors, stack_boxes(nodes), _kinds_of(nodes, notation), notation)
    weighed = weigh_nodes(nodes, links, notation)
    kept = [index for index, node in enumerate(weighed) if node.score >= LEAST_SCORES["node"]]
    if {end for link in links for end in (link.source, link.target)} - {None, *kept}:
        return _link([nodes[index] for index in kept], connectors, notation)
    numbers: dict[int | None, int] = {index: number for number, index in enumerate(kept)}
    links = [link._replace(source=numbers.get(link.source), target=numbers[link.target]) for link in links]
    return [weighed[index] for index in kept], links


def _select(found: list[Detection], role: Role, notation: Notation, card: DiagramCard) -> list[Detection]:
    """One role's detections that hold up, in reading order, with the kinds of this notation only."""
    classes = {"node": card.node_classes, "edge": card.edge_classes, "text": []}[role]
    own = np.array([name == notation.name for name, _ in classes], bool)
    chosen = [d for d in found if d.role == role and d.score >= LEAST_SCORES[role]]
    if role != "text":
        chosen = [d for d in chosen if not d.container or d.kinds[own].max() > -5]
        kinds = log_softmax(np.array([d.kinds for d in chosen]).reshape(-1, len(own))[:, own])
        chosen = [d._replace(kinds=row) for d, row in zip(chosen, kinds)]
    if role != "edge":
        chosen.sort(key=lambda d: -d.score)
        chosen = [d for d, kept in zip(chosen, keep_best(_conflicts(chosen))) if kept]
    return sorted(chosen, key=lambda d: (d.box[1], d.box[0]))


def _conflicts(detections: list[Detection]) -> Array:
    """Nodes do not lie within nodes, texts within texts, nor containers within others of their kind."""
    boxes = stack_boxes(detections)
    areas = box_areas(boxes)
    nested = overlap_areas(boxes[:, None], boxes) > 0.65 * np.minimum(areas[:, None], areas)
    layers = np.array([d.kinds.argmax() if d.container else -1 for d in detections])
    return (layers[:, None] == layers) & nested


def _is_diagram(nodes: list[Detection], links: list[Link]) -> bool:
    """Prose and tables have loops and boxes too, but no sure nodes with a sure edge between them."""
    joined = (
        min(link.connector.score, nodes[link.target].score, nodes[link.source].score)
        for link in links
        if link.source is not None
    )
    return max(joined, default=0) > 0.55 or any(node.score > _LONE_NODE_SCORE for node in nodes)
