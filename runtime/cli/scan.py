"""Recognise every page under a folder. Run it again to resume."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from runtime import writers
from runtime.cli.shared import add_model_arguments, options_of, positive
from runtime.errors import DeviceError
from runtime.machine import PAGES_AT_ONCE_ON_GPU, WORKERS_PER_GPU, gpu_count, usable_cores

if TYPE_CHECKING:
    from runtime.scan.job import Job
    from runtime.scan.workers import Worker


def _formats(text: str) -> list[str]:
    if unknown := set(text.split(",")) - set(writers.FORMATS):
        raise argparse.ArgumentTypeError(f"{', '.join(unknown)}: choose from {', '.join(writers.FORMATS)}")
    return text.split(",")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--format", type=_formats, action="extend", default=[], help="also write these, such as drawio,svg"
    )
    parser.add_argument("--workers", type=positive, help="by default one a core, or four a GPU")
    parser.add_argument(
        "--timeout", type=float, default=120, metavar="SECONDS", help="for a page (default 120)"
    )
    parser.add_argument("--restart", action="store_true", help="discard the results in DIR first")
    parser.add_argument("--ray", nargs="?", const="auto", metavar="ADDRESS", help="run on a Ray cluster")
    add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> bool:
    from runtime.scan.folder import FAILURES, REPORT
    from runtime.scan.job import Job
    from runtime.scan.run import scan

    job = Job(arguments.folder.absolute(), options_of(arguments), tuple(sorted(set(arguments.format))))
    workers, on_gpu = (
        _ray_workers(job, arguments) if arguments.ray else _local_workers(job, arguments.workers)
    )
    print(f"{len(workers)} workers on the {'GPU' if on_gpu else 'CPU'}", file=sys.stderr)
    at_once = PAGES_AT_ONCE_ON_GPU if on_gpu else 1
    done, failed = scan(job, arguments.out, workers, at_once, arguments.timeout, arguments.restart)
    print(f"{done} pages done: open {arguments.out / REPORT}", file=sys.stderr)
    if failed:
        print(f"{failed} failed: see {arguments.out / FAILURES}", file=sys.stderr)
    return failed > 0


def _local_workers(job: Job, count: int | None) -> tuple[Sequence[Worker], bool]:
    from runtime.scan.workers import LocalWorker

    device = job.options.device
    # Loading here builds any TensorRT engine once, not once for each worker.
    on_gpu = device != "cpu" and gpu_count() > 0 and job.options.recognizer().on_gpu
    devices = [f"cuda:{gpu}" for gpu in range(gpu_count())] if on_gpu and ":" not in device else [device]
    count = count or (
        max(len(devices), min(usable_cores(), WORKERS_PER_GPU * len(devices))) if on_gpu else usable_cores()
    )
    return [LocalWorker(job, devices[index % len(devices)]) for index in range(count)], on_gpu


def _ray_workers(job: Job, arguments: argparse.Namespace) -> tuple[Sequence[Worker], bool]:
    try:
        from runtime.scan.cluster import ray_workers
    except ImportError as error:
        raise DeviceError(f"{error} (the `ray` extra of drawnnet installs it)") from error
    return ray_workers(job, arguments.ray, arguments.workers)
