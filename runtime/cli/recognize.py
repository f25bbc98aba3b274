"""Recognise images, PDFs or InkML files."""

from __future__ import annotations

import argparse
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from runtime import writers
from runtime.cli.shared import add_model_arguments, for_each_page, recognizer_of
from runtime.diagram import Diagram
from runtime.errors import InputError
from runtime.files import replacing
from runtime.inputs import Page
from runtime.overlay import Overlay

_PICTURES = (".png", ".jpg", ".jpeg")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="or - for standard input")
    parser.add_argument("--format", choices=[*writers.FORMATS, "overlay"], help="by default OUT's, or json")
    parser.add_argument("-o", "--out", help="a file, or a folder for one file a page")
    add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> bool:
    output = _Output(arguments.out, arguments.format, arguments.files)
    recognizer = recognizer_of(arguments)
    with output.open_files:
        failed = for_each_page(
            arguments.files, lambda page: output.write(page, recognizer.recognize_page(page))
        )
        output.finish()
    return failed


class _Output:
    """JSON and COCO hold any number of pages. In other formats each further page gets a file of its own."""

    def __init__(self, out: str | None, format: str | None, inputs: list[str]) -> None:
        self._out = Path(out) if out else None
        self._is_folder = bool(out and (out.endswith(("/", os.sep)) or os.path.isdir(out)))
        named = self._out if self._out and not self._is_folder else None
        is_picture = named and named.suffix.lower() in _PICTURES
        self._format = format or ("overlay" if is_picture else writers.format_of(named) if named else "json")
        self._suffix = named.suffix.lower() if named and is_picture else ".png"
        if self._format != "overlay":
            self._suffix = writers.suffix_of(self._format)
        elif not out:
            raise InputError("an overlay is a picture: name its file with -o")
        self._is_single = len(inputs) == 1
        self._taken = {_identity(Path(file)) for file in inputs}
        if named and _identity(named) in self._taken:
            raise InputError(f"{out}: is one of the inputs, and would be overwritten")
        self._collected: list[Diagram] = []
        self._stream: BinaryIO | None = None
        self.open_files = ExitStack()

    def write(self, page: Page, diagram: Diagram) -> None:
        if self._format == "coco" and not self._is_folder:
            self._collected.append(diagram)
            return
        if self._format == "overlay":
            contents = Overlay(page).draw(diagram).encode(self._suffix)
        else:
            contents = diagram.export(self._format).encode()
        is_only = self._is_single and page.count == 1
        if self._out is None or (not self._is_folder and (is_only or self._format == "json")):
            self._emit(contents)
            return
        with replacing(path := self._free_path(self._out, page)) as file:
            file.write(contents)
        print(path, file=sys.stderr)

    def finish(self) -> None:
        if self._collected:
            from runtime.writers.coco import write_coco

            self._emit(write_coco(*self._collected).encode())

    def _emit(self, contents: bytes) -> None:
        # Opened at the first result, so that a run without any leaves an older file alone.
        if self._stream is None:
            self._stream = (
                self.open_files.enter_context(replacing(self._out)) if self._out else sys.stdout.buffer
            )
        self._stream.write(contents)
        self._stream.flush()

    def _free_path(self, out: Path, page: Page) -> Path:
        stem = Path(page.source or "").stem + f".p{page.number}" * (page.count > 1)
        stem += ".overlay" * (self._format == "overlay")
        base = out / stem if self._is_folder else out.with_name(f"{out.stem}-{stem}")
        path, copy = Path(f"{base}{self._suffix}"), 1
        while _identity(path) in self._taken:
            copy += 1
            path = Path(f"{base}-{copy}{self._suffix}")
        self._taken.add(_identity(path))
        return path


def _identity(path: Path) -> str:
    """Without case, which some file systems ignore."""
    return os.path.realpath(path).casefold()
