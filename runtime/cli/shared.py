"""The options that every recognising command takes."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from runtime.command import report_error
from runtime.errors import InputError
from runtime.inputs import Page, read_pages
from runtime.options import Options
from runtime.recognizer import Recognizer


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-text", action="store_true", help="locate the labels, but do not read them")
    parser.add_argument("--notation", default="auto", help="flowchart, automaton, bpmn, or auto (default)")
    add_device_arguments(parser)
    parser.add_argument("--reader", type=Path, help="the same, for the label reader")


def add_device_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="cpu, cuda, cuda:N, or auto (default)")
    parser.add_argument("--model", type=Path, help="an .onnx file, an .engine or a .pth checkpoint")


def options_of(arguments: argparse.Namespace) -> Options:
    model, reader = (path and path.absolute() for path in (arguments.model, arguments.reader))
    return Options(model, arguments.device, arguments.notation, not arguments.no_text, reader)


def recognizer_of(arguments: argparse.Namespace) -> Recognizer:
    recognizer = options_of(arguments).recognizer()
    announce(recognizer.backend, arguments.device)
    return recognizer


def announce(backend: str, device: str) -> None:
    """A pipeline's log stays clean unless a GPU was chosen for it."""
    if device == "auto" and (not backend.endswith("cpu") or sys.stderr.isatty()):
        print(f"running on {backend}", file=sys.stderr)


def for_each_page(files: list[str], work: Callable[[Page], None]) -> bool:
    """A bad file is reported, and the others go on. Returns whether any was bad."""
    failed = False
    for file in files:
        name = "standard input" if file == "-" else file
        try:
            for page in read_pages(sys.stdin.buffer.read() if file == "-" else file, name=name):
                work(page)
        except InputError as error:
            report_error(error if str(error).startswith(name) else f"{name}: {error}")
            failed = True
    return failed


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)
