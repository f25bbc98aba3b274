"""Write the LaTeX of handwritten formulas, one in each InkML file or picture."""

from __future__ import annotations

import argparse

from runtime.cli.shared import add_device_arguments, announce, for_each_page
from runtime.inputs import Page


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="or - for standard input")
    parser.add_argument("--format", choices=["latex", "json"], default="latex")
    parser.add_argument("--crop", type=float, nargs=4, metavar=("X0", "Y0", "X1", "Y1"), help="of a picture")
    add_device_arguments(parser)


def run(arguments: argparse.Namespace) -> bool:
    from runtime.formulas.recognizer import MathRecognizer  # here, so that other commands start sooner

    recognizer = MathRecognizer(arguments.model, arguments.device)
    announce(recognizer.backend, arguments.device)

    def write(page: Page) -> None:
        formula = recognizer.recognize_page(page, arguments.crop)
        print(formula.to_json() if arguments.format == "json" else formula.latex, flush=True)

    return for_each_page(arguments.files, write)
