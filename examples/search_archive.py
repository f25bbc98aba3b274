"""Find the pages of a scanned archive that have a word in a label.

drawnnet scan archive/ --out results/; python examples/search_archive.py results/ invoice
"""

import sys
from pathlib import Path

from runtime import Diagram

folder, word = sys.argv[1:]
with Path(folder, "results.jsonl").open(encoding="utf-8") as results:
    for diagram in map(Diagram.from_json, results):
        for text in diagram.texts:
            if word.casefold() in (text.text or "").casefold():
                print(f"{diagram.source}, page {diagram.page}: {text.text!r}")
