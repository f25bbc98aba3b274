"""Follow a video file, a webcam or a GStreamer pipeline, and print the graph whenever it changes."""

from __future__ import annotations

import argparse
from pathlib import Path

from runtime import writers
from runtime.cli.shared import add_model_arguments, recognizer_of
from runtime.diagram import Diagram
from runtime.video.capture import frames


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="a file, a webcam's number, or a pipeline that ends in appsink")
    parser.add_argument("-o", "--out", type=Path, help="keep the newest diagram in this file, in any format")
    parser.add_argument("--every-frame", action="store_true", help="print a line for each frame")
    parser.add_argument("--realtime", action="store_true", help="play a file at its speed, dropping frames")
    add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> bool:
    format = arguments.out and writers.format_of(arguments.out)
    last = None
    for number, diagram in enumerate(
        recognizer_of(arguments).stream(frames(arguments.source, arguments.realtime)), 1
    ):
        diagram.source, diagram.page = arguments.source, number
        changed, last = _graph(diagram) != last, _graph(diagram)
        if changed or arguments.every_frame:
            print(diagram.to_json(), flush=True)
        # A wiped board, or a camera turned away, does not wipe the file.
        if changed and format and diagram.nodes and writers.suits(format, diagram):
            diagram.save(arguments.out)
    return False


def _graph(diagram: Diagram) -> set[tuple[str | None, ...]]:
    edges = {(edge.id, edge.source, edge.target, edge.text) for edge in diagram.edges}
    return {*edges, *((node.id, node.kind, node.text) for node in diagram.nodes)}
