"""Random phrases in fonts, printed and like handwriting."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from runtime.errors import InputError
from training.reader.handwriting import Line
from training.reader.looks import photographed
from training.reader.phrases import Phrases


class TypesetPhrases:
    def __init__(self, folder: Path, alphabet: str, phrases: Phrases) -> None:
        self._phrases = phrases
        files = sorted(file for file in folder.rglob("*") if file.suffix in (".ttf", ".otf"))
        fonts = [ImageFont.truetype(file, 36, layout_engine=ImageFont.Layout.BASIC) for file in files]
        self._fonts = [(font, _characters_of(font, alphabet)) for font in fonts]
        if not fonts:
            raise InputError(f"{folder}: holds no fonts")

    def __call__(self, rng: Generator) -> Line:
        font, known = self._fonts[rng.integers(len(self._fonts))]
        text = " ".join("".join(c for c in self._phrases(rng) if c in known).split())
        page = Image.new("L", (int(font.getlength(text)) + 48, 88))
        ImageDraw.Draw(page).text((24, 58), text, 255, font, "ls")
        if not (box := page.getbbox()):
            return self(rng)
        return photographed(np.asarray(page), np.array(box) + [-2, -2, 2, 2], rng), text


def _characters_of(font: ImageFont.FreeTypeFont, alphabet: str) -> set[str]:
    def drawn(character: str) -> bytes:
        return bytes(font.getmask(character))

    missing = b"", drawn("\uffff")
    # Some fonts draw small letters as capitals, which would teach the wrong case.
    own = (
        c for c in alphabet if drawn(c) not in missing and not (c.islower() and drawn(c) == drawn(c.upper()))
    )
    return {" ", *own}
