"""What a node's edges say about it. They tip a doubtful case, and never overrule a clear drawing."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from runtime.decoding.detection import Detection
from runtime.decoding.maps import log_softmax
from runtime.graph.links import Link
from runtime.notation import NodeKind, Notation

_UNJOINED = -1.2  # log-odds, as is the next
_UNUSUAL = -2.5


def weigh_nodes(nodes: list[Detection], links: list[Link], notation: Notation) -> list[Detection]:
    flows = [link for link in links if link.kind == notation.edges[0].name]
    entries, exits = Counter(link.target for link in flows), Counter(link.source for link in flows)
    joined = {end for link in links for end in (link.source, link.target)}
    weighed = []
    for index, node in enumerate(nodes):
        if index in joined:
            surprises = [_surprises(kind, entries[index], exits[index]) for kind in notation.nodes]
            node = replace(node, kinds=log_softmax(node.kinds + _UNUSUAL * np.array(surprises)))
        elif not node.container:
            node = node.weighed(_UNJOINED)
        weighed.append(node)
    return weighed


def _surprises(kind: NodeKind, entries: int, exits: int) -> float:
    """An edge too many is a surprise. One too few is less of one, as it may have been missed."""
    pairs = (entries, kind.entries), (exits, kind.exits)
    return sum((count > most) + 0.5 * (count < fewest) for count, (fewest, most) in pairs)
