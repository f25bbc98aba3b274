"""The math model's losses: on every cell with ink, on every candidate, and on every move, both ways."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from runtime.card import CELL
from runtime.formulas.candidates import Candidates, Votes, loose_iou, read_votes
from runtime.formulas.grammar import STRUCTURE, Move, to_moves, to_tree
from runtime.formulas.steps import BARRED, Vocabulary, ages, write_script
from runtime.formulas.tree import Row
from runtime.geometry import Array
from training.formulas.matching import match_marked, match_unmarked
from training.formulas.network import MathModel
from training.losses import Tensors, class_loss, distance_loss

_GROUPS = 3  # of formulas of like length: padding them all to the longest would triple the work
_label_loss = partial(class_loss, smoothing=0.03)


@dataclass(frozen=True)
class _Matched:
    candidates: Candidates
    features: Tensor
    truth: Row  # marked with candidates
    labels: Array  # of the candidates, the whole formula first; -1 for a false one


def formula_losses(model: MathModel, batch: Tensors) -> Tensors:
    cells, boxes, moves = (batch[name].cpu().numpy() for name in ("cells", "boxes", "moves"))
    maps = model.encoder.features(batch["encoder"].to(_dtype(batch["encoder"])))
    features = maps.permute(0, 2, 3, 1)[0, batch["cells"][:, 1], batch["cells"][:, 2]].float()
    values, logits = model.encoder.votes.of_rows(features), model.context.alone.of_rows(features)
    votes = read_votes(values.detach().cpu().numpy(), cells[:, 1], cells[:, 2])
    targets = np.zeros((len(cells), 8), np.float32)  # see `_cell_losses`
    tokens, matched = [*STRUCTURE, *model.card.labels], []
    counts = np.bincount(cells[:, 0], minlength=moves[-1, 0] + 1)
    for number, (end, own_features) in enumerate(zip(counts.cumsum(), features.split(counts.tolist()))):
        own, script = np.s_[end - counts[number] : end], moves[moves[:, 0] == number, 1:]
        seen = Votes(votes.centres[own], votes.boxes[own], votes.fits[own])
        labels, truth = script[script[:, 1] > 0, 0] - len(STRUCTURE), boxes[boxes[:, 0] == number, 1:]
        if len(truth):
            targets[own] = _cell_targets(seen, cells[own, 3], truth, labels)
            pair: tuple[Candidates, Array] | None = match_marked(seen, cells[own, 3], truth)
        else:
            pair = match_unmarked(seen, -logits[own].detach().log_softmax(1).cpu().numpy()[:, labels])
        if pair:
            candidates, numbers = pair[0], np.append(0, pair[1] + 1)
            own_labels = np.full(len(candidates.boxes) + 1, -1)
            own_labels[numbers[1:]] = labels
            shares = features.new_tensor(np.pad(candidates.shares, ((1, 0), (0, 0))))
            tree = to_tree([Move(tokens[token], int(numbers[symbol])) for token, symbol in script], False)
            matched.append(_Matched(candidates, shares @ own_features, tree, own_labels))
    losses = defaultdict(
        lambda: values.new_zeros(()), _cell_losses(values, logits, values.new_tensor(targets))
    )
    matched.sort(key=lambda formula: len(formula.labels))
    ends = np.round(len(matched) * np.linspace(0, 1, _GROUPS + 1) ** 0.55).astype(int)
    for start, end in zip(ends, ends[1:]):
        for name, loss in _decoding_losses(model, matched[start:end]).items() if end > start else ():
            losses[name] = losses[name] + loss
    return {name: loss / int(np.count_nonzero(moves[:, 2])) for name, loss in losses.items()}


def _dtype(tensor: Tensor) -> torch.dtype:
    """bfloat16 holds every byte exactly."""
    return torch.bfloat16 if torch.is_autocast_enabled(tensor.device.type) else torch.float32


def _cell_targets(votes: Votes, owners: Array, boxes: Array, labels: Array) -> Array:
    owned = owners >= 0
    fits = np.clip((loose_iou(votes.boxes, boxes[owners]) - 0.3) / 0.6, 0, 1) * owned
    # A large symbol counts for more than a dot, but not by its number of cells.
    weights = owned / np.sqrt(6 * np.bincount(owners + 1, minlength=2)[owners + 1])
    sides = np.arcsinh((boxes[owners] - np.tile(votes.centres, 2)) / CELL)
    return np.column_stack([np.where(owned, weights, 0.04), fits, weights, labels[owners], sides])


def _cell_losses(values: Tensor, logits: Tensor, targets: Tensor) -> Tensors:
    """The targets' columns: the weight of the fit, the fit, the weight of the rest, the label, four sides."""
    fit_weights, fits, weights, labels = targets[:, :4].unbind(1)
    fit = functional.binary_cross_entropy_with_logits(values[:, 0], fits, reduction="none")
    return {
        "cells/fit": (fit_weights * fit).sum(),
        "cells/box": 0.7 * (weights * distance_loss(values[:, 1:], targets[:, 4:]).sum(1)).sum(),
        "cells/label": 0.8 * (weights * _label_loss(logits, labels.long())).sum(),
    }


def _round_size(size: int) -> int:
    """Few shapes: oneDNN takes longer to compile a kernel for a new one than to run it."""
    step = 4 if size <= 32 else 8
    return -(-size // step) * step


def _decoding_losses(model: MathModel, formulas: list[_Matched]) -> Tensors:
    def tensor(array: Array) -> Tensor:
        return torch.as_tensor(array, device=formulas[0].features.device)

    def stacked(tensors: Iterable[Tensor], padding: float = 0) -> Tensor:
        padded = pad_sequence(list(tensors), True, padding)
        return functional.pad(padded, (0, 0) * (padded.ndim - 2) + (0, size - padded.shape[1]), value=padding)

    size = _round_size(len(formulas[-1].labels))
    features, layout = (
        stacked(f.features.float() for f in formulas),
        stacked(tensor(f.candidates.layout) for f in formulas),
    )
    labels = stacked((tensor(formula.labels) for formula in formulas), -1)
    overlaps = np.zeros((len(formulas), size, size), np.float32)
    for own, formula in zip(overlaps, formulas):
        own[: len(formula.labels), : len(formula.labels)] = formula.candidates.overlaps
    sequences = [
        (list(to_moves(f.truth, backwards)), backwards) for backwards in (False, True) for f in formulas
    ]
    script = write_script(
        sequences,
        overlaps,
        Vocabulary(model.card.labels),
        _round_size(max(len(moves) for moves, _ in sequences)),
    )

    context = model.context(features, layout)
    decoded = model.decoder(
        tensor(script.steps),
        tensor(script.coverage),
        context["memory"].repeat(2, 1, 1),
        layout.repeat(2, 1, 1),
        features.new_zeros(len(sequences), 0, model.card.cache_width),
        tensor(ages(script.steps.shape[1]))[None],
    )
    moves, choices = decoded["moves"].masked_fill(tensor(script.barred), BARRED), tensor(script.choices)
    row, step = np.nonzero(script.labels >= 0)
    taken = context["labels"][row % len(formulas), script.choices[row, step] - len(STRUCTURE)]
    real = functional.binary_cross_entropy_with_logits(
        context["real"], (labels >= 0).float(), reduction="none"
    )
    return {
        "context/real": 0.5 * (real * layout[..., 6])[:, 1:].sum(),
        "context/label": 0.3 * _label_loss(context["labels"].flatten(0, 1), labels.flatten()).sum(),
        "moves": 0.5
        * functional.cross_entropy(moves.flatten(0, 1), choices.flatten(), reduction="sum", ignore_index=-1),
        "moves/label": 0.3
        * _label_loss(taken + decoded["labels"][row, step], tensor(script.labels[row, step])).sum(),
    }
