"""Times one system on one file, in whichever environment has it, and prints a line of JSON."""

from __future__ import annotations

import json
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import yolo
from runtime.timing import time_stages

_WARM_UP = 3
_PAPER_SIDE = 512

System = Callable[[str], Any]


def load(system: str, device: str) -> System:
    if system.startswith("yolo"):
        return yolo.load(system.removeprefix("yolo").lstrip("-"), device)
    if system in ("rapidocr", "reader"):
        read = _rapidocr() if system == "rapidocr" else _reader(device)
        return lambda file: [read(lines) for lines in pickle.loads(Path(file).read_bytes())]
    if system == "paper":
        return _paper(device)
    from runtime import MathRecognizer, Recognizer

    if system == "latex":
        math = MathRecognizer(device=device)
        return lambda file: math(file).latex
    recognizer = Recognizer(device=device, read_text=system == "labels")
    if system == "stream":
        return lambda file: sum(1 for _ in recognizer.stream([file] * (1 if file.endswith("pdf") else 20)))
    return lambda file: len(recognizer(file).nodes)


def _reader(device: str) -> Callable[[list[Any]], list[str]]:
    from runtime import Reader

    return Reader(device=device)


def _rapidocr() -> Callable[[list[Any]], list[str]]:
    from examples.rapidocr_reader import rapidocr_reader

    read = rapidocr_reader()
    read([np.zeros((32, 64, 3), np.uint8)])  # it loads its model on the first call
    return read


def _paper(device: str) -> System:
    """The paper's network alone, with random weights, in torch."""
    import torch

    from runtime.notation import built_in_notations
    from training.config import Config, NetworkConfig, SourceConfig, read_fields
    from training.network.drawnnet import DrawnNet
    from training.setup import make_card

    config = Config(sources=(SourceConfig(),), network=NetworkConfig(**read_fields("paper")["network"]))
    detector = DrawnNet(make_card(config, (built_in_notations()["flowchart"],))).detector.to(device).eval()

    @torch.inference_mode()
    def run(_: str) -> float:
        return float(
            detector(torch.zeros(1, 1, _PAPER_SIDE, _PAPER_SIDE, device=device))["arrows_heat"].sum()
        )

    return run


def main(system: str, device: str, file: str, runs: str) -> None:
    run, results = load(system, device), []
    for _ in range(min(_WARM_UP, int(runs) - 1)):
        run(file)
    seconds, stages = time_stages(lambda: results.append(run(file)), int(runs))
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    print(json.dumps({"seconds": seconds, "stages": stages, "megabytes": peak, "result": results[-1]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
