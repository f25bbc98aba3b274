"""Score a checkpoint, an ONNX file or an engine, through the runtime, and draw its failures."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tqdm import tqdm

from runtime import Diagram, InputError, Recognizer
from runtime.command import run_command
from runtime.files import replacing
from training.data.coco import read_coco, split_off
from training.data.drawing import LabelledPage, Symbol
from training.data.hdbpmn import read_hdbpmn
from training.data.photos import read_photos
from training.metrics import Comparison, compare_graphs, compare_symbols
from training.report import Outcome, failure_page, summarise

Compare = Callable[[Diagram, list[Symbol]], Comparison]


def read_data(
    data: Path, split: str = "val", held_out: int = 0, images: Path | None = None
) -> tuple[list[LabelledPage], str, Compare]:
    """The pages, and the measure that their labels allow."""
    if (data / "writer_split.csv").exists():
        return read_hdbpmn(data, split), "exact graphs", compare_graphs
    if (data / "labels.json").exists():
        return read_photos(data), "exact graphs", partial(compare_graphs, by_centre=True)
    pages = read_coco(data.with_suffix(".json") if data.is_dir() else data, "", images)
    return split_off(pages, held_out)[1] if held_out else pages, "diagram rate", compare_symbols


def evaluate(recognizer: Recognizer, pages: list[LabelledPage], compare: Compare) -> list[Outcome]:
    outcomes = []
    for page in tqdm(pages, unit="page", disable=None):
        diagram = recognizer(page.file)
        outcomes.append(Outcome(page, diagram, compare(diagram, page.symbols)))
    return outcomes


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m training.evaluate", description=__doc__)
    parser.add_argument("model", help="a .pth, .onnx or .engine file, or 'shipped'")
    parser.add_argument("data", type=Path, help="a COCO file, hdBPMN, or a folder with labels.json")
    parser.add_argument("--images", type=Path, help="COCO: the images' folder")
    parser.add_argument("--held-out", type=int, default=0, metavar="N", help="COCO: a source's hold_out")
    parser.add_argument("--split", default="val", help="hdBPMN: train, val or test")
    parser.add_argument("--notation", default="auto")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--report", type=Path, default=Path("runs/failures.html"), metavar="HTML")
    arguments = parser.parse_args(argv)

    pages, measure, compare = read_data(arguments.data, arguments.split, arguments.held_out, arguments.images)
    if not pages:
        raise InputError(f"{arguments.data}: has no pages to score")
    model = None if arguments.model == "shipped" else arguments.model
    outcomes = evaluate(
        Recognizer(model, arguments.device, arguments.notation, read_text=False), pages, compare
    )
    summary = summarise(outcomes, measure)
    print(summary)
    with replacing(arguments.report) as file:
        file.write(failure_page(outcomes, f"{arguments.model} on {arguments.data}", summary).encode())
    print(f"The failures are drawn in {arguments.report}", file=sys.stderr)


if __name__ == "__main__":
    run_command(main)
