"""The losses of the small detector, the refiner and the inspector. `training.paper` has the paper's."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from runtime.card import BOX_ANCHORS, PATH_POINTS, DiagramCard

Tensors = dict[str, Tensor]
_NEAR_SIDE = 2.0  # pixels of a crop


def rows_at(maps: Tensor, table: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For a table of targets: each row's (n, channels) outputs, its weight, and its values."""
    page, row, column = table[:, :3].long().unbind(1)
    return maps.permute(0, 2, 3, 1)[page, row, column], table[:, 4], table[:, 5:]


def _group(outputs: Tensor, groups: Tensor, size: int) -> Tensor:
    """Each row's own run of `size` channels."""
    return outputs.unflatten(1, (-1, size))[torch.arange(len(outputs)), groups.long()]


def heat_loss(logits: Tensor, heat: Tensor) -> Tensor:
    """Quality focal loss: a soft target keeps the score high for a point between two cells."""
    entropy = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none")
    return (entropy * (logits.sigmoid() - heat).square()).sum()


def distance_loss(outputs: Tensor, values: Tensor) -> Tensor:
    return functional.smooth_l1_loss(outputs, values, reduction="none", beta=0.03)


def class_loss(logits: Tensor, classes: Tensor, smoothing: float = 0.01) -> Tensor:
    return functional.cross_entropy(
        logits, classes.long(), reduction="none", ignore_index=-1, label_smoothing=smoothing
    )


def regression_losses(outputs: Tensors, targets: Tensors) -> Tensors:
    losses = {"paths/heat": 0.5 * heat_loss(outputs["paths"][:, :1], targets["paths/heat"])}
    for name, size in (*((anchor, 5) for anchor in BOX_ANCHORS), ("ends", 3)):
        weight = 1.0 if name in ("centre", "ends") else 0.5
        losses[f"{name}/heat"] = weight * heat_loss(outputs[name][:, ::size], targets[f"{name}/heat"])
        if name in targets:
            rows, weights, values = rows_at(outputs[name], targets[name])
            error = distance_loss(_group(rows, targets[name][:, 3], size)[:, 1:], values)
            losses[name] = weight * (1.0 if size == 5 else 0.5) * weights @ error.sum(1)
    if "node_kinds" in targets:
        rows, weights, values = rows_at(outputs["node_kinds"], targets["node_kinds"])
        losses["node_kinds"] = weights @ class_loss(rows, values[:, 0])
    if "owners" in targets:
        rows, weights, values = rows_at(outputs["owners"], targets["owners"])
        losses["owners"] = 0.15 * weights @ distance_loss(rows, values).sum(1)
    if "paths" in targets:
        losses |= _path_losses(*rows_at(outputs["paths"], targets["paths"]))
    # A crowded page counts for more than a sparse one, but not by its number of symbols.
    pages = len(targets["detector"])
    symbols = (targets["symbols"] / pages).clamp(min=20)
    return {name: loss / (pages * (20 * symbols).sqrt()) for name, loss in losses.items()}


def _path_losses(rows: Tensor, weights: Tensor, values: Tensor) -> Tensors:
    end = 4 + 2 * PATH_POINTS
    points = rows[:, 5 : end + 1].unflatten(1, (-1, 2))
    truth = values[:, 4:end].unflatten(1, (-1, 2))
    forwards = distance_loss(points, truth).mean((1, 2))
    backwards = distance_loss(points, truth.flip(1)).mean((1, 2))
    # Midway along a long line the direction is a guess; a wrong guess that follows the line beats none.
    following = 0.85 * forwards + 0.15 * torch.minimum(forwards, backwards)
    return {
        "paths/points": 5 * weights @ following,
        "paths/box": 0.5 * weights @ distance_loss(rows[:, 1:5], values[:, :4]).sum(1),
        "edge_kinds": 0.4 * weights @ class_loss(rows[:, end + 1 :], values[:, end]),
    }


def refiner_losses(outputs: Tensors, table: Tensor, card: DiagramCard) -> Tensors:
    role, fit, kind, trigger, weight = table[:, :5].unbind(1)
    own = torch.arange(len(table)), role.long()
    surprise, astray = _side_losses(outputs["sides"][own], table[:, 5:])
    count = len(card.node_classes)
    losses = {
        "refiner/fit": functional.binary_cross_entropy_with_logits(outputs["fit"][own], fit, reduction="sum"),
        "refiner/sides": weight @ surprise,
        "refiner/astray": 3 * weight @ astray,
        "refiner/kinds": 5 * class_loss(outputs["kinds"][:, :count], kind).sum(),
    }
    if card.triggers:
        losses["refiner/triggers"] = class_loss(outputs["kinds"][:, count:], trigger).sum()
    return {name: loss / max(len(table), 16) for name, loss in losses.items()}


def inspector_losses(outputs: Tensors, batch: Tensors) -> Tensors:
    table, truth = batch["close_sides"], batch["own_ink"] / 255
    own, weight = (torch.arange(len(table)), table[:, 0].long()), table[:, 1]
    surprise, astray = _side_losses(outputs["sides"][own], table[:, 2:])
    ink = functional.binary_cross_entropy_with_logits(
        outputs["own_ink"][own].float(), truth, reduction="none"
    )
    has_strokes = (truth.amax((1, 2)) > 0).float()
    losses = {
        "inspector/sides": weight @ surprise,
        "inspector/astray": 2 * weight @ astray,
        "inspector/own_ink": 25 * has_strokes @ ink.mean((1, 2)),
    }
    return {name: loss / max(len(table), 16) for name, loss in losses.items()}


def _side_losses(logits: Tensor, sides: Tensor) -> tuple[Tensor, Tensor]:
    """For each crop: how far its sides' chances are from the truth, and how much of them lies well off."""
    cells, chances = logits.shape[2], logits.float().log_softmax(2)
    offsets = (
        sides[..., None].clamp(0.5, cells - 0.5) - torch.arange(cells, device=sides.device) - 0.5
    ).abs()
    # The two positions around a side share it, so that their mean is exact.
    surprise = functional.kl_div(chances, (1 - offsets).relu(), reduction="none")
    # Only a side that is well off costs a symbol, and those are few beside the many that are a hair off.
    astray = -chances.masked_fill(offsets > _NEAR_SIDE, -1e4).logsumexp(2)
    return surprise.sum((1, 2)), astray.sum(1)
