"""The record that travels with every checkpoint, ONNX file and engine."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

from runtime.errors import InputError, ModelError
from runtime.notation import Notation
from runtime.versioned import read_versioned

FORMAT_VERSION = 1
METADATA_KEY = "drawnnet"

# The networks' inputs: sizes in pixels, and the most in one batch.
LARGEST_VIEW, MOST_PAGES = 2048, 4
CROP_SIDE, CLOSE_SIDE, MOST_CROPS = 48, 64, 256
ROW_HEIGHT, ROW_WIDTH, WIDEST_ROW, MOST_ROWS = 32, 384, 1536, 64
BLOCK_HEIGHT, BLOCK_WIDTH = 96, 64
CANVAS_CHANNELS, CANVAS_MULTIPLE, TALLEST_CANVAS, WIDEST_CANVAS = 4, 16, 768, 4096
MOST_CANDIDATES, MOST_MOVES, MOST_BEAMS = 256, 768, 32

# The layout of the networks' outputs; docs/onnx.md describes each.
BOX_ANCHORS = ("top_left", "bottom_right", "centre")
PATH_STEPS = (-56.0, -28.0, -12.0, 0.0, 12.0, 28.0, 56.0)  # pixels along a connector, towards its head
PATH_POINTS = len(PATH_STEPS) + 2  # with the tail before them and the head after
INSPECTED_ROLES = ("text", "edge")
ARROW_EMBEDDING_SIZE = 4
CELL = 8  # pixels to a cell of the math encoder's maps


class Axis(NamedTuple):
    """One whose size may change from call to call."""

    name: str
    least: int
    usual: int
    most: int


class Input(NamedTuple):
    """One input of a network. Its first axis is the batch."""

    dtype: str
    axes: tuple[Axis | int, ...]

    def shape(self, size: Literal["least", "usual", "most"]) -> tuple[int, ...]:
        return tuple(axis if isinstance(axis, int) else getattr(axis, size) for axis in self.axes)


Inputs = dict[str, dict[str, Input]]


def _ink(*axes: Axis | int) -> dict[str, Input]:
    return {"ink": Input("uint8", axes)}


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
    title: ClassVar[str]
    is_light: ClassVar[bool] = (
        False  # its calls are so short that waking a second thread costs more than it saves
    )
    config: dict[str, Any] = field(default_factory=dict)
    training_data: tuple[Credit, ...] = ()
    terms: str = ""
    weights_id: str = ""  # ties the files of one model together

    @property
    def inputs(self) -> Inputs:
        """For each of the model's networks, main one first: its inputs by name, in order."""
        raise NotImplementedError

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, "task": self.task, **asdict(self)})


@dataclass(frozen=True, kw_only=True)
class ReaderCard(Card):
    task, title = "text", "a reader"
    alphabet: str

    @property
    def inputs(self) -> Inputs:
        width = Axis("width", ROW_WIDTH, ROW_WIDTH, WIDEST_ROW)
        return {"reader": _ink(Axis("batch", 1, 4, MOST_ROWS), 1, ROW_HEIGHT, width)}


@dataclass(frozen=True, kw_only=True)
class LinesCard(Card):
    task, title = "lines", "a line finder"

    @property
    def inputs(self) -> Inputs:
        return {"lines": _ink(Axis("batch", 1, 16, MOST_CROPS), 1, BLOCK_HEIGHT, BLOCK_WIDTH)}


@dataclass(frozen=True, kw_only=True)
class MathCard(Card):
    task, title = "math", "a math model"
    is_light = True
    labels: list[str]  # of the symbols, as LaTeX
    feature_width: int
    cache_width: int

    @property
    def inputs(self) -> Inputs:
        height = Axis("height", CANVAS_MULTIPLE, 64, TALLEST_CANVAS)
        width = Axis("width", CANVAS_MULTIPLE, 256, WIDEST_CANVAS)
        formulas, beams = Axis("batch", 1, 1, MOST_PAGES), Axis("batch", 1, 8, MOST_BEAMS)
        candidates = Axis("candidates", 2, 16, MOST_CANDIDATES)
        moves, past = Axis("moves", 1, 1, MOST_MOVES), Axis("past", 1, 16, MOST_MOVES)
        return {
            "encoder": _ink(formulas, CANVAS_CHANNELS, height, width),
            "context": {
                "features": Input("float32", (formulas, candidates, self.feature_width)),
                "layout": Input("float32", (formulas, candidates, 7)),
            },
            "decoder": {
                "steps": Input("int32", (beams, moves, 4)),
                "coverage": Input("float32", (beams, moves, candidates, 2)),
                "memory": Input("float32", (beams, candidates, self.feature_width)),
                "layout": Input("float32", (beams, candidates, 7)),
                "cache": Input("float32", (beams, past, self.cache_width)),
                "ages": Input("float32", (beams, moves, Axis("seen", 2, 17, MOST_MOVES + 1))),
            },
        }


@dataclass(frozen=True, kw_only=True)
class DiagramCard(Card):
    task, title = "diagram", "a diagram model"
    notations: tuple[Notation, ...]
    decoding: Literal["regression", "embedding"]
    stride: int  # input pixels per output cell
    size_multiple: int  # the input's sides are multiples of this
    first_look: int  # a page is first seen with about this many pixels squared
    has_refiner: bool
    has_inspector: bool = False

    @property
    def inputs(self) -> Inputs:
        usual = -(-self.first_look // self.size_multiple) * self.size_multiple
        height, width = (Axis(name, self.size_multiple, usual, LARGEST_VIEW) for name in ("height", "width"))
        inputs = {"detector": _ink(Axis("batch", 1, 1, MOST_PAGES), 1, height, width)}
        if self.has_refiner:
            inputs["refiner"] = _ink(Axis("batch", 1, 32, MOST_CROPS), 1, CROP_SIDE, CROP_SIDE)
        if self.has_inspector:
            inputs["inspector"] = _ink(Axis("batch", 1, 8, MOST_CROPS), 1, CLOSE_SIDE, CLOSE_SIDE)
        return inputs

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
        return read_versioned(text or "{}", "model", FORMAT_VERSION, _card_of, "format_version")
    except InputError as error:
        raise ModelError(f"{origin}: {error}") from error


def _card_of(fields: dict[str, Any]) -> Card:
    kind = {card.task: card for card in Card.__subclasses__()}[fields.pop("task")]
    fields["training_data"] = tuple(Credit(**credit) for credit in fields["training_data"])
    if "notations" in fields:
        fields["notations"] = tuple(map(Notation.from_dict, fields["notations"]))
    return kind(**fields)
