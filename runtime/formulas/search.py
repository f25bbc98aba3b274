"""Beam search in both directions with a cached decoder. Each result is then scored the other way too."""

from __future__ import annotations

from dataclasses import dataclass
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
_RESCORED = 8
_EVIDENCE = 0.5  # the weight of the context network's own view of which candidates are real
_SIZE_STEP = 16  # sizes are rounded up to it, as each shape costs a GPU a CUDA graph


@dataclass(frozen=True)
class Reading:
    tree: Row  # marked with candidates
    score: float  # a log-probability
    chances: dict[int, float]  # of each taken candidate: that it is a symbol, with that label


class _Beam(NamedTuple):
    score: float
    backwards: bool
    moves: tuple[Move, ...]
    place: Place | None
    parent: int  # its row in the last step


def _rounded(size: int) -> int:
    return -(-size // _SIZE_STEP) * _SIZE_STEP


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
        self._memory, self._labels, self._real = context["memory"], context["labels"][0], context["real"][0]

    def readings(self) -> list[Reading]:
        """The best first."""
        found: dict[tuple[Move, ...], Row] = {}
        for beam in sorted(self._finished_beams(), key=lambda beam: -beam.score):
            tree = to_tree(beam.moves, beam.backwards)
            found.setdefault(tuple(to_moves(tree, False)), tree)
        return sorted(self._rescored(list(found.values())[:_RESCORED]), key=lambda reading: -reading.score)

    def _decode(self, steps: Array, coverage: Array, cache: Array, remembered: int) -> dict[str, Array]:
        count, seen = len(steps), ages(steps.shape[1], cache.shape[1], remembered)[None]
        memory, layout, seen = (array.repeat(count, 0) for array in (self._memory, self._layout, seen))
        return self._decoder(steps, coverage, memory, layout, cache, seen)

    def _finished_beams(self) -> list[_Beam]:
        beams = [_Beam(0.0, backwards, (START,), Place(), 0) for backwards in (False, True)]
        gains, finished = coverage_gains(self._overlaps[0]), []
        coverage, cache = gains[[WHOLE]], np.zeros((1, _SIZE_STEP, self._card.cache_width), np.float32)
        best_finished, time = [-np.inf, -np.inf], 0
        while beams:
            parents = [beam.parent for beam in beams]
            coverage = np.maximum(coverage[parents], gains[[beam.moves[-1].candidate for beam in beams]])
            cache = cache[parents]
            places = [beam.place or Place() for beam in beams]
            steps = [
                [self._vocabulary.step(b.moves[-1], place, b.backwards)] for b, place in zip(beams, places)
            ]
            outputs = self._decode(np.array(steps, np.int32), coverage[:, None], cache, time)
            if time == cache.shape[1]:
                cache = np.pad(cache, ((0, 0), (0, _SIZE_STEP), (0, 0)))
            cache[:, time], time = outputs["rows"][:, 0], time + 1
            barred = np.concatenate([[place.barred for place in places], coverage[..., 0] > 0], 1)
            if time > min(3 * self._count, MOST_MOVES // 3):  # only a model that has lost its way gets here
                barred[:, 1:] = True
            following = self._extended(
                beams, np.where(barred, BARRED, outputs["moves"][:, 0]), outputs["labels"][:, 0]
            )
            beams, kept, best = [], [0, 0], list(best_finished)
            for beam in following:
                side = beam.backwards
                best[side] = max(best[side], beam.score)
                if beam.score < best[side] - _HOPELESS or kept[side] == _BEAMS:
                    continue
                kept[side] += 1
                if beam.place is None:
                    finished.append(beam._replace(moves=beam.moves[1:]))
                    best_finished[side] = max(best_finished[side], beam.score)
                else:
                    beams.append(beam)
        return finished

    def _extended(self, beams: list[_Beam], logits: Array, corrections: Array) -> list[_Beam]:
        """Each beam after each of its likely moves, the best first."""
        scores = log_softmax(logits)
        rows, choices = np.nonzero(scores > scores.max(1, keepdims=True) - _HOPELESS)
        taken = np.maximum(choices - len(STRUCTURE), WHOLE)
        labels = log_softmax(self._labels[taken] + corrections[rows])
        labels[taken == WHOLE] = BARRED
        labels[taken == WHOLE, 0] = 0
        options, label = np.nonzero(labels > labels.max(1, keepdims=True) - _HOPELESS)
        totals = (np.array([beam.score for beam in beams])[rows] + scores[rows, choices])[options] + labels[
            options, label
        ]
        extended, kept = [], [0, 0]
        for index in np.argsort(-totals).tolist():
            option = options[index]
            beam, candidate = beams[rows[option]], int(taken[option])
            if kept[beam.backwards] < _BEAMS and beam.place:
                kept[beam.backwards] += 1
                move = Move(
                    self._card.labels[label[index]] if candidate else STRUCTURE[choices[option]], candidate
                )
                extended.append(
                    _Beam(
                        totals[index],
                        beam.backwards,
                        (*beam.moves, move),
                        beam.place.after(move),
                        rows[option],
                    )
                )
        return extended

    def _rescored(self, trees: list[Row]) -> list[Reading]:
        sequences = [
            (list(to_moves(tree, backwards)), backwards) for tree in trees for backwards in (False, True)
        ]
        longest = max(len(moves) for moves, _ in sequences)
        script = write_script(sequences, self._overlaps, self._vocabulary, -(-longest // 8) * 8)
        no_past = np.zeros((len(sequences), 1, self._card.cache_width), np.float32)
        outputs = self._decode(script.steps, script.coverage, no_past, 0)
        moves = log_softmax(np.where(script.barred, BARRED, outputs["moves"]))
        scores = (
            np.take_along_axis(moves, script.choices[..., None], 2)[..., 0] * (script.choices >= 0)
        ).sum(1)
        row, step = np.nonzero(script.labels >= 0)
        taken = script.choices[row, step] - len(STRUCTURE)
        labels = log_softmax(self._labels[taken] + outputs["labels"][row, step])
        by_candidate, is_taken = np.zeros((2, len(trees), len(self._labels)))
        np.add.at(by_candidate, (row // 2, taken), labels[np.arange(len(row)), script.labels[row, step]] / 2)
        is_taken[row // 2, taken] = 1
        real = -np.logaddexp(0, self._real * (1 - 2 * is_taken))
        totals = (
            scores.reshape(-1, 2).mean(1) + by_candidate.sum(1) + _EVIDENCE * real[:, 1 : self._count].sum(1)
        )
        chances = np.exp(by_candidate + real)
        return [
            Reading(tree, float(total), {int(c): float(own[c]) for c in np.flatnonzero(used)})
            for tree, total, own, used in zip(trees, totals, chances, is_taken)
        ]
