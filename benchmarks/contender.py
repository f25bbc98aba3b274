"""Times one system on one file, in whichever environment has it, and prints a line of JSON."""

from __future__ import annotations

import json
import pickle
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

_WARM_UP = 3


def load(system: str, device: str) -> Callable[[str], Any]:
    if system == "yolo":
        from ultralytics import YOLO

        if not Path("yolo11n-pose.onnx").exists():  # random weights: only its speed is compared
            YOLO("yolo11n-pose.yaml").export(format="onnx", imgsz=640)
        peer = YOLO("yolo11n-pose.onnx", task="pose")
        return lambda file: peer(file, device=device, verbose=False) and None
    if system in ("rapidocr", "reader"):
        read = _rapidocr() if system == "rapidocr" else _reader(device)
        return lambda file: [read(lines) for lines in pickle.loads(Path(file).read_bytes())]
    from runtime import Recognizer

    recognizer = Recognizer(device=device, read_text=system == "labels")
    return lambda file: len(recognizer(file).nodes)


def _reader(device: str) -> Callable[[list[Any]], list[str]]:
    from runtime import Reader

    return Reader(device=device)


def _rapidocr() -> Callable[[list[Any]], list[str]]:
    from examples.rapidocr_reader import rapidocr_reader

    read = rapidocr_reader()
    read([np.zeros((32, 64, 3), np.uint8)])  # it loads its model on the first call
    return read


def main(system: str, device: str, file: str, runs: str) -> None:
    run, seconds = load(system, device), []
    warm_up = _WARM_UP if int(runs) > 1 else 0
    for _ in range(warm_up + int(runs)):
        start = time.perf_counter()
        result = run(file)
        seconds.append(time.perf_counter() - start)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    print(json.dumps({"seconds": seconds[warm_up:], "megabytes": peak, "result": result}))


if __name__ == "__main__":
    main(*sys.argv[1:])
