"""Decides what each connector joins. Distances are in detector pixels, and so are the penalties."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from runtime.decoding.detection import Detection
from runtime.geometry import (
    Array,
    arc_lengths,
    bounding_box,
    lengths,
    project_onto_path,
    resample,
)
from runtime.graph.outlines import outline_distances
from runtime.notation import NodeKind, Notation
from runtime.paths import Paths

_TOO_FAR = 45.0  # an end this far from everything joins nothing
_TOUCHING = 9.0
_NOWHERE = 14.0  # the cost of starting in empty space, where the notation allows it
_AGAINST_THE_RULES = 30.0
_CANDIDATES = 4
_DOUBT_PER_PIXEL = 0.1  # in log-odds, between an end and its node
_LEAST_SCORE = 0.45


@dataclass(frozen=True)
class Link:
    connector: Detection
    kind: str
    source: int | None
    target: int


def link_connectors(
    connectors: list[Detection], boxes: Array, kinds: list[NodeKind], notation: Notation
) -> list[Link]:
    """Each connector's `kinds` holds the log-probabilities of `notation.edges`."""
    if not connectors or not kinds:
        return []
    own_costs = _end_costs(connectors, boxes, kinds)
    if (own_costs.min(2) > _TOUCHING / 2).any(0).all():  # a joint takes a loose head and a loose tail
        connectors = _join_pieces(connectors, own_costs)
        own_costs = _end_costs(connectors, boxes, kinds)
    costs = _inherit_ends(connectors, own_costs)
    penalties = _penalties(kinds, notation)
    links = []
    for connector, cost, own_cost in zip(connectors, costs, own_costs):
        if link := _best_link(connector, cost, penalties, notation):
            gaps = [
                0 if node is None else min(row[node], 30)
                for row, node in zip(np.minimum(own_cost, cost + 12), (link.source, link.target))
            ]
            doubt = _DOUBT_PER_PIXEL * sum(gaps) + (link.source == link.target and not notation.self_loops)
            links.append(replace(link, connector=connector.weighed(-doubt)))
    return _without_doubles([link for link in links if link.connector.score >= _LEAST_SCORE])


def _penalties(kinds: list[NodeKind], notation: Notation) -> Array:
    """(kinds of edge, sources, targets): what the notation's rules have against each link."""
    barred = np.array([[kind.name in edge.never_joins for kind in kinds] for edge in notation.edges])
    wanted = np.array([[k.name in (edge.always_joins or k.name) for k in kinds] for edge in notation.edges])
    return _AGAINST_THE_RULES * (
        barred[:, :, None] | barred[:, None] | ~(wanted[:, :, None] | wanted[:, None])
    )


def _path(connector: Detection) -> Array:
    assert connector.points is not None
    return connector.points


def _end_costs(connectors: list[Detection], boxes: Array, kinds: list[NodeKind]) -> Array:
    """(connectors, 2, nodes): how badly the tail, and the head, fits each node."""
    paths = Paths([_path(connector) for connector in connectors])
    points = paths.ends.reshape(-1, 2)
    outwards = points - paths.along(np.stack([np.full(len(connectors), 12), paths.lengths - 12], 1)).reshape(
        -1, 2
    )
    outwards /= np.maximum(lengths(outwards), 1e-3)[:, None]
    here, ahead = (outline_distances(p, boxes, kinds) for p in (points, points + 8 * outwards))
    containers = np.array([kind.container for kind in kinds])
    # A connector points at its node: one that it merely passes is a worse fit.
    costs = np.maximum(here, -0.3 * here) + 0.5 * np.maximum(ahead - here + 8, 0) * (ahead > 0)
    return np.where(containers, np.abs(here) + 6, costs).reshape(len(connectors), 2, -1)


def _join_pieces(connectors: list[Detection], costs: Array) -> list[Detection]:
    """A connector that stops in the open, just where another starts, goes on as that one."""
    loose = costs.min(2)
    tails, heads = (np.array([_path(c)[end] for c in connectors]) for end in (0, -1))
    gaps = lengths(heads[:, None] - tails)
    gaps[(gaps > np.minimum(loose[:, 1, None], loose[:, 0]) - 4) | (gaps > 20)] = np.inf
    np.fill_diagonal(gaps, np.inf)
    following = {i: int(row.argmin()) for i, row in enumerate(gaps) if np.isfinite(row.min())}
    joined = []
    for first in sorted(set(range(len(connectors))) - set(following.values())):
        chain = [first]
        while following.get(chain[-1], first) not in chain:
            chain.append(following[chain[-1]])
        pieces = [connectors[i] for i in chain]
        box = bounding_box(np.concatenate([piece.box.reshape(2, 2) for piece in pieces]))
        path = np.concatenate([_path(piece) for piece in pieces])
        joined.append(pieces[0]._replace(box=box, points=path, score=min(p.score for p in pieces)))
    return joined or connectors


def _inherit_ends(connectors: list[Detection], costs: Array) -> Array:
    """A head that lies on another connector takes that one's target; a tail takes its source."""
    inherited, paths = costs.copy(), Paths([_path(connector) for connector in connectors])
    for end in (0, 1):
        loose = np.flatnonzero(costs[:, end].min(1) > _TOUCHING / 2)
        if not len(loose):
            continue
        gaps = paths.distances(paths.ends[loose, end])
        gaps[np.arange(len(loose)), loose] = np.inf
        # Two heads may meet on one line: the host is the one that goes on to a node.
        hosts = (gaps + 0.8 * np.minimum(costs[:, end].min(1), 20)).argmin(1)
        gaps = gaps[np.arange(len(loose)), hosts]
        for _ in range(2):  # the host may itself end on a third
            through = inherited[hosts, end] - inherited[hosts, end].min(1, keepdims=True)
            closer = (gaps < 2 * _TOUCHING) & (gaps + 3 < costs[loose, end].min(1))
            inherited[loose[closer], end] = np.minimum(costs[loose, end], through + gaps[:, None] + 3)[closer]
    return inherited


def _best_link(connector: Detection, costs: Array, penalties: Array, notation: Notation) -> Link | None:
    """Kind, source and target together. The rules choose among near nodes and never reach further."""
    sources, targets = (np.argsort(row)[:_CANDIDATES] for row in costs)
    distances = np.where(costs < _TOO_FAR, costs, np.inf)
    is_loop = sources[:, None] == targets
    too_short_to_loop = is_loop.any() and arc_lengths(_path(connector))[-1] < 28
    loop_cost = np.inf if too_short_to_loop else 0 if notation.self_loops else _AGAINST_THE_RULES / 2
    total = distances[0, sources, None] + distances[1, targets] + np.where(is_loop, loop_cost, 0)
    total = total + penalties[:, sources[:, None], targets] - 3 * connector.kinds[:, None, None]
    kind, source, target = np.unravel_index(total.argmin(), total.shape)
    from_nowhere = _NOWHERE + distances[1, targets[0]] - 3 * connector.kinds.max()
    if notation.initial_arrows and from_nowhere < total.min():
        return Link(connector, notation.edges[connector.kinds.argmax()].name, None, int(targets[0]))
    if np.isinf(total.min()):
        return None
    return Link(connector, notation.edges[kind].name, int(sources[source]), int(targets[target]))


def _without_doubles(links: list[Link]) -> list[Link]:
    """Two links between the same nodes, either way round, are one if they share much of their way."""
    kept: dict[frozenset[int | None], list[Link]] = {}
    for link in sorted(links, key=lambda link: -link.connector.score):
        rivals = kept.setdefault(frozenset((link.source, link.target)), [])
        if not any(_is_double(link, rival) for rival in rivals):
            rivals.append(link)
    return [link for rivals in kept.values() for link in rivals]


def _is_double(link: Link, rival: Link) -> bool:
    gaps = project_onto_path(resample(_path(link.connector), 4), _path(rival.connector))[0]
    if link.source == rival.source:
        return bool(gaps.min() < _TOUCHING / 2 or np.median(gaps) < _TOUCHING)
    return bool(np.median(gaps) < _TOUCHING / 2.5)
