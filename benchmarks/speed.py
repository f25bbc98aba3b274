"""File to graph beside the peer, YOLO11n-pose at 640 px in ONNX Runtime, in one run."""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.peers import peer_python, run_contender
from benchmarks.scenes import write_inputs

_SYSTEMS = {"graph": "DrawnNet", "labels": "DrawnNet with labels", "yolo": "Peer"}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="instead of the drawn inputs")
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    pythons = {"graph": sys.executable, "labels": sys.executable, "yolo": str(peer_python())}
    with tempfile.TemporaryDirectory() as folder:
        files = {file.name: file.absolute() for file in arguments.files} or write_inputs(Path(folder))
        print(
            "| Input | System | Median, ms | 99th percentile, ms | Peak memory, MB | Cold start, ms |\n"
            + "|---" * 6
            + "|"
        )
        for name, file in files.items():
            for system, title in _SYSTEMS.items():
                report = run_contender(pythons[system], system, arguments.device, file, arguments.runs)
                start = time.perf_counter()
                run_contender(pythons[system], system, arguments.device, file, 1)
                cold = 1000 * (time.perf_counter() - start)
                median, slowest = 1000 * np.percentile(report["seconds"], [50, 99])
                print(
                    f"| {name} | {title} | {median:.1f} | {slowest:.1f} | {report['megabytes']:.0f} | {cold:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
