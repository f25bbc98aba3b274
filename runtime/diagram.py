"""The result. Coordinates are in the upright input's pixels, or the ink's own units; a box is x0, y0, x1, y1."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runtime import writers
from runtime.files import replacing
from runtime.notation import Notation, built_in_notations
from runtime.versioned import read_versioned

if TYPE_CHECKING:
    from runtime.semantics.problems import Problem

RESULT_VERSION = 1
_OPTIONAL = ("trigger", "strokes")
Box = tuple[float, float, float, float]
Point = tuple[float, float]


@dataclass
class Node:
    id: str
    kind: str
    box: Box
    score: float = 1.0
    text: str | None = None
    trigger: str | None = None  # of a BPMN event
    strokes: list[int] | None = None  # for ink: the numbers of those that form it, from 0


@dataclass
class Edge:
    id: str
    kind: str
    source: str | None  # None for an automaton's initial arrow
    target: str
    box: Box
    points: list[Point]  # from tail to head
    score: float = 1.0
    text: str | None = None
    strokes: list[int] | None = None


@dataclass
class Text:
    id: str
    box: Box
    score: float = 1.0
    text: str | None = None  # None where nothing was read
    owner: str | None = None  # the id of the node or edge that it labels
    strokes: list[int] | None = None


@dataclass(frozen=True)
class Picture:
    """How ink was drawn: a point of it is at point * scale + shift in a picture of this size."""

    width: int
    height: int
    scale: float
    shift: Point


@dataclass
class Diagram:
    source: str | None
    page: int
    width: int
    height: int
    notation: str
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    style: Notation | None = field(default=None, repr=False, compare=False)  # the model's, if known
    picture: Picture | None = None  # only for ink

    @property
    def items(self) -> list[Node | Edge | Text]:
        return [*self.nodes, *self.edges, *self.texts]

    def copy(self) -> Diagram:
        """One that may be edited."""
        edges = [Edge(**{**vars(edge), "points": list(edge.points)}) for edge in self.edges]
        nodes, texts = [Node(**vars(n)) for n in self.nodes], [Text(**vars(t)) for t in self.texts]
        return replace(self, nodes=nodes, edges=edges, texts=texts)

    def transformed(self, scale: float, shift: Iterable[float]) -> Diagram:
        """A copy with each point at point * scale + shift, to a tenth of the finer of the two units."""
        (dx, dy), result = map(float, shift), self.copy()
        digits = 1 + max(0, -math.floor(math.log10(scale)))

        def move(x: float, y: float) -> Point:
            return round(float(x * scale + dx), digits), round(float(y * scale + dy), digits)

        for item in result.items:
            item.box = (*move(*item.box[:2]), *move(*item.box[2:]))
        for edge in result.edges:
            edge.points = [move(*point) for point in edge.points]
        return result

    def in_pixels(self) -> Diagram:
        """For ink, a copy in the pixels of its picture. Any other diagram is in pixels already."""
        if (picture := self.picture) is None:
            return self
        drawn = self.transformed(picture.scale, picture.shift)
        return replace(drawn, width=picture.width, height=picture.height, picture=None)

    @property
    def rules(self) -> Notation:
        """How the notation's kinds are drawn. Unknown kinds are rectangles and plain arrows."""
        return self.style or built_in_notations().get(self.notation) or Notation(self.notation, (), ())

    @property
    def score(self) -> float:
        """The lowest score of a node or an edge: the lower, the likelier a mistake in the graph."""
        return min([node.score for node in self.nodes] + [edge.score for edge in self.edges], default=1.0)

    def to_dict(self) -> dict[str, Any]:
        fields = {"version": RESULT_VERSION, **vars(self)}
        del fields["style"], fields["picture"]
        for key in ("nodes", "edges", "texts"):
            fields[key] = [
                {
                    name: value
                    for name, value in vars(item).items()
                    if value is not None or name not in _OPTIONAL
                }
                for item in fields[key]
            ]
        return fields | {"picture": asdict(self.picture)} if self.picture else fields

    def to_json(self) -> str:
        """One line."""
        return json.dumps(self.to_dict())

    @classmethod
    def from_json(cls, text: str | bytes) -> Diagram:
        def build(fields: dict[str, Any]) -> Diagram:
            for edge in fields["edges"]:
                edge["points"] = [(x, y) for x, y in edge["points"]]
            for key, part in (("nodes", Node), ("edges", Edge), ("texts", Text)):
                fields[key] = [part(**{**item, "box": tuple(item["box"])}) for item in fields[key]]
            if picture := fields.pop("picture", None):
                fields["picture"] = Picture(**{**picture, "shift": tuple(picture["shift"])})
            diagram = cls(**fields, style=None)
            diagram.in_pixels()._check()
            return diagram

        return read_versioned(text, "result", RESULT_VERSION, build)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Diagram:
        return cls.from_json(Path(path).read_bytes())

    def export(self, format: str) -> str:
        """The diagram as the text of a file: "drawio", "mermaid", "svg", "python" and so on."""
        return writers.text_writer(format)(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the diagram in the format that the suffix names."""
        contents = self.export(writers.format_of(Path(path)))
        with replacing(Path(path)) as file:
            file.write(contents.encode())

    def draw(self, image: Any = None) -> Any:
        """A BGR array of the graph over its picture: `image`, or else the file that it came from."""
        from runtime.inputs import read_pages
        from runtime.overlay import Overlay

        return Overlay(next(read_pages(self.source if image is None else image, self.page))).draw(self).pixels

    def to_networkx(self) -> Any:
        """A `networkx.MultiDiGraph`, with edge ids as keys. An initial arrow marks its node `initial`."""
        import networkx

        graph = networkx.MultiDiGraph(notation=self.notation)
        for node in self.nodes:
            graph.add_node(node.id, **asdict(node))
        for edge in self.edges:
            if edge.source is None:
                graph.nodes[edge.target]["initial"] = True
            else:
                graph.add_edge(edge.source, edge.target, edge.id, **asdict(edge))
        return graph

    def accepts(self, word: str | Sequence[str]) -> bool:
        """Whether this automaton accepts a string, or a list of symbols."""
        from runtime.semantics.automaton import accepts

        return accepts(self, word)

    def problems(self) -> list[Problem]:
        """What a person should look at."""
        from runtime.semantics.problems import find_problems

        return find_problems(self)

    def _repr_svg_(self) -> str:
        return self.export("svg")

    def _check(self) -> None:
        """JSON may have been edited by hand, so make sure that it is still a graph."""
        items = self.items
        nodes, ids = {node.id for node in self.nodes}, {item.id for item in items}
        if len(ids) < len(items):
            raise ValueError("two items have one id")
        if not all(isinstance(value, str) for value in (self.notation, *ids)):
            raise ValueError("ids and the notation are strings")
        for item in items:
            numbers = [*item.box, item.score, *(n for point in getattr(item, "points", ()) for n in point)]
            if len(item.box) != 4 or not all(abs(number) < 1e9 for number in numbers):
                raise ValueError(f"{item.id} needs a box of four numbers, and finite points")
            if not isinstance(item.text or "", str) or not isinstance(getattr(item, "kind", ""), str):
                raise ValueError(f"the text and kind of {item.id} are strings")
        for edge in self.edges:
            if edge.target not in nodes or edge.source not in {*nodes, None}:
                raise ValueError(f"{edge.id} ends at a node that is not there")
