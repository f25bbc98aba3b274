"""The transformers: one lets candidate symbols see each other, and one decodes them in either direction.

Neither knows where a symbol is on the page, only where it is from another. That is what makes a
script or a denominator, and it holds for formulas longer than any that was trained on.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from runtime.formulas.grammar import ROLES, STRUCTURE
from runtime.formulas.steps import BARRED
from training.config import MathNetworkConfig
from training.network.blocks import Output

_HEADS = 4
_RELATIONS = 10
_DROPOUT = 0.1


class _Relations(nn.Module):
    """Along x and y: from each side of one box to each side of another, and between their centres."""

    own: Tensor
    other: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, sides in (
            ("own", [[1, 1, 0, 0, 0.5], [0, 0, 1, 1, 0.5]]),
            ("other", [[1, 0, 1, 0, 0.5], [0, 1, 0, 1, 0.5]]),
        ):
            self.register_buffer(name, 3 * torch.kron(torch.tensor(sides), torch.eye(2)), False)

    def forward(self, origins: Tensor, boxes: Tensor) -> Tensor:
        """(batch, n, 4) and (batch, k, 4) to (batch, n, k, _RELATIONS)."""
        with torch.autocast(boxes.device.type, enabled=False):
            offsets = (boxes @ self.other)[:, None] - (origins @ self.own)[:, :, None]
            return offsets / (offsets.abs() + 1).sqrt()  # near ones finely, far ones coarsely


def _feed_forward(width: int) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
    )


def _heads(features: Tensor) -> Tensor:
    return features.unflatten(2, (_HEADS, -1)).transpose(1, 2)


class _ContextLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.bias = nn.Linear(width // 4, _HEADS)
        self.merge, self.mix = nn.Linear(width + _HEADS * (width // 4), width), _feed_forward(width)

    def forward(self, symbols: Tensor, pairs: Tensor, absent: Tensor) -> Tensor:
        queries, keys, values = map(_heads, self.qkv(symbols).chunk(3, 2))
        scores = queries @ keys.transpose(2, 3) * queries.shape[3] ** -0.5
        weights = (scores + 2 * self.bias(pairs).permute(0, 3, 1, 2) + absent).softmax(3)
        # A symbol learns both what it attended to and where that lies.
        seen = torch.cat([(weights @ values).transpose(1, 2), weights.transpose(1, 2) @ pairs], 3)
        symbols = symbols + self.merge(seen.flatten(2))
        return symbols + self.mix(symbols)


class Context(nn.Module):
    """Candidates, to the decoder's `memory`, logits of their `labels`, and logits that they are `real`."""

    def __init__(self, config: MathNetworkConfig, labels: list[str]) -> None:
        super().__init__()
        width = config.width
        self.relations = _Relations()
        self.pairs = nn.Sequential(nn.Linear(_RELATIONS, width // 4), nn.ReLU())
        self.entry = nn.Sequential(nn.LayerNorm(width), nn.Dropout(_DROPOUT), nn.Linear(width, width))
        self.shape = nn.Linear(4, width)
        self.layers = nn.ModuleList(_ContextLayer(width) for _ in range(config.context_layers))
        self.norm = nn.LayerNorm(width)
        self.alone, self.together = Output(width, labels), Output(width, labels)
        self.real = Output(width, ["real"])

    def forward(self, features: Tensor, layout: Tensor) -> dict[str, Tensor]:
        boxes = layout[..., :4]
        pairs = self.pairs(self.relations(boxes, boxes))
        sizes = (boxes[..., 2:] - boxes[..., :2] + 0.1).log()
        symbols = (self.entry(features) + self.shape(torch.cat([sizes, layout[..., 4:6]], 2))).to(
            layout.dtype
        )
        for layer in self.layers:
            symbols = layer(symbols, pairs, BARRED * (1 - layout[:, None, None, :, 6]))
        memory = self.norm(symbols)
        labels = 0.5 * self.alone.of_rows(features) + self.together.of_rows(memory)
        return {"memory": memory, "labels": labels, "real": self.real.of_rows(memory)[..., 0]}


class _DecoderLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width + _cached(width)))
        self.merge = nn.Linear(width, width)
        self.ask = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, _HEADS * (width // 2)))
        self.answer, self.mix = nn.Linear(_HEADS * (width // 2), width), _feed_forward(width)

    def forward(
        self, state: Tensor, past: Tensor, recency: Tensor, view: Tensor, absent: Tensor
    ) -> tuple[Tensor, Tensor]:
        width = state.shape[2]
        # All heads share one key and one value, which makes the cache a quarter of the size.
        queries, new = self.qkv(state).split([width, _cached(width)], 2)
        keys, values = torch.cat([past.to(new.dtype), new], 1)[:, None].chunk(2, 3)
        scores = _heads(queries) @ keys.transpose(2, 3) * (width / _HEADS) ** -0.5
        state = state + self.merge(((scores + recency).softmax(3) @ values).transpose(1, 2).flatten(2))
        scores = self.ask(state).unflatten(2, (_HEADS, -1)) @ view.transpose(2, 3) * (2 / width**0.5)
        state = state + self.answer(((scores + absent).softmax(3) @ view).flatten(2))
        return state + self.mix(state), new


def _cached(width: int) -> int:
    return 2 * width // _HEADS


def cache_width(config: MathNetworkConfig) -> int:
    return config.decoder_layers * _cached(config.width)


class Decoder(nn.Module):
    """Gives logits of the next `moves`, a correction to the taken candidate's `labels`, and new `cache` rows."""

    slopes: Tensor

    def __init__(self, config: MathNetworkConfig, labels: list[str]) -> None:
        super().__init__()
        width, narrow = config.width, config.width // 2
        self.uses_coverage = config.coverage
        self.tokens = Output(width, [f"{move}/move" for move in STRUCTURE] + labels)
        self.places = nn.Embedding(2 * len(ROLES), width)
        self.neighbours = nn.Linear(2 * width, width)
        self.relations = _Relations()
        self.where = nn.Sequential(
            nn.Linear(2 * _RELATIONS + 2, narrow), nn.ReLU(), nn.Linear(narrow, narrow)
        )
        self.what = nn.Linear(width, narrow)
        self.heading = nn.Linear(width, narrow)
        self.layers = nn.ModuleList(_DecoderLayer(width) for _ in range(config.decoder_layers))
        self.norm = nn.LayerNorm(width)
        self.pointer = nn.Linear(width, narrow)
        self.structure, self.labels = Output(width, list(STRUCTURE)), Output(width, labels)
        self.register_buffer("slopes", torch.tensor([1, 0.3, 0.1, 0.02])[:, None, None], False)

    def forward(
        self, steps: Tensor, coverage: Tensor, memory: Tensor, layout: Tensor, cache: Tensor, ages: Tensor
    ) -> dict[str, Tensor]:
        steps, boxes = steps.long(), layout[..., :4]
        pair = steps[..., 2:].flatten(1)[..., None]  # the anchor and the owner of each step
        neighbours = memory.gather(1, pair.expand(-1, -1, memory.shape[2])).unflatten(1, (-1, 2)).flatten(2)
        state = 12 * functional.embedding(steps[..., 0], self.tokens.weight.flatten(1))
        state = state + 0.5 * self.places(steps[..., 1]) + self.neighbours(neighbours)
        relations = self.relations(boxes.gather(1, pair.expand(-1, -1, 4)), boxes).unflatten(1, (-1, 2))
        seen = torch.cat([relations[:, :, 0], relations[:, :, 1], coverage * (4.0 * self.uses_coverage)], 3)
        # Each candidate as it looks from this step: what it is, where it lies, and whether it is taken.
        view = (self.where(seen) + self.what(memory)[:, None] + self.heading(state)[:, :, None]).relu()
        absent = BARRED * (1 - layout[:, None, None, :, 6])
        recency = BARRED * (-ages[:, None]).clamp(min=0) - self.slopes * ages[:, None]
        rows = []
        for layer, past in zip(self.layers, cache.chunk(len(self.layers), 2)):
            state, new = layer(state, past, recency, view, absent)
            rows.append(new)
        state = self.norm(state)
        pointers = (self.pointer(state)[:, :, None] @ view.transpose(2, 3) * 0.25 + absent)[:, :, 0]
        return {
            "moves": torch.cat([self.structure.of_rows(state), pointers], 2),
            "labels": self.labels.of_rows(state),
            "rows": torch.cat(rows, 2),
        }
