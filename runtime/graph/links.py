"""Decides what each connector joins. Distances are in detector pixels, and so are the penalties."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from runtime.decoding.detection import Detection
from runtime.geometry import (
    Array,
    bounding_box,
    box_centres,
    holds,
    lengths,
    project_onto_path,
    resample,
)
from runtime.graph.outlines import outline_distances
from runtime.notation import NodeKind, Notation
from runtime.paths import Paths

_TOO_FAR = 45.0  # an end this far from everything joins nothing
_TOUCHING = 9.0
_AHEAD = 7.0  # an end that stops short of another connector still points at it
_NOWHERE = 14.0  # the cost of starting in empty space, where the notation allows it
_AGAINST_THE_RULES = 30.0
_CANDIDATES = 4
_DOUBT_PER_PIXEL = 0.11  # in log-odds, between an end and its node
_LEAST_SCORE = 0.45


class Link(NamedTuple):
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
    paths = Paths([_path(connector) for connector in connectors])
    own_costs = _end_costs(paths, boxes, kinds)
    if (own_costs.min(2) > _TOUCHING / 2).any(0).all():  # a joint takes a loose head and a loose tail
        joined = _join_pieces(connectors, own_costs)
        if joined is not connectors:
            connectors, paths = joined, Paths([_path(connector) for connector in joined])
            own_costs = _end_costs(paths, boxes, kinds)
    costs = _inherit_ends(paths, own_costs)
    gaps = np.minimum(np.minimum(own_costs, costs + 12), 30).tolist()
    links, penalties = [], _penalties(boxes, kinds, notation)
    for link, (to_sources, to_targets) in zip(
        _best_links(connectors, paths, costs, penalties, notation), gaps
    ):
        if link:
            gap = to_targets[link.target] + (0 if link.source is None else to_sources[link.source])
            doubt = _DOUBT_PER_PIXEL * gap + (link.source == link.target and not notation.self_loops)
            links.append(link._replace(connector=link.connector.weighed(-doubt)))
    return _without_doubles([link for link in links if link.connector.score >= _LEAST_SCORE])


def _within(boxes: Array) -> Array:
    """Whether each row's box holds each column's centre."""
    return holds(boxes[:, None], np.tile(box_centres(boxes), 2)) > 0


def _penalties(boxes: Array, kinds: list[NodeKind], notation: Notation) -> Array:
    """(kinds of edge, sources, targets): what the notation's rules have against each link."""
    barred = np.array([[kind.name in edge.never_joins for kind in kinds] for edge in notation.edges])
    wanted = np.array(
        [[not e.always_joins or k.name in e.always_joins for k in kinds] for e in notation.edges]
    )
    broken = barred[:, :, None] | barred[:, None] | ~(wanted[:, :, None] | wanted[:, None])
    if np.any(containers := [[kind.container] for kind in kinds]):
        own = _within(boxes) & containers  # nothing is joined to the container that it lies in
        broken = broken | own | own.T
    return _AGAINST_THE_RULES * broken


def _path(connector: Detection) -> Array:
    assert connector.points is not None
    return connector.points


def _outwards(paths: Paths) -> Array:
    """(connectors, 2, 2): the way that each tail and head points."""
    steps = paths.ends - paths.along(paths.lengths[:, None] * [0, 1] + [12, -12])
    return steps / np.maximum(lengths(steps), 1e-3)[..., None]


def _end_costs(paths: Paths, boxes: Array, kinds: list[NodeKind]) -> Array:
    """(connectors, 2, nodes): how badly the tail, and the head, fits each node."""
    points, outwards = paths.ends.reshape(-1, 2), _outwards(paths).reshape(-1, 2)
    here, ahead = outline_distances(np.vstack([points, points + 8 * outwards]), boxes, kinds).reshape(
        2, len(points), -1
    )
    containers = np.array([kind.container for kind in kinds])
    # A connector points at its node: one that it merely passes is a worse fit.
    costs = np.maximum(here, -0.3 * here) + 0.5 * np.maximum(ahead - here + 8, 0) * (ahead > 0)
    if containers.any():  # those are joined at their frames, or anywhere if they are empty
        is_empty = ~(_within(boxes) & ~containers).any(1)
        costs = np.where(containers, 6 + np.maximum(here, np.where(is_empty, -0.3, -1) * here), costs)
    return costs.reshape(len(paths.each), 2, -1)


def _join_pieces(connectors: list[Detection], costs: Array) -> list[Detection]:
    """A connector that stops in the open, just where another starts, goes on as that one."""
    loose = costs.min(2)
    tails, heads = (np.array([_path(c)[end] for c in connectors]) for end in (0, -1))
    gaps = lengths(heads[:, None] - tails)
    gaps[(gaps > np.minimum(loose[:, 1, None], loose[:, 0]) - 4) | (gaps > 20)] = np.inf
    np.fill_diagonal(gaps, np.inf)
    following = {i: int(row.argmin()) for i, row in enumerate(gaps) if np.isfinite(row.min())}
    if not following:
        return connectors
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


def _inherit_ends(paths: Paths, costs: Array) -> Array:
    """A head that lies on another connector takes that one's target; a tail takes its source."""
    inherited = costs.copy()
    for end in (0, 1):
        loose = np.flatnonzero(costs[:, end].min(1) > _TOUCHING / 2)
        if not len(loose):
            continue
        spots = paths.ends[loose, end] + np.multiply.outer([0, _AHEAD], _outwards(paths)[loose, end])
        gaps = paths.distances(spots.reshape(-1, 2)).reshape(2, len(loose), -1).min(0)
        gaps[np.arange(len(loose)), loose] = np.inf
        # Two heads may meet on one line: the host is the one that goes on to a node.
        hosts = (gaps + 0.8 * np.minimum(costs[:, end].min(1), 20)).argmin(1)
        gaps = gaps[np.arange(len(loose)), hosts]
        for _ in range(2):  # the host may itself end on a third
            through = inherited[hosts, end] - inherited[hosts, end].min(1, keepdims=True)
            closer = (gaps < 2 * _TOUCHING) & (gaps + 3 < costs[loose, end].min(1))
            inherited[loose[closer], end] = np.minimum(costs[loose, end], through + gaps[:, None] + 3)[closer]
    return inherited


def _best_links(
    connectors: list[Detection], paths: Paths, costs: Array, penalties: Array, notation: Notation
) -> Iterator[Link | None]:
    """Kind, source and target together. The rules choose among near nodes and never reach further."""
    nearest = costs.argsort(2)[..., :_CANDIDATES]
    distances = np.take_along_axis(np.where(costs < _TOO_FAR, costs, np.inf), nearest, 2)
    sources, targets = nearest[:, 0, :, None], nearest[:, 1, None]
    loop_costs = np.where(paths.lengths < 28, np.inf, 0 if notation.self_loops else _AGAINST_THE_RULES / 2)
    pairs = (
        distances[:, 0, :, None]
        + distances[:, 1, None]
        + np.where(sources == targets, loop_costs[:, None, None], 0)
    )
    surprise = -3 * np.array([connector.kinds for connector in connectors])
    totals = pairs + penalties[:, sources, targets] + surprise.T[..., None, None]
    by_connector = totals.swapaxes(0, 1).reshape(len(connectors), -1)
    choices = zip(*(axis.tolist() for axis in np.unravel_index(by_connector.argmin(1), totals[:, 0].shape)))
    for i, (total, (kind, source, target)) in enumerate(zip(by_connector.min(1).tolist(), choices)):
        (froms, tos), connector = nearest[i].tolist(), connectors[i]
        # An initial arrow comes from afar; what starts on its own target is a scrap of a loop.
        may_be_initial = notation.initial_arrows and costs[i, 0, tos[0]] > _TOUCHING
        if may_be_initial and _NOWHERE + distances[i, 1, 0] + surprise[i].min() < total:
            yield Link(connector, notation.edges[surprise[i].argmin()].name, None, tos[0])
        elif total < np.inf:
            doubt = _DOUBT_PER_PIXEL * float(penalties[kind, froms[source], tos[target]])
            yield Link(connector.weighed(-doubt), notation.edges[kind].name, froms[source], tos[target])
        else:
            yield None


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
        return bool(gaps.min() < _TOUCHING / 2 or np.mean(gaps < _TOUCHING) > 0.5)
    return bool(np.mean(gaps < _TOUCHING / 2.5) > 0.5)
