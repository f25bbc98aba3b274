"""Teach DrawnNet your own symbols: here, pumps and tanks joined by pipes, drawn by this script.

python examples/train_own_symbols.py runs/pumps

With real data, skip the drawing and point `path` at your COCO file.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

from runtime import Diagram, Edge, Node
from runtime.writers.coco import write_coco
from training import evaluate, train


def draw(file: Path, rng: np.random.Generator) -> Diagram:
    picture, diagram = np.full((300, 640), 255, np.uint8), Diagram(file.name, 1, 640, 300, "plant")
    centres = np.column_stack([[90, 320, 550], rng.integers(70, 230, 3)]).tolist()
    for index, (x, y) in enumerate(centres):
        kind, reach = str(rng.choice(["pump", "tank"])), int(rng.integers(35, 50))
        corners = [[-1, -1], [1, 0], [-1, 1]] if kind == "pump" else [[-1, -1], [1, -1], [0.6, 1], [-0.6, 1]]
        cv2.polylines(picture, [(np.array(corners) * reach + [x, y]).astype(np.int32)], True, (0,), 2)
        diagram.nodes.append(
            Node(f"n{index}", kind, (x - reach - 2, y - reach - 2, x + reach + 2, y + reach + 2))
        )
    for index, ((x0, y0), (x1, y1)) in enumerate(zip(centres, centres[1:])):
        pipe, tail, head = np.zeros_like(picture), (x0 + 54, y0), (x1 - 54, y1)
        x, y, width, height = cv2.boundingRect(cv2.arrowedLine(pipe, tail, head, (255,), 2, tipLength=0.15))
        picture[pipe > 0] = 0
        diagram.edges.append(
            Edge(
                f"e{index}", "pipe", f"n{index}", f"n{index + 1}", (x, y, x + width, y + height), [tail, head]
            )
        )
    cv2.imwrite(str(file), picture)
    return diagram


folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
folder.mkdir(parents=True, exist_ok=True)
data, config = folder / "plant.json", folder / "config.yaml"
data.write_text(write_coco(*(draw(folder / f"{number}.png", rng) for number in range(50))))
source = {"path": str(data), "notation": "plant", "hold_out": 10, "flip": [0, 0]}
config.write_text(
    json.dumps({"init": "shipped", "sources": [source], "steps": 200, "warmup_steps": 20, "out": str(folder)})
)
train.main([str(config)])
evaluate.main(
    [str(folder / "model.pth"), str(data), "--held-out", "10", "--report", str(folder / "failures.html")]
)
