"""The record that travels with every checkpoint, ONNX file and engine."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

from runtime.errors import ModelError
from runtime.notation import Notation

FORMAT_VERSION = 1
METADATA_KEY = "drawnnet"

# The layout of the networks' outputs; docs/onnx.md describes each.
BOX_ANCHORS = ("top_left", "bottom_right", "centre")
PATH_STEPS = (-56.0, -28.0, -12.0, 0.0, 12.0, 28.0, 56.0)  # pixels along a connector, towards its head
PATH_POINTS = len(PATH_STEPS) + 2  # with the tail before them and the head after
ARROW_EMBEDDING_SIZE = 4


@dataclass(frozen=True)
class Credit:
    """A data set that a model was trained on."""

    name: str
    credit: str = ""
    terms: str = "not stated"


@dataclass(frozen=True)
class ModelCard:
    notations: tuple[Notation, ...]
    decoding: Literal["regression", "embedding"]
    stride: int  # input pixels per output cell
    size_multiple: int  # the input's sides are multiples of this
    first_look: int  # a page is first seen with about this many pixels squared
    has_refiner: bool
    config: dict[str, Any] = field(default_factory=dict)
    training_data: tuple[Credit, ...] = ()
    terms: str = ""
    weights_id: str = ""  # ties a detector's file to its refiner's

    @cached_property
    def node_classes(self) -> list[tuple[str, str]]:
        """(notation, kind) for each node class, in channel order."""
        return [(n.name, kind.name) for n in self.notations for kind in n.nodes]

    @cached_property
    def edge_classes(self) -> list[tuple[str, str]]:
        return [(n.name, kind.name) for n in self.notations for kind in n.edges]

    @cached_property
    def corner_classes(self) -> list[tuple[str, str]]:
        """The corner heatmaps of a model that decodes by embedding."""
        return [*self.node_classes, *self.edge_classes, ("", "text")]

    @cached_property
    def triggers(self) -> list[str]:
        return list(dict.fromkeys(t for n in self.notations for t in n.triggers))

    @cached_property
    def box_layers(self) -> list[str]:
        """Boxes that may share a corner or a centre are predicted in separate layers."""
        containers = (kind.name for n in self.notations for kind in n.nodes if kind.container)
        return list(dict.fromkeys(["node", "text", *containers]))

    def notation(self, name: str) -> Notation:
        return next(n for n in self.notations if n.name == name)

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | bytes, origin: object) -> ModelCard:
        """Read a card; `origin` names its file in an error."""
        try:
            fields = json.loads(text)
            version = fields.pop("format_version")
            if version <= FORMAT_VERSION:
                fields["notations"] = tuple(map(Notation.from_dict, fields["notations"]))
                fields["training_data"] = tuple(Credit(**c) for c in fields["training_data"])
                return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{origin}: not a DrawnNet model: no valid model card") from error
        raise ModelError(
            f"{origin}: model format {version} is newer than this DrawnNet reads "
            f"({FORMAT_VERSION}); upgrade drawnnet"
        )
