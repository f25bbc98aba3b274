"""What a node's edges say about it. They tip a doubtful case, and never overrule a clear drawing."""

from __future__ import annotations

from collections import Counter

import numpy as np

from runtime.decoding.detection import Detection
from runtime.decoding.maps import log_softmax
from runtime.graph.links import Link
from runtime.notation import NodeKind, Notation

_UNJOINED = -1.2  # log-odds, as are the next
_NO_FLOW = -2.0  # for a node that must have an exit, and has no flow at all: the dot that starts a message
_UNUSUAL = -4.0


def weigh_nodes(nodes: list[Detection], links: list[Link], notation: Notation) -> list[Detection]:
    flows = [link for link in links if link.kind == notation.edges[0].name]
    entries, exits = Counter(link.target for link in flows), Counter(link.source for link in flows)
    joined = {end for link in links for end in (link.source, link.target)}
    if not nodes:
        return []
    surprises = [
        [_surprises(kind, entries[i], exits[i]) for kind in notation.nodes] for i in range(len(nodes))
    ]
    kinds = log_softmax(np.array([node.kinds for node in nodes]) + _UNUSUAL * np.array(surprises))
    weighed = []
    for index, (node, own) in enumerate(zip(nodes, kinds)):
        if index not in joined:
            weighed.append(node if node.container else node.weighed(_UNJOINED))
            continue
        lacks_flow = not entries[index] + exits[index] and notation.nodes[own.argmax()].exits[0] > 0
        weighed.append(node._replace(kinds=own).weighed(_NO_FLOW * lacks_flow))
    return weighed


def _surprises(kind: NodeKind, entries: int, exits: int) -> float:
    """An edge too many is a surprise. One too few is less of one, as it may have been missed."""
    too_many = (entries > kind.entries[1]) + (exits > kind.exits[1])
    runs_through = kind.starts_or_ends and entries > 0 and exits > 0
    return too_many + 0.8 * ((entries < kind.entries[0]) + (exits < kind.exits[0]) + runs_through)
