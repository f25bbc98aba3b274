"""Read labels in Chinese, Japanese and other scripts with RapidOCR.

pip install rapidocr; python examples/rapidocr_reader.py board.jpg
"""

import sys
from collections.abc import Callable
from typing import Any

from rapidocr import RapidOCR


def rapidocr_reader() -> Callable[[list[Any]], list[str]]:
    """A reader takes a page's lines, as upright BGR pictures, and returns a string for each."""
    recognise = RapidOCR(params={"Global.log_level": "error"}).recognize_txt
    return lambda lines: list(recognise(lines).txts) if lines else []


if __name__ == "__main__":
    from runtime import Recognizer

    print(Recognizer(reader=rapidocr_reader())(sys.argv[1]).export("mermaid"))
