"""Score a checkpoint, an ONNX file or an engine, through the runtime, and show its failures."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tqdm import tqdm

from runtime import Diagram, InputError, MathRecognizer, Recognizer
from runtime.command import run_command
from runtime.files import replacing
from training.data.coco import read_coco, split_off
from training.data.drawing import PEN_REACH, LabelledPage, Symbol
from training.data.hdbpmn import read_hdbpmn
from training.data.photos import read_photos
from training.formulas.evaluate import score_formulas
from training.metrics import Comparison, compare_graphs, compare_symbols
from training.report import Outcome, failure_page, summarise, text_page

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


def evaluate(
    recognizer: Recognizer, pages: list[LabelledPage], compare: Compare, strokes: Path | None = None
) -> list[Outcome]:
    """With `strokes`, each page is read from the InkML file of its name in that folder."""
    outcomes = []
    for page in tqdm(pages, unit="page", disable=None):
        diagram = recognizer(strokes / f"{page.file.stem}.inkml" if strokes else page.file).in_pixels()
        for item in diagram.items if strokes else ():
            item.box = tuple((item.box + PEN_REACH).tolist())
        outcomes.append(Outcome(page, diagram, compare(diagram, page.symbols)))
    return outcomes


def _score_diagrams(model: str | None, arguments: argparse.Namespace, title: str) -> tuple[str, str]:
    pages, measure, compare = read_data(arguments.data, arguments.split, arguments.held_out, arguments.images)
    if not pages:
        raise InputError(f"{arguments.data}: has no pages to score")
    recognizer = Recognizer(model, arguments.device, arguments.notation, read_text=False)
    outcomes = evaluate(recognizer, pages, compare, arguments.strokes)
    summary = summarise(outcomes, measure)
    return summary, failure_page(outcomes, title, summary)


def _score_math(model: str | None, arguments: argparse.Namespace, title: str) -> tuple[str, str]:
    summary, wrong = score_formulas(
        MathRecognizer(model, arguments.device), arguments.data, arguments.pictures
    )
    return summary, text_page(title, "\n".join([summary, "", "file, truth and result", *wrong]))


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m training.evaluate", description=__doc__)
    parser.add_argument("model", help="a .pth, .onnx or .engine file, or 'shipped'")
    parser.add_argument(
        "data", type=Path, help="a COCO file, hdBPMN, a folder with labels.json, or one of formulas"
    )
    parser.add_argument("--images", type=Path, help="COCO: the images' folder")
    parser.add_argument("--strokes", type=Path, metavar="FOLDER", help="COCO: read its InkML files instead")
    parser.add_argument("--held-out", type=int, default=0, metavar="N", help="COCO: a source's hold_out")
    parser.add_argument("--split", default="val", help="hdBPMN: train, val or test")
    parser.add_argument(
        "--pictures", action="store_true", help="formulas: show only a picture of the strokes"
    )
    parser.add_argument("--notation", default="auto")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--report", type=Path, default=Path("runs/failures.html"), metavar="HTML")
    arguments = parser.parse_args(argv)

    score = _score_math if any(arguments.data.rglob("*.inkml")) else _score_diagrams
    model = None if arguments.model == "shipped" else arguments.model
    summary, page = score(model, arguments, f"{arguments.model} on {arguments.data}")
    print(summary)
    with replacing(arguments.report) as file:
        file.write(page.encode())
    print(f"The failures are shown in {arguments.report}", file=sys.stderr)


if __name__ == "__main__":
    run_command(main)
