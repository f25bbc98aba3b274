"""Runs a finite automaton, deterministic or not."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from runtime.diagram import Diagram, Edge
from runtime.errors import InputError

_EMPTY_WORD = ("ε", "ϵ", "λ", "eps", "epsilon")


def symbols_on(edge: Edge) -> list[str]:
    """`a,b` is two symbols; "" stands for a move that reads nothing."""
    symbols = re.split(r"[,;|\s]+", edge.text or "")
    return ["" if symbol in _EMPTY_WORD else symbol for symbol in symbols if symbol]


def accepts(diagram: Diagram, word: str | Sequence[str]) -> bool:
    if diagram.notation != "automaton":
        raise InputError(f"only an automaton accepts words, and this is {diagram.notation}")
    moves: dict[str | None, list[tuple[str, str]]] = defaultdict(list)
    for edge in diagram.edges:
        if edge.source is not None and not symbols_on(edge):
            raise InputError(f"the transition {edge.id} has no label: set its `text`")
        moves[edge.source] += [(symbol, edge.target) for symbol in symbols_on(edge)]
    waiting = [(edge.target, 0) for edge in diagram.edges if edge.source is None]
    if not waiting:
        raise InputError("the automaton has no initial arrow")
    reached = set(waiting)
    while waiting:
        state, position = waiting.pop()
        for symbol, target in moves[state]:
            expected = symbol if isinstance(word, str) else [symbol] * bool(symbol)
            step = target, position + len(expected)
            if list(word[position : step[1]]) == list(expected) and step not in reached:
                reached.add(step)
                waiting.append(step)
    return any((node.id, len(word)) in reached for node in diagram.nodes if node.kind == "final_state")
