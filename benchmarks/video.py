"""What a frame of 1080p video costs when still, shaky and changing, and how steady its graph is."""

from __future__ import annotations

import itertools
import time
from collections import Counter
from collections.abc import Iterable

import numpy as np

from benchmarks.scenes import shaky_frames
from runtime import Recognizer
from runtime.geometry import Array
from training.synthesis.sample import draw_sample, on_squared_paper


def measure(name: str, recognizer: Recognizer, frames: Iterable[Array]) -> None:
    arrived, seconds, graphs = 0.0, [], Counter[object]()

    def timed() -> Iterable[Array]:
        nonlocal arrived
        for frame in frames:
            arrived = time.perf_counter()
            yield frame

    for diagram in recognizer.stream(timed()):
        seconds.append(time.perf_counter() - arrived)
        nodes = frozenset((node.id, node.kind, node.text) for node in diagram.nodes)
        graphs[nodes, frozenset((edge.source, edge.target) for edge in diagram.edges)] += 1
    print(
        f"{name}: {1000 * np.mean(seconds[1:]):.2f} ms a frame; {max(graphs.values())} of {len(seconds)} with one graph"
    )


def main() -> None:
    recognizer = Recognizer()
    pictures = [on_squared_paper(draw_sample(seed).ink) for seed in (5, 6)]
    measure("still", recognizer, shaky_frames(pictures[0], 100, shake=0))
    measure("shaky", recognizer, shaky_frames(pictures[0], 300))
    different = [next(shaky_frames(picture, 1)) for picture in pictures]
    measure("changing", recognizer, itertools.islice(itertools.cycle(different), 60))


if __name__ == "__main__":
    main()
