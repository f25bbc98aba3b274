"""What a worker does with pages, on this machine or on another."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import cv2

from runtime import writers
from runtime.diagram import Diagram
from runtime.errors import DeviceError, InputError
from runtime.inputs import read_pages
from runtime.options import Options
from runtime.overlay import Overlay
from runtime.scan.state import Task

_OVERLAY_SIDE = 720


@dataclass(frozen=True)
class Job:
    folder: Path
    options: Options
    formats: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    task: Task
    count: int = 1  # of pages in the file
    score: float | None = None
    result: str | None = None
    error: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)  # by format, and "overlay"
    was_fatal: bool = False  # to its worker


def exports(diagram: Diagram, formats: tuple[str, ...]) -> dict[str, bytes]:
    """A page without a diagram gets no files, and a format is left out where it does not apply."""
    suited = (name for name in formats if diagram.nodes and writers.suits(name, diagram))
    return {name: diagram.export(name).encode() for name in suited}


class PageWorker:
    def __init__(self, job: Job) -> None:
        # There is a worker for each core, so threads within one would only fight.
        os.environ["OMP_NUM_THREADS"] = "1"
        cv2.setNumThreads(0)
        self._job, self._recognizer = job, job.options.recognizer()

    def __call__(self, tasks: list[Task]) -> list[Outcome]:
        if not self._recognizer.on_gpu:
            return [self._do(task) for task in tasks]
        with ThreadPoolExecutor(len(tasks)) as pool:  # decoding overlaps, and the backend batches
            return list(pool.map(self._do, tasks))

    def _do(self, task: Task) -> Outcome:
        count = 1
        try:
            with closing(read_pages(self._job.folder / task.name, task.number, task.name)) as pages:
                page = next(pages, None)
            if page is None:
                raise InputError("has no such page")
            count, diagram = page.count, self._recognizer.recognize_page(page)
            files = exports(diagram, self._job.formats)
            files["overlay"] = Overlay(page, _OVERLAY_SIDE, decoded_only=True).draw(diagram).encode(".jpg")
            return Outcome(task, count, diagram.score, diagram.to_json(), files=files)
        except InputError as error:
            return Outcome(task, count, error=str(error).removeprefix(f"{task.name}: "))
        except DeviceError:
            raise
        except Exception as error:  # whatever one page does, the others go on
            return Outcome(task, count, error=f"{type(error).__name__}: {error}")
