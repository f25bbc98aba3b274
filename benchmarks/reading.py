"""The reader beside RapidOCR on the same crops: hdBPMN's words, node labels end to end, and time."""

from __future__ import annotations

import argparse
import pickle
import sys
import tempfile
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers import peer_python, run_contender
from runtime import Recognizer
from runtime.geometry import Array, best_matches, holds, iou
from runtime.inputs import open_page
from training.data.drawing import LabelledPage, boxes_of
from training.data.hdbpmn import read_hdbpmn
from training.data.photos import read_photos


def plain(text: str | None) -> str:
    """Without case, accents and spaces."""
    letters = unicodedata.normalize("NFD", (text or "").lower())
    return "".join(c for c in letters if not c.isspace() and not unicodedata.combining(c))


def edit_distance(a: str, b: str) -> int:
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def error_rate(pairs: list[tuple[str, str]]) -> float:
    return (
        100 * sum(edit_distance(plain(a), plain(b)) for a, b in pairs) / sum(len(plain(a)) for a, _ in pairs)
    )


def read_with_both(pages: list[list[Array]]) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(pickle.dumps(pages))
        pythons = {"reader": sys.executable, "rapidocr": str(peer_python())}
        return {
            system: run_contender(python, system, "cpu", file.name, 1) for system, python in pythons.items()
        }


def words(folder: Path, every: int) -> None:
    seen = {plain(w.text) for page in read_hdbpmn(folder, "train") for s in page.symbols for w in s.words}
    crops, truths = [], []
    for page in read_hdbpmn(folder, "val"):
        picture = open_page(page.file).picture(1)[:, :, ::-1]
        found = [word for symbol in page.symbols for word in symbol.words]
        chosen = [word for i, word in enumerate(found) if i % every == 0 or plain(word.text) not in seen]
        boxes = (np.maximum(word.box, 0).round().astype(int) for word in chosen)
        cut = [picture[y0 : y1 + 1, x0 : x1 + 1] for x0, y0, x1, y1 in boxes]
        crops.append([np.rot90(crop, word.upright - 1).copy() for crop, word in zip(cut, chosen)])
        truths += [(word.text, found.index(word) % every == 0) for word in chosen]
    for system, report in read_with_both(crops).items():
        rows = list(zip(truths, (text for page in report["result"] for text in page)))
        sampled = [(truth, text) for (truth, in_sample), text in rows if in_sample]
        unseen = [(truth, text) for (truth, _), text in rows if plain(truth) not in seen]
        print(
            f"{system}: character errors {error_rate(sampled):.1f}% on {len(sampled)} words, "
            f"{error_rate(unseen):.1f}% on {len(unseen)} unseen ones"
        )


def labels(name: str, pages: list[LabelledPage]) -> None:
    """The pipeline runs once, with a reader that notes its lines; both readers then get those."""
    lines: list[list[Array]] = []

    def note(given: list[Array]) -> list[str]:
        lines.append(given)
        return [f"{len(lines) - 1},{index}" for index in range(len(given))]

    recognizer, found = Recognizer(device="cpu", reader=note), []
    for page in pages:
        nodes, truth = recognizer(page.file).nodes, [s for s in page.symbols if s.role == "node"]
        boxes, true = np.array([node.box for node in nodes]).reshape(-1, 4), boxes_of(truth)[:, None]
        matches = best_matches(iou(true, boxes) if len(truth[0].outline) > 1 else holds(boxes, true), 0.5)
        found += [
            (s.text or "", nodes[matches[i]].text or "" if i in matches else "") for i, s in enumerate(truth)
        ]
    for system, report in read_with_both(lines).items():
        strings = {f"{p},{i}": text for p, page in enumerate(report["result"]) for i, text in enumerate(page)}
        pairs = [(truth, " ".join(strings[key] for key in keys.split())) for truth, keys in found if truth]
        time = 1000 * report["seconds"][0] / len(pages)
        print(f"{system}: {100 - error_rate(pairs):.1f}% of characters right on {name}, {time:.1f} ms a page")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.reading", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds hdbpmn and photos")
    parser.add_argument(
        "--every", type=int, default=1, help="use every nth word and page of hdBPMN, and all unseen words"
    )
    arguments = parser.parse_args()
    words(arguments.data / "hdbpmn", arguments.every)
    labels("photos", read_photos(arguments.data / "photos"))
    labels("hdBPMN val", read_hdbpmn(arguments.data / "hdbpmn", "val")[:: arguments.every])


if __name__ == "__main__":
    main()
