"""Beam search in both directions with a cached decoder. Each result is then scored the other way too."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from runtime.backends.model import Network
from runtime.card import MOST_MOVES, MathCard
from runtime.decoding.maps import log_softmax
from runtime.formulas.candidates import Candidates
from runtime.formulas.grammar import STRUCTURE, WHOLE, Move, Place, to_moves, to_tree
from runtime.formulas.steps import BARRED, START, Vocabulary, ages, coverage_gains, write_script
from runtime.formulas.tree import Row
from runtime.geometry import Array

_BEAMS = 4  # in each direction
_HOPELESS = 5.0  # nats behind the best beam of its direction
_SURE = 3.0  # a logit that a candidate is real
_RESCORED = 6
_EVIDENCE = 0.5  # the weight of the context network's own view of which candidates are real
_SIZE_STEP, _CANDIDATE_STEP = 16, 4  # sizes are rounded up to these, as each shape costs a GPU a CUDA graph


@dataclass(frozen=True)
class Reading:
    tree: Row  # marked with candidates
    score: float  # a log-probability
    chances: dict[int, float]  # of each taken candidate: that it is a symbol, with that label


class _Beam(NamedTuple):
    score: float
    backwards: bool
    moves: tuple[Move, ...]
    sureness: tuple[float, ...]  # the log-probability of each move's label
    place: Place | None = None
    parent: int = 0  # its row in the last step


_Sequence = tuple[tuple[Move, ...], bool]  # and whether it runs backwards


@lru_cache(64)
def _ages(moves: int, past: int, remembered: int) -> Array:
    return ages(moves, past, remembered)[None]


def _rounded(size: int) -> int:
    step = _CANDIDATE_STEP if size < _SIZE_STEP else _SIZE_STEP
    return -(-size // step) * step


class Search:
    """For one formula."""

    def __init__(
        self, candidates: Candidates, features: Array, networks: dict[str, Network], card: MathCard
    ) -> None:
        self._card, self._vocabulary, self._decoder = card, Vocabulary(card.labels), networks["decoder"]
        self._count = len(candidates.boxes) + 1
        size = _rounded(self._count)
        padded = np.zeros((1, size, features.shape[1]), np.float32)
        self._layout, self._overlaps = (
            np.zeros((1, size, 7), np.float32),
            np.zeros((1, size, size), np.float32),
        )
        padded[0, 1 : self._count], self._layout[0, : self._count] = features, candidates.layout
        self._overlaps[0, : self._count, : self._count] = candidates.overlaps
        context = networks["context"](padded, self._layout)
        self._memory, self._labels = context["memory"], context["labels"][0]
        self._no_label = np.append(
            0, np.full(len(card.labels) - 1, BARRED)
        )  # one option, which costs nothing
        self._sure = 1 + np.flatnonzero(context["real"][0, 1 : self._count] > _SURE)
        # The log-probabilities that each is false, and that it is real.
        self._real = (-np.logaddexp(0, context["real"][0, : self._count, None] * [1, -1])).tolist()

    def readings(self) -> list[Reading]:
        """The best first."""
        scored = {(beam.moves, beam.backwards): beam for beam in self._finished_beams()}
        trees: dict[tuple[_Sequence, ...], Row] = {}
        for beam in sorted(scored.values(), key=lambda beam: -beam.score):
            if any((beam.moves, beam.backwards) in pair for pair in trees):  # found from the other side too
                continue
            tree = to_tree(beam.moves, beam.backwards)
            trees.setdefault(tuple((tuple(to_moves(tree, side)), side) for side in (False, True)), tree)
            if len(trees) == _RESCORED:
                break
        if missing := [sequence for pair in trees for sequence in pair if sequence not in scored]:
            scored |= zip(missing, self._rescored(missing))
        readings = (
            self._reading(tree, [scored[sequence] for sequence in pair]) for pair, tree in trees.items()
        )
        return sorted(readings, key=lambda reading: -reading.score)

    def _reading(self, tree: Row, both_ways: list[_Beam]) -> Reading:
        labels: dict[int, float] = defaultdict(float)
        for beam in both_ways:
            for move, sureness in zip(beam.moves, beam.sureness):
                labels[move.candidate] += sureness / 2
        real = [logs[candidate in labels] for candidate, logs in enumerate(self._real)]
        score = sum(beam.score for beam in both_ways) / 2 + _EVIDENCE * sum(real[1:])
        return Reading(tree, score, {taken: math.exp(own + real[taken]) for taken, own in labels.items()})

    def _decode(self, steps: Array, coverage: Array, cache: Array, remembered: int) -> dict[str, Array]:
        given = self._memory, self._layout, _ages(steps.shape[1], cache.shape[1], remembered)
        memory, layout, seen = (array.repeat(len(steps), 0) for array in given)
        return self._decoder(steps, coverage, memory, layout, cache, seen)

    def _finished_beams(self) -> list[_Beam]:
        beams = [_Beam(0.0, backwards, (), (), Place()) for backwards in (False, True)]
        gains, finished = coverage_gains(self._overlaps[0]), list[_Beam]()
        coverage, cache = gains[[WHOLE]], np.zeros((1, _SIZE_STEP, self._card.cache_width), np.float32)
        best_finished, time = [-math.inf, -math.inf], 0
        while beams:
            parents, lasts = (
                [beam.parent for beam in beams],
                [beam.moves[-1] if time else START for beam in beams],
            )
            coverage = np.maximum(
                coverage.take(parents, 0), gains.take([move.candidate for move in lasts], 0)
            )
            cache, places = cache.take(parents, 0), [beam.place or Place() for beam in beams]
            steps = [
                self._vocabulary.step(m, place, b.backwards) for m, place, b in zip(lasts, places, beams)
            ]
            outputs = self._decode(np.array(steps, np.int32)[:, None], coverage[:, None], cache, time)
            if time == cache.shape[1]:
                cache = np.concatenate([cache, np.zeros_like(cache[:, :_SIZE_STEP])], 1)
            cache[:, time], time = outputs["rows"][:, 0], time + 1
            barred = np.concatenate([[place.barred for place in places], coverage[..., 0] > 0], 1)
            scores, corrections = (
                log_softmax(np.where(barred, BARRED, outputs["moves"][:, 0])),
                outputs["labels"][:, 0],
            )
            if time > min(3 * self._count, MOST_MOVES // 2):  # only a model that has lost its way gets here
                scores[:, 1:] = 2 * BARRED
            elif any(
                at_top := [place.outer is None for place in places]
            ):  # no formula ends while a sure symbol is left out
                is_short = (coverage[:, self._sure, 1] < 0.5).any(1)
                scores[is_short & np.array(at_top), 0] = BARRED
            following, beams = self._extended(beams, scores, corrections, list(best_finished)), []
            for beam in following:
                (beams if beam.place else finished).append(beam)
                if not beam.place:
                    best_finished[beam.backwards] = max(best_finished[beam.backwards], beam.score)
        return finished

    def _extended(
        self, beams: list[_Beam], scores: Array, corrections: Array, best: list[float]
    ) -> list[_Beam]:
        """The best beams of each direction after one more move. `best` is the score to keep up with in each."""
        rows, choices = np.nonzero(scores > scores.max(1, keepdims=True) - _HOPELESS)
        taken = np.maximum(choices - len(STRUCTURE), WHOLE)
        labels = log_softmax(self._labels.take(taken, 0) + corrections.take(rows, 0))
        labels[taken == WHOLE] = self._no_label
        options, numbers = np.nonzero(labels > labels.max(1, keepdims=True) - _HOPELESS)
        moves = list(zip(rows.tolist(), choices.tolist(), taken.tolist(), scores[rows, choices].tolist()))
        ranked = sorted(
            (
                (beams[moves[option][0]].score + moves[option][3] + sureness, option, label, sureness)
                for option, label, sureness in zip(
                    options.tolist(), numbers.tolist(), labels[options, numbers].tolist()
                )
            ),
            reverse=True,
        )
        extended, kept = [], [0, 0]
        for score, option, label, sureness in ranked:
            row, choice, candidate, _ = moves[option]
            _, side, before, surenesses, place, _ = beams[row]
            best[side] = max(best[side], score)
            if place and kept[side] < _BEAMS and score > best[side] - _HOPELESS:
                kept[side] += 1
                move = Move(self._card.labels[label] if candidate else STRUCTURE[choice], candidate)
                extended.append(
                    _Beam(score, side, (*before, move), (*surenesses, sureness), place.after(move), row)
                )
        return extended

    def _rescored(self, sequences: list[_Sequence]) -> list[_Beam]:
        longest = max(len(moves) for moves, _ in sequences)
        script = write_script(sequences, self._overlaps, self._vocabulary, _rounded(longest))
        no_past = np.zeros((len(sequences), 1, self._card.cache_width), np.float32)
        outputs = self._decode(script.steps, script.coverage, no_past, 0)
        moves = log_softmax(np.where(script.barred, BARRED, outputs["moves"]))
        scores = np.take_along_axis(moves, script.choices[..., None], 2)[..., 0] * (script.choices >= 0)
        takes, sureness = script.labels >= 0, np.zeros(scores.shape)
        labels = log_softmax(self._labels[script.choices[takes] - len(STRUCTURE)] + outputs["labels"][takes])
        sureness[takes] = labels[np.arange(len(labels)), script.labels[takes]]
        return [
            _Beam(total, backwards, made, tuple(own))
            for (made, backwards), total, own in zip(
                sequences, (scores + sureness).sum(1).tolist(), sureness.tolist()
            )
        ]
