"""The paper's equations 4 to 10, with CornerNet's losses for the corners."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from training.losses import Tensors, rows_at

_PULL = _PUSH = 0.1


def focal_loss(logits: Tensor, heat: Tensor) -> Tensor:
    probability, positive = logits.sigmoid(), heat == 1
    hits = (1 - probability) ** 2 * functional.logsigmoid(logits)
    misses = (1 - heat) ** 4 * probability**2 * functional.logsigmoid(-logits)
    return -torch.where(positive, hits, misses).sum() / positive.sum().clamp(min=1)


def corner_grouping(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Pull and push for one page's (n, 1) corner embeddings."""
    mean = (first + second) / 2
    pull = ((first - mean) ** 2 + (second - mean) ** 2).mean()
    return pull, _mean_off_diagonal((1 - (mean - mean.T).abs()).relu())


def arrow_grouping(tails: Tensor, heads: Tensor) -> tuple[Tensor, Tensor]:
    """Pull and push for one page's (n, 4) end embeddings, by cosine similarity."""
    similarity = functional.cosine_similarity(tails[:, None], heads[None], dim=2)
    return (1 - similarity.diagonal()).mean(), _mean_off_diagonal(similarity)


def _mean_off_diagonal(matrix: Tensor) -> Tensor:
    count = len(matrix)
    return (matrix.sum() - matrix.trace()) / max(count * (count - 1), 1)


def embedding_losses(outputs: Tensors, targets: Tensors) -> Tensors:
    losses, embeddings = {}, {}
    for name in ("top_left", "bottom_right", "arrows"):
        losses[f"{name}/heat"] = focal_loss(outputs[f"{name}_heat"], targets[f"{name}/heat"])
        if name in targets:
            offsets, _, truth = rows_at(outputs[f"{name}_offset"], targets[name])
            losses[f"{name}/offset"] = functional.smooth_l1_loss(offsets, truth) * 2
            embeddings[name] = rows_at(outputs[f"{name}_embedding"], targets[name])[0]

    def add_grouping(name: str, grouping: tuple[Tensor, Tensor]) -> None:
        for term, weight, loss in zip(("pull", "push"), (_PULL, _PUSH), grouping):
            key = f"{name}/{term}"
            losses[key] = losses.get(key, 0) + weight * loss / len(targets["detector"])

    for page in range(len(targets["detector"])):
        own = {name: rows[targets[name][:, 0] == page] for name, rows in embeddings.items()}
        if len(own.get("top_left", ())):
            add_grouping("corners", corner_grouping(own["top_left"], own["bottom_right"]))
        if len(own.get("arrows", ())):
            add_grouping("arrows", arrow_grouping(own["arrows"][::2], own["arrows"][1::2]))
    return losses
