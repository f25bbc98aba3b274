"""Ties the encoder's own candidates to the truth, so that the decoder learns on the mistakes it will meet."""

from __future__ import annotations

import numpy as np
from scipy.optimize import linear_sum_assignment

from runtime.formulas.candidates import Candidates, Votes, find_candidates, gather, loose_iou
from runtime.geometry import Array, best_matches

_SPARE = 4  # false candidates kept for each formula, beyond a third of its symbols


def _likeliest(votes: Votes, symbols: int) -> Candidates:
    found, most = find_candidates(votes), symbols + symbols // 3 + _SPARE
    return Candidates(found.boxes[:most], found.shares[:most], found.evidence[:most])


def match_marked(votes: Votes, owners: Array, boxes: Array) -> tuple[Candidates, Array]:
    """The candidates, and each true symbol's among them. One that was missed is made from its own cells."""
    found = _likeliest(votes, len(boxes))
    own = owners == np.arange(len(boxes))[:, None]
    agreement = loose_iou(boxes[:, None], found.boxes) * (0.6 + 0.4 * own @ found.shares.T)
    matches = best_matches(agreement, 0.4)
    missed = [symbol for symbol in range(len(boxes)) if symbol not in matches]
    matches |= {symbol: len(found.boxes) + index for index, symbol in enumerate(missed)}
    weights = own[missed] * votes.fits**2
    added = gather(votes, weights, np.sqrt(weights.max(1, initial=0)))
    candidates = Candidates(
        np.vstack([found.boxes, boxes[missed]]),
        np.vstack([found.shares, added.shares]),
        np.vstack([found.evidence, added.evidence]),
    )
    return candidates, np.array([matches[symbol] for symbol in range(len(boxes))])


def match_unmarked(votes: Votes, surprise: Array) -> tuple[Candidates, Array] | None:
    """The same from the LaTeX alone: by label, and from left to right. None if too little was found.

    `surprise` is (votes, symbols): how unlikely each cell finds each symbol's label.
    """
    count = surprise.shape[1]
    found = _likeliest(votes, count)
    if len(found.boxes) < count:
        return None
    ranks = found.boxes[:, 0].argsort().argsort() * count / len(found.boxes)
    cost = np.minimum(found.shares @ surprise, 6).T + np.abs(ranks - np.arange(count)[:, None]) ** 1.2
    return found, linear_sum_assignment(cost - 4 * found.evidence[:, 0])[1]
