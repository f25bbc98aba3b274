"""The record that travels with every checkpoint, ONNX file and engine."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal

from runtime.errors import ModelError
from runtime.notation import Notation

FORMAT_VERSION = 1
METADATA_KEY = "drawnnet"

Shape = tuple[int, ...]
# The networks' inputs: sizes in pixels, and the most in one batch.
LARGEST_VIEW, MOST_PAGES = 2048, 4
CROP_SIDE, MOST_CROPS = 48, 256
ROW_HEIGHT, ROW_WIDTH, WIDEST_ROW, MOST_ROWS = 32, 384, 1536, 64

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


@dataclass(frozen=True, kw_only=True)
class Card:
    """What every model says of itself."""

    task: ClassVar[str]
    config: dict[str, Any] = field(default_factory=dict)
    training_data: tuple[Credit, ...] = ()
    terms: str = ""
    weights_id: str = ""  # ties the files of one model together

    @property
    def input_shapes(self) -> dict[str, tuple[Shape, Shape, Shape]]:
        """For each of the model's networks, main one first: its smallest, usual and largest input."""
        raise NotImplementedError

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, "task": self.task, **asdict(self)})


@dataclass(frozen=True, kw_only=True)
class ReaderCard(Card):
    task = "text"
    alphabet: str

    @property
    def input_shapes(self) -> dict[str, tuple[Shape, Shape, Shape]]:
        sizes = (1, ROW_WIDTH), (4, ROW_WIDTH), (MOST_ROWS, WIDEST_ROW)
        smallest, usual, largest = ((rows, 1, ROW_HEIGHT, width) for rows, width in sizes)
        return {"reader": (smallest, usual, largest)}


@dataclass(frozen=True, kw_only=True)
class DiagramCard(Card):
    task = "diagram"
    notations: tuple[Notation, ...]
    decoding: Literal["regression", "embedding"]
    stride: int  # input pixels per output cell
    size_multiple: int  # the input's sides are multiples of this
    first_look: int  # a page is first seen with about this many pixels squared
    has_refiner: bool

    @property
    def input_shapes(self) -> dict[str, tuple[Shape, Shape, Shape]]:
        side = -(-self.first_look // self.size_multiple) * self.size_multiple
        smallest = (1, 1, self.size_multiple, self.size_multiple)
        detector = smallest, (1, 1, side, side), (MOST_PAGES, 1, LARGEST_VIEW, LARGEST_VIEW)
        one, usual, most = ((count, 1, CROP_SIDE, CROP_SIDE) for count in (1, 32, MOST_CROPS))
        return {"detector": detector, **({"refiner": (one, usual, most)} if self.has_refiner else {})}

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


def read_card(text: str | bytes, origin: object) -> Card:
    """`origin` names the card's file in an error."""
    try:
        fields = json.loads(text)
        version = fields.pop("format_version")
        if version <= FORMAT_VERSION:
            kind = {card.task: card for card in Card.__subclasses__()}[fields.pop("task")]
            fields["training_data"] = tuple(Credit(**credit) for credit in fields["training_data"])
            if "notations" in fields:
                fields["notations"] = tuple(map(Notation.from_dict, fields["notations"]))
            return kind(**fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{origin}: not a DrawnNet model: no valid model card") from error
    raise ModelError(
        f"{origin}: model format {version} is newer than this DrawnNet reads ({FORMAT_VERSION}); "
        "upgrade drawnnet"
    )
