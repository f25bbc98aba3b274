"""How many pages without a diagram come back empty, of kinds that the detector was not trained on."""

from __future__ import annotations

import argparse
import gzip
import itertools
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from runtime import Recognizer
from runtime.inputs import Page, open_page, read_pages


def _shuffled(files: list[Path], seed: int) -> Iterator[Path]:
    return (sorted(files)[index] for index in np.random.default_rng(seed).permutation(len(files)))


def manual_pages(seed: int) -> Iterator[Page]:
    """The first two pages of the system's manuals, set by groff."""
    for file in _shuffled(
        [f for f in Path("/usr/share/man").glob("man?/*.gz") if f.stat().st_size > 1500], seed
    ):
        pdf = subprocess.run(
            ["groff", "-t", "-mandoc", "-Tpdf"], input=gzip.decompress(file.read_bytes()), capture_output=True
        )
        yield from itertools.islice(read_pages(pdf.stdout, name=file.name), 2)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.empty_pages", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds imadoc and crohme")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    recognizer = Recognizer(read_text=False)

    def ink(folder: str) -> Iterator[Page]:
        return map(open_page, _shuffled(list((arguments.data / folder).rglob("*.inkml")), arguments.seed))

    kinds = (
        ("manuals", manual_pages(arguments.seed), 66),
        ("sentences", ink("imadoc"), 67),
        ("formulas", ink("crohme/test2014"), 67),
    )
    for name, pages, count in kinds:
        wrong = [
            page.source for page in itertools.islice(pages, count) if recognizer.recognize_page(page).nodes
        ]
        print(f"{name}: {count - len(wrong)} of {count} empty", *wrong)


if __name__ == "__main__":
    main()
