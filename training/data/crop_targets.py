"""The crops that the refiner and the inspector learn from, and what they should say of each."""

from __future__ import annotations

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from runtime.card import CLOSE_SIDE, INSPECTED_ROLES, DiagramCard
from runtime.crops import Cropper, close_grids, crop_grids, to_crop
from runtime.decoding.sides import read_sides
from runtime.geometry import Array, box_sizes, iou
from runtime.notation import ROLES
from training.data.augment import Sample
from training.data.drawing import Symbol, boxes_of

_OUTWARDS = np.array([-1, -1, 1, 1])


def refiner_targets(sample: Sample, card: DiagramCard, count: int, rng: Generator) -> tuple[Array, Array]:
    """Crops around roughly placed boxes, and rows of role, fit, kind, trigger, weight and sides."""
    symbols = [s for s in sample.symbols if s.kind not in card.box_layers[2:]]
    # The sides of texts and connectors are the hard part, so exact ones are chosen more often.
    pool = symbols + [s for s in symbols if s.role != "node" and sample.exact] * 3
    chosen = [pool[i] for i in rng.permutation(len(pool))[:count]]
    rough = _roughly(chosen, [0.25, 0.67, 0.08], rng)
    # Two boxes anywhere teach what is no symbol at all.
    corner = rng.random((2, 2)) * sample.view.shape[::-1]
    rough = np.concatenate([rough, np.hstack([corner, corner + np.exp(rng.uniform(2.3, 4.6, (2, 2)))])])
    roles = np.array([ROLES.index(s.role) for s in chosen] + list(rng.integers(0, 3, 2)))
    grids = crop_grids(rough * sample.pixel, sample.pixel)

    rows = np.zeros((len(rough), 9), np.float32)
    rows[:, 0], rows[:, 2:4] = roles, -1
    if symbols:
        same_role = roles[:, None] == [ROLES.index(s.role) for s in symbols]
        boxes = boxes_of(symbols)
        padding = np.array([-3, -3, 3, 3])  # a thin box that is a pixel off still fits
        overlaps = iou(rough[:, None] + padding, boxes + padding) * same_role
        best = overlaps.argmax(1)
        rows[:, 1] = np.clip((overlaps.max(1) - 0.28) / 0.3, 0, 1)
        rows[:, 5:] = to_crop(boxes[best] * sample.pixel, grids)
        # Boxes on photos are drawn by eye, and those of their connectors are only implied.
        rows[:, 4] = (overlaps.max(1) > 0.33) * (1 if sample.exact else 0.25 * (roles != ROLES.index("edge")))
        for row, symbol in zip(rows, (symbols[i] for i in best)):
            if symbol.role == "node" and row[1] > 0.5:
                row[2] = card.node_classes.index((sample.notation, symbol.kind))
                row[3] = card.triggers.index(symbol.trigger) if symbol.trigger in card.triggers else -1
    crops = Cropper(sample.detail)(grids)
    for index in np.flatnonzero(roles == ROLES.index("edge")):
        rows[index, 5:] = _turn([crops[index, 0]], rows[index, 5:], rng)
    return crops, rows


def inspector_targets(sample: Sample, refiner: nn.Module, count: int, rng: Generator) -> dict[str, Array]:
    """Crops of the symbols that `refiner` doubts most; rows of role, weight and sides; their own strokes."""
    symbols = [s for s in sample.symbols if s.role == "text" or (s.role == "edge" and sample.exact)]
    symbols = [symbols[index] for index in rng.permutation(len(symbols))[: 2 * count]]
    if not symbols:
        return {}
    cropper, pixel = Cropper(sample.detail), sample.pixel
    grids = crop_grids(_roughly(symbols, [0.6, 0.4, 0], rng) * pixel, pixel)
    with torch.no_grad():
        logits = refiner(torch.from_numpy(cropper(grids)).float())["sides"].numpy()
    refined, doubts = read_sides(
        logits[np.arange(len(symbols)), [ROLES.index(s.role) for s in symbols]], grids
    )
    is_wrong = iou(refined, boxes_of(symbols) * pixel) < 0.82
    chances = (doubts.clip(0.005, 0.3) + 0.1 * is_wrong) * [1 + 0.5 * (s.role == "edge") for s in symbols]
    picks = rng.choice(len(symbols), min(count, 2 * len(symbols)), p=chances / chances.sum())
    chosen = [symbols[index] for index in picks]
    # Some start from the refiner's box, mistakes and all; the rest keep it from trusting the box it is given.
    given = refined[picks] + rng.normal(0, 0.7 * pixel, (len(picks), 4))
    given = np.where(rng.random((len(picks), 1)) < 0.45, given, _roughly(chosen, [0.8, 0.2, 0], rng) * pixel)
    given += _OUTWARDS * rng.uniform(0, 12 * pixel, given.shape) * (rng.random(given.shape) < 0.06)
    grids = close_grids(given, pixel)

    crops, rows = cropper(grids), np.zeros((len(chosen), 6), np.float32)
    rows[:, 0], rows[:, 1] = [INSPECTED_ROLES.index(s.role) for s in chosen], 1 if sample.exact else 0.25
    rows[:, 2:] = to_crop(boxes_of(chosen) * pixel, grids)
    own_ink = np.stack([_own_ink(symbol, grid / pixel) for symbol, grid in zip(chosen, grids)])
    for index in np.flatnonzero(rows[:, 0] == INSPECTED_ROLES.index("edge")):
        rows[index, 2:] = _turn([crops[index, 0], own_ink[index]], rows[index, 2:], rng)
    return {"inspector": crops, "close_sides": rows, "own_ink": own_ink}


def _roughly(symbols: list[Symbol], shares: list[float], rng: Generator) -> Array:
    """Boxes as the detector might give them: `shares` of them good, fair and far off."""
    truth = boxes_of(symbols)
    sizes = np.tile(box_sizes(truth), 2)
    spread = rng.choice([0.5, 1, 5], (len(truth), 1), p=shares)
    rough = truth + rng.standard_t(3, truth.shape).clip(-6, 6) * (0.04 * sizes + 1.2) * spread
    # The detector's usual mistake is to leave out what sticks out: a barb, a tall letter, a word.
    left_out = rng.uniform(0, np.minimum(0.48 * sizes, 40)) * (rng.random(truth.shape) < 0.14)
    return rough - left_out * _OUTWARDS * np.array([s.role != "node" for s in symbols]).reshape(-1, 1)


def _own_ink(symbol: Symbol, grid: Array) -> Array:
    """The symbol's strokes at half the crop's size; empty where they are not known."""
    mask = np.zeros((CLOSE_SIDE // 2,) * 2, np.uint8)
    if symbol.segments is not None:
        cells = np.arange(CLOSE_SIDE + 1) / 2 - 0.5
        points = np.stack([np.interp(symbol.segments[:, axis], grid[axis], cells) for axis in (0, 1)], 1)
        steps = (16 * points).astype(np.int32).reshape(-1, 2, 2)
        cv2.polylines(mask, steps, False, (255,), 1, cv2.LINE_AA, 4)  # type: ignore[call-overload]
    return mask


def _turn(pictures: list[Array], sides: Array, rng: Generator) -> Array:
    """A connector is as likely any way round, which makes eight examples of each. Changes `pictures`."""
    turns, mirrored, side = int(rng.integers(4)), rng.random() < 0.5, len(pictures[0])
    for picture in pictures:
        turned = np.rot90(picture, turns)
        picture[:] = (turned.T if mirrored else turned).copy()
    for _ in range(turns):
        sides = sides[[1, 2, 3, 0]] * [1, -1, 1, -1] + [0, side] * 2
    return sides[[1, 0, 3, 2]] if mirrored else sides
