"""The decoder's inputs. Training, search and rescoring all make them here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from runtime.formulas.grammar import CLOSE, ROLES, STRUCTURE, WHOLE, Move, Place
from runtime.geometry import Array

BARRED = -1e4  # a logit; within float16's range


class Vocabulary:
    """Tokens are numbered with the structure moves first, then the labels of symbols."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._numbers = {label: number for number, label in enumerate(labels, len(STRUCTURE))}

    def number(self, move: Move) -> int:
        return self._numbers[move.token] if move.candidate else STRUCTURE.index(move.token)

    def step(self, last: Move, place: Place, backwards: bool) -> tuple[int, int, int, int]:
        """What the decoder is told before a move."""
        return self.number(last), 2 * ROLES.index(place.role) + backwards, place.anchor, place.owner


START = Move(CLOSE)


@dataclass(frozen=True)
class Script:
    """Whole sequences of moves, padded to one length. Each array starts (sequences, moves)."""

    steps: Array
    coverage: Array
    barred: Array  # of the structure moves and then the candidates
    choices: Array  # the move that was made, as an index into those; -1 in the padding
    labels: Array  # the taken candidate's label; -1 for other moves


def write_script(
    sequences: Sequence[tuple[Sequence[Move], bool]], overlaps: Array, vocabulary: Vocabulary, length: int = 0
) -> Script:
    """`overlaps` is (sequences or 1, candidates, candidates), as `Candidates.overlaps`."""
    shape = len(sequences), max(length, *(len(moves) for moves, _ in sequences))
    steps, barred = np.zeros((*shape, 4), np.int32), np.zeros((*shape, len(STRUCTURE)), bool)
    tokens, taken = np.full(shape, -1), np.zeros(shape, int)
    for row, (moves, backwards) in enumerate(sequences):
        places = [Place()]
        for move in moves[:-1]:
            places.append(places[-1].after(move) or Place())
        own = np.s_[row, : len(moves)]
        steps[own] = [vocabulary.step(*given, backwards) for given in zip((START, *moves), places)]
        barred[own] = [place.barred for place in places]
        tokens[own], taken[own] = [vocabulary.number(m) for m in moves], [m.candidate for m in moves]
    before = np.pad(taken[:, :-1], ((0, 0), (1, 0)))
    gains = coverage_gains(overlaps)[np.arange(shape[0])[:, None] % len(overlaps), before]
    coverage = np.maximum.accumulate(gains, 1)
    return Script(
        steps,
        coverage,
        np.concatenate([barred, coverage[..., 0] > 0], 2),
        np.where(taken == WHOLE, tokens, len(STRUCTURE) + taken),
        np.where(taken == WHOLE, -1, tokens - len(STRUCTURE)),
    )


def coverage_gains(overlaps: Array) -> Array:
    """(..., taken, candidate, 2): what taking one says of each: that it is used, and how far it is covered."""
    return np.stack(np.broadcast_arrays(np.eye(overlaps.shape[-1], dtype=np.float32), overlaps), -1)


def ages(moves: int, past: int = 0, remembered: int = 0) -> Array:
    """(moves, past + moves): how long ago each earlier move was, or -1 for one that may not be seen.

    Of the `past` slots in the cache, the first `remembered` are filled.
    """
    slots = np.arange(past + moves, dtype=np.float32)
    times = np.where(slots < past, np.where(slots < remembered, slots, np.inf), slots - past + remembered)
    return np.maximum(remembered + np.arange(moves, dtype=np.float32)[:, None] - times, -1)
