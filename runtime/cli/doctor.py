"""Say which backends work on this machine, time them, and check each against the CPU's result."""

from __future__ import annotations

import argparse
import platform
import statistics
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from runtime.backends import load_backend
from runtime.backends.model import SHIPPED_MODEL, SHIPPED_READER
from runtime.diagram import Diagram
from runtime.errors import DeviceError
from runtime.geometry import best_matches, iou
from runtime.inputs import open_page
from runtime.machine import gpu_count, usable_cores
from runtime.reading.reader import Reader
from runtime.recognizer import Recognizer
from runtime.timing import describe_stages, time_stages

SAMPLE = Path(__file__).parent.parent / "sample.jpg"
_CHECKS = (("onnxruntime", None), ("onnxruntime", 0), ("tensorrt", 0), ("torch", None), ("torch", 0))
_RUNS = 7


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--image", type=Path, default=SAMPLE, help="instead of the built-in sample")
    parser.add_argument("--engine", type=Path, help="also check this engine, such as one with plugins")


def run(arguments: argparse.Namespace) -> bool:
    print(
        f"Python {platform.python_version()} on {platform.machine()}, {usable_cores()} cores, {gpu_count()} GPUs"
    )
    print(f"numpy {np.__version__}, OpenCV {cv2.__version__}, ONNX Runtime {onnxruntime.__version__}")
    reference, failed = Recognizer(device="cpu")(arguments.image), False
    checks = [(name, gpu, *_shipped_files(name)) for name, gpu in _CHECKS]
    checks += [("tensorrt", 0, arguments.engine, SHIPPED_READER)] * bool(arguments.engine)
    for name, gpu, model, reader in checks:
        title = f"{name} on {'cpu' if gpu is None else 'cuda'}, {model.name}"
        try:
            recognizer = Recognizer(
                load_backend(name, model, gpu), reader=Reader(load_backend(name, reader, gpu))
            )
            agrees = same_graph(recognizer(arguments.image), reference)
            verdict = f"{'ok' if agrees else 'DIFFERS from the CPU'}, {_timings(recognizer, arguments.image)}"
        except DeviceError as error:
            agrees, verdict = True, f"not available: {str(error).removeprefix(f'{name}: ')}"
        except Exception as error:  # a diagnosis goes on to the other backends
            agrees, verdict = False, f"FAILED: {error}"
        failed |= not agrees
        print(f"{title:36} {verdict}", flush=True)
    return failed


def _shipped_files(backend: str) -> tuple[Path, Path]:
    if backend != "torch":
        return SHIPPED_MODEL, SHIPPED_READER
    training = find_spec("training")
    weights = Path(training.origin if training and training.origin else "").parent / "weights"
    return weights / "drawnnet.pth", weights / "reader.pth"


def _timings(recognizer: Recognizer, image: Path) -> str:
    """For the file, and for a 1080p frame of it in memory, without labels."""
    picture = open_page(image).picture(1)
    zoom = min(1920 / picture.shape[1], 1080 / len(picture))
    frame = cv2.warpAffine(picture, np.eye(2, 3) * zoom, (1920, 1080), borderValue=cv2.mean(picture))
    lines = []
    for name, source in (("with labels", image), ("a 1080p frame", frame)):
        recognizer(source)
        seconds, stages = time_stages(partial(recognizer, source), _RUNS)
        lines.append(f"{name}: {1000 * statistics.median(seconds):.1f} ms ({describe_stages(stages)})")
        recognizer.reader = None
    return f"\n{'':41}".join(lines)


def same_graph(first: Diagram, second: Diagram) -> bool:
    """The same kinds of node in the same places, joined in the same way."""
    a, b = (np.array([node.box for node in d.nodes]).reshape(-1, 4) for d in (first, second))
    matches = [(first.nodes[i], second.nodes[j]) for i, j in best_matches(iou(a[:, None], b), 0.8).items()]
    if not len(a) == len(b) == sum(one.kind == other.kind for one, other in matches):
        return False
    names = {one.id: other.id for one, other in matches}
    edges = sorted((names.get(e.source or "", ""), names[e.target], e.kind) for e in first.edges)
    return edges == sorted((e.source or "", e.target, e.kind) for e in second.edges)
