"""The detector, and the model that holds it, the refiner and the inspector. docs/onnx.md gives their outputs."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from runtime.card import ARROW_EMBEDDING_SIZE, BOX_ANCHORS, PATH_POINTS, DiagramCard
from training.config import NetworkConfig
from training.network.backbone import Backbone
from training.network.blocks import Conv, Output, class_channels
from training.network.branches import ArrowBranch, CornerBranch
from training.network.inspector import Inspector
from training.network.refiner import Refiner

_SIDES = ["x0", "y0", "x1", "y1"]


def _each(groups: list[str] | tuple[str, ...], fields: list[str]) -> list[str]:
    return [f"{group}/{field}" for group in groups for field in fields]


def _regression_outputs(card: DiagramCard) -> dict[str, tuple[str, list[str]]]:
    """For each output: the branch that feeds it, and its channels."""
    points = _each([f"point{i}" for i in range(PATH_POINTS)], ["x", "y"])
    return {
        **{a: (a, _each(card.box_layers, ["heat", *_SIDES])) for a in BOX_ANCHORS},
        "node_kinds": ("centre", class_channels(card.node_classes)),
        "owners": ("centre", ["x", "y"]),
        "ends": ("arrows", _each(["tail", "head"], ["heat", "x", "y"])),
        "paths": ("arrows", ["heat", *_SIDES, *points, *class_channels(card.edge_classes)]),
    }


def _embedding_outputs(card: DiagramCard) -> dict[str, tuple[str, list[str]]]:
    outputs = {}
    for branch, classes, embedding_size in (
        ("top_left", class_channels(card.corner_classes), 1),
        ("bottom_right", class_channels(card.corner_classes), 1),
        ("arrows", ["tail", "head"], ARROW_EMBEDDING_SIZE),
    ):
        outputs[f"{branch}_heat"] = branch, _each(classes, ["heat"])
        outputs[f"{branch}_embedding"] = branch, [f"e{i}" for i in range(embedding_size)]
        outputs[f"{branch}_offset"] = branch, ["x", "y"]
    return outputs


class Detector(nn.Module):
    """(batch, 1, H, W) ink from 0 to 255, to named maps at a fraction of that size."""

    def __init__(self, config: NetworkConfig, card: DiagramCard) -> None:
        super().__init__()
        width, norm = config.widths[0], config.batch_norm
        self.backbone = Backbone(config)
        self.branches = nn.ModuleDict(
            {
                "top_left": CornerBranch(config, top_left=True),
                "bottom_right": CornerBranch(config, top_left=False),
                "arrows": ArrowBranch(config),
            }
        )
        as_in_paper = config.decoding == "embedding"
        if not as_in_paper:
            self.branches["centre"] = Conv(width, width, norm=norm)
        outputs = _embedding_outputs(card) if as_in_paper else _regression_outputs(card)
        self.feeds = {name: branch for name, (branch, _) in outputs.items()}
        self.heads = nn.ModuleDict()
        for name, (branch, channels) in outputs.items():
            in_width = config.corner_width if branch in ("top_left", "bottom_right") else width
            own_layer = [Conv(in_width, in_width, norm=norm)] if as_in_paper else []
            self.heads[name] = nn.Sequential(*own_layer, Output(in_width, channels))

    def forward(self, ink: Tensor) -> dict[str, Tensor]:
        features = self.backbone(ink * (1 / 128))
        branches = {name: branch(features) for name, branch in self.branches.items()}
        return {name: head(branches[self.feeds[name]]) for name, head in self.heads.items()}


class DrawnNet(nn.Module):
    def __init__(self, card: DiagramCard) -> None:
        super().__init__()
        self.card = card
        config = NetworkConfig(**card.config["network"])
        self.detector = Detector(config, card)
        self.refiner = Refiner(config.refiner_width, card) if card.has_refiner else None
        self.inspector = Inspector(config.inspector_width) if card.has_inspector else None
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def parts(self) -> dict[str, nn.Module]:
        """The networks that are exported and run apart."""
        return {name: self.get_submodule(name) for name in self.card.inputs}
