"""The options that every recognising command takes."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from runtime.options import Options
from runtime.recognizer import Recognizer


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-text", action="store_true", help="locate the labels, but do not read them")
    parser.add_argument("--notation", default="auto", help="flowchart, automaton, bpmn, or auto (default)")
    parser.add_argument("--device", default="auto", help="cpu, cuda, cuda:N, or auto (default)")
    parser.add_argument("--model", type=Path, help="an .onnx file, an .engine or a .pth checkpoint")
    parser.add_argument("--reader", type=Path, help="the same, for the label reader")


def options_of(arguments: argparse.Namespace) -> Options:
    model, reader = (path and path.absolute() for path in (arguments.model, arguments.reader))
    return Options(model, arguments.device, arguments.notation, not arguments.no_text, reader)


def recognizer_of(arguments: argparse.Namespace) -> Recognizer:
    recognizer = options_of(arguments).recognizer()
    # A pipeline's log stays clean unless a GPU was chosen for it.
    if arguments.device == "auto" and (recognizer.on_gpu or sys.stderr.isatty()):
        print(f"running on {recognizer.backend}", file=sys.stderr)
    return recognizer


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)
