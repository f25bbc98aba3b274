"""`drawnnet scan` beside a plain loop, how busy it keeps the cores, and its memory as the job grows."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.scenes import write_inputs, write_pdf
from runtime.machine import usable_cores

_LOOP = """
import pathlib, sys, runtime
recognizer = runtime.Recognizer()
for file in pathlib.Path(sys.argv[1]).iterdir():
    recognizer(file).to_json()
"""


def measure(*arguments: object) -> tuple[float, float, int]:
    """Runs Python: its seconds, the share of the cores that it used, and the peak MB of all its processes."""
    start, peak, busy = time.perf_counter(), 0, dict[int, float]()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stderr=subprocess.DEVNULL) as run:
        parent = psutil.Process(run.pid)
        while run.poll() is None:
            with suppress(psutil.Error):
                family = [parent, *parent.children()]
                peak = max(peak, sum(process.memory_info().rss for process in family))
                busy |= {process.pid: sum(process.cpu_times()[:2]) for process in family}
            time.sleep(0.1)
    seconds = time.perf_counter() - start
    return seconds, sum(busy.values()) / seconds / usable_cores(), peak >> 20


def watch(name: str, pages: int, *arguments: object) -> None:
    seconds, share, megabytes = measure(*arguments)
    print(f"{name}: {pages / seconds:.1f} pages a second, cores {share:.0%} busy, {megabytes} MB", flush=True)


def archive(file: Path, count: int) -> Path:
    """A folder with that many links to the file."""
    (folder := file.with_name(f"{file.stem}-{count}")).mkdir()
    for index in range(count):
        os.link(file, folder / f"{index}{file.suffix}")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.archive", description=__doc__)
    parser.add_argument(
        "--memory", action="store_true", help="1,000 and 10,000 pages, and a 500-page PDF, without labels"
    )
    with_memory = parser.parse_args().memory
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        inputs = write_inputs(root)

        def scan(name: str, pages: int, folder: Path) -> None:
            watch(
                name,
                pages,
                "-m",
                "runtime",
                "scan",
                folder,
                "--out",
                f"{folder}-out",
                *["--no-text"] * with_memory,
            )

        if with_memory:
            for count in (1000, 10000):
                scan(f"{count} pages", count, archive(inputs["scan.png"], count))
            scan("a PDF of 500 pages", 500, archive(write_pdf(inputs["scan.png"], 500), 1))
        for name in () if with_memory else ("scan.png", "12mp.jpg"):
            folder = archive(inputs[name], 300)
            watch(f"{name}, plain loop", 300, "-c", _LOOP, folder)
            scan(f"{name}, scan", 300, folder)


if __name__ == "__main__":
    main()
