"""Every interface on small and large inputs, beside the peers, in one run. Prints a Markdown table."""

from __future__ import annotations

import argparse
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.archive import archive, measure
from benchmarks.peers import peer_python, run_contender
from benchmarks.scenes import write_formula, write_inputs, write_pdf
from benchmarks.serving import running_server
from runtime import Recognizer
from runtime.timing import describe_stages, time_stages

_COLUMNS = ("Input", "Interface", "Median, ms", "99th percentile", "Peak MB", "Stages, ms")
_PEERS = {"yolo": "peer", "yolo-tuned": "peer, tuned"}
_PDF_PAGES, _SCANNED_PAGES, _COLD_STARTS = 60, 100, 3


@dataclass(frozen=True)
class _Table:
    device: str
    runs: int

    def row(
        self, name: str, interface: str, seconds: Any, megabytes: float | None = None, stages: str = ""
    ) -> None:
        median, slowest = 1000 * np.percentile(seconds, [50, 99])
        cells = (
            f"{median:.1f}",
            f"{slowest:.1f}" * (len(seconds) > 9),
            f"{megabytes:.0f}" if megabytes else "",
        )
        print("|", " | ".join([name, interface, *cells, stages]), "|", flush=True)

    def contend(self, file: Path, system: str, interface: str, runs: int = 0, pages: int = 1) -> None:
        python = peer_python() if system in (*_PEERS, "rapidocr") else sys.executable
        report = run_contender(python, system, self.device, file, runs or self.runs)
        stages = describe_stages(report["stages"]) * (pages == 1)
        self.row(file.name, interface, np.array(report["seconds"]) / pages, report["megabytes"], stages)

    def repeat(self, file: Path, interface: str, work: Callable[[], object], runs: int) -> None:
        work()
        self.row(file.name, interface, time_stages(work, runs)[0])

    def library(self, file: Path) -> None:
        for system, interface in {"graph": "library", **_PEERS, "labels": "library, with labels"}.items():
            self.contend(file, system, interface)

    def readers(self, file: Path, folder: Path) -> None:
        lines: list[Any] = []

        def note(given: list[Any]) -> list[str]:
            lines.append(given)
            return [""] * len(given)

        Recognizer(device="cpu", reader=note)(file)
        (crops := folder / f"lines of {file.name}").write_bytes(pickle.dumps(lines))
        self.contend(crops, "reader", "reader")
        self.contend(crops, "rapidocr", "RapidOCR", max(self.runs // 5, 2))

    def cold_starts(self, scan: Path, formula: Path) -> None:
        def cli(*arguments: object) -> Callable[[], object]:
            command = [sys.executable, "-m", "runtime", *map(str, arguments), "--device", self.device]
            return partial(subprocess.run, command, check=True, capture_output=True)

        self.repeat(scan, "CLI, cold, with labels", cli("recognize", scan), _COLD_STARTS)
        self.repeat(
            scan,
            "peer, cold",
            partial(run_contender, peer_python(), "yolo", self.device, scan, 1),
            _COLD_STARTS,
        )
        self.repeat(formula, "CLI, cold", cli("latex", formula), _COLD_STARTS)

    def scan(self, file: Path, copies: int, pages: int) -> None:
        folder = archive(file, copies)
        seconds, _, megabytes = measure(
            "-m", "runtime", "scan", folder, "--out", f"{folder}-out", "--device", self.device
        )
        self.row(file.name, "scan, with labels, a page", [seconds / pages], megabytes)

    def http(self, files: list[Path], formula: Path) -> None:
        with (
            running_server("--device", self.device) as (url, _),
            httpx.Client(base_url=url, trust_env=False, timeout=600) as client,
        ):
            for file in (*files, formula):
                route, interface = (
                    ("latex", "HTTP") if file == formula else ("recognize", "HTTP, with labels")
                )
                self.repeat(
                    file,
                    interface,
                    partial(client.post, f"/v1/{route}", content=file.read_bytes()),
                    self.runs,
                )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="time only the library and the peers, on these")
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    table = _Table(arguments.device, arguments.runs)
    print("|", " | ".join(_COLUMNS), "|\n" + "|---" * len(_COLUMNS) + "|")
    for file in arguments.files:
        table.library(file.absolute())
    if arguments.files:
        return
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        inputs, formula = write_inputs(folder), write_formula(folder)
        scan, photo, pdf = inputs["scan.png"], inputs["12mp.jpg"], write_pdf(inputs["scan.png"], _PDF_PAGES)
        for file in inputs.values():
            table.library(file)
        table.contend(scan, "paper", "the paper's network alone", 2)
        table.contend(formula, "latex", "library")
        table.readers(inputs["bpmn.jpg"], folder)
        table.cold_starts(scan, formula)
        table.contend(photo, "stream", "stream, a page", 3, 20)
        table.contend(pdf, "stream", "stream, a page", 1, _PDF_PAGES)
        table.scan(photo, _SCANNED_PAGES, _SCANNED_PAGES)
        table.scan(pdf, 1, _PDF_PAGES)
        table.http(list(inputs.values()), formula)


if __name__ == "__main__":
    main()
