"""The flowchart in the README, which tests and benchmarks use too. Run this module to draw it again."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from runtime.geometry import Array
from training.config import MaterialConfig
from training.data.camera import smooth_field
from training.data.drawing import Drawing
from training.synthesis.material import Material
from training.synthesis.sketch import Sketch

NODES = (  # kind, label, centre, size
    ("terminator", "Start", (300, 40), (150, 62)),
    ("data", "read n", (300, 160), (210, 62)),
    ("process", "sum = 0", (300, 280), (190, 62)),
    ("decision", "n > 0", (300, 425), (210, 120)),
    ("process", "sum = sum + n\nn = n - 1", (300, 610), (280, 104)),
    ("document", "print sum", (610, 432), (200, 96)),
    ("terminator", "End", (610, 600), (140, 62)),
)
EDGES = (  # source, target, label, route
    (0, 1, "", ((300, 73), (300, 127))),
    (1, 2, "", ((300, 193), (300, 247))),
    (2, 3, "", ((300, 313), (300, 363))),
    (3, 4, "yes", ((300, 487), (300, 556))),
    (3, 5, "no", ((407, 425), (508, 425))),
    (4, 3, "", ((158, 610), (80, 610), (80, 425), (193, 425))),
    (5, 6, "", ((590, 480), (600, 567))),
)


def sketch_sample(seed: int = 0) -> Sketch:
    sketch = Sketch("flowchart", Material(MaterialConfig()), np.random.default_rng(seed))
    style = {"printed": False, "shake": 1.0, "pen": 2.6, "slant": 0.1, "joins_letters": False}
    vars(sketch.hand).update(
        style,
        letter_size=np.ones(2),
        head_size=15,
        head_spread=0.6,
        flourish=0,
        spacing=0.24,
        head_style="open",
    )
    for kind, _, centre, size in NODES:
        sketch.add("node", kind, sketch.shape(kind, np.array(size, float)).placed(1, np.array(centre)))
    for node, (kind, label, centre, _) in enumerate(NODES):
        spot = np.array(centre) - [0, 16 * (kind == "document")]
        sketch.add("text", "text", sketch.lettering(label, 22).placed(1, spot), owner=node, text=label)
    for source, target, label, points in EDGES:
        route = np.array(points, float)
        edge = sketch.add_connector(route, source, target)
        if label:
            spot = route.mean(0) + ([38, -4] if label == "yes" else [-6, -20])
            sketch.add("text", "text", sketch.lettering(label, 22).placed(1, spot), owner=edge, text=label)
    return sketch


def draw_sample(seed: int = 0) -> Drawing:
    return sketch_sample(seed).finish()


def on_squared_paper(ink: Array, margin: int = 60) -> Array:
    """A BGR picture of the strokes in blue pen, unevenly lit."""
    strokes = cv2.GaussianBlur(np.pad(ink, margin), (0, 0), 0.6)[..., None] / 255
    paper = np.full((*strokes.shape[:2], 3), (238.0, 244, 246))
    paper[::30] = paper[:, ::30] = 222, 212, 204
    light = smooth_field(paper.shape, 3, 205, 255, np.random.default_rng(1))[..., None] / 255
    return ((paper * (1 - strokes) + strokes * [120, 45, 30]) * light).astype(np.uint8)


if __name__ == "__main__":
    cv2.imwrite(
        str(Path(__file__).parents[2] / "runtime" / "sample.jpg"), on_squared_paper(draw_sample().ink)
    )
