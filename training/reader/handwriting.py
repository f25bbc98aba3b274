"""Lines of real handwriting: cut from hdBPMN's photos, or drawn from pen strokes."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.random import Generator

from runtime.geometry import Array, bounding_box, box_centres, box_sizes
from runtime.ink import to_grey
from runtime.inputs import open_page
from runtime.inputs.inkml import parse_inkml, read_traces
from training.config import SourceConfig
from training.data.drawing import Word
from training.data.hdbpmn import read_hdbpmn
from training.data.ink_groups import label_of, read_groups
from training.reader.looks import in_another_hand, photographed, reframed, struck_out
from training.reader.phrases import Phrases
from training.synthesis.alphabet import GLYPHS
from training.synthesis.hand import Hand, Strokes
from training.synthesis.lettering import glyph
from training.synthesis.pen_pages import read_pen_pages
from training.synthesis.sketch import render

Line = tuple[Array, str]  # a picture, and what it says
_LATEX = {r"\lt": "<", r"\gt": ">", r"\leq": "≤", r"\geq": "≥", r"\neq": "≠", r"\times": "×", r"\div": "÷"}
_LATEX |= {r"\lambda": "λ", r"\pi": "π", r"\Delta": "Δ", r"\{": "{", r"\}": "}"}
_ACCENTS = {"\u0301": [[[0, 1], [2, 0]]], "\u0300": [[[0, 0], [2, 1]]], "\u0302": [[[0, 1], [1, 0], [2, 1]]]}
_ACCENTS |= {"\u0308": [[[0, 1], [0, 1]], [[2, 1], [2, 1]]], "\u0303": [[[0, 1], [1, 0], [2, 1], [3, 0]]]}
# The top and bottom of characters that the stroke alphabet lacks, in its units.
_EXTENTS = {"≤": (0.2, 1), "≥": (0.2, 1), "≠": (0.2, 0.95), "×": (0.35, 0.85), "÷": (0.3, 0.9)}


class PhotographedWords:
    """hdBPMN's training words, alone or with their neighbours on the line."""

    def __init__(self, folder: Path) -> None:
        self._lines: list[tuple[Array, list[Word]]] = []
        self._labels: list[tuple[Array, Array]] = []
        for page in read_hdbpmn(folder, "train"):
            picture = to_grey(open_page(page.file).picture(1))
            for symbol in page.symbols:
                if symbol.words:
                    self._add_label(picture, symbol.box, symbol.words)
        self.words = [word.text for _, words in self._lines for word in words]
        # Rare words come up more often than their share, or the common ones would be all there is.
        names, counts = np.unique([words[0].text.lower() for _, words in self._lines], return_inverse=True)
        weights = np.bincount(counts, minlength=len(names))[counts] ** -0.35
        self._shares = np.cumsum(weights) / weights.sum()

    def _add_label(self, picture: Array, box: Array, words: tuple[Word, ...]) -> None:
        x0, y0, x1, y1 = np.maximum(box + np.tile(0.3 * box_sizes(box) + 8, 2) * [-1, -1, 1, 1], 0).astype(
            int
        )
        block, upright = picture[y0:y1, x0:x1], words[0].upright
        boxes = np.array([word.box for word in words]) - [x0, y0, x0, y0]
        if not upright:
            boxes = boxes[:, [3, 0, 1, 2]] * [-1, 1, -1, 1] + [len(block), 0, len(block), 0]
        block = np.rot90(block, 0 if upright else -1).copy()
        rows: list[list[Word]] = []
        for index in box_centres(boxes)[:, 1].argsort():
            beside = (
                rows and boxes[index, 1::2].mean() < rows[-1][0].box[3] - 0.15 * box_sizes(boxes[index])[1]
            )
            rows += [] if beside else [[]]
            rows[-1].append(Word(words[index].text, boxes[index], True))
        self._lines += [(block, sorted(row, key=lambda word: word.box[0])) for row in rows]
        lines = [bounding_box(np.concatenate([word.box.reshape(2, 2) for word in row])) for row in rows]
        self._labels.append((block, np.array(lines)))

    def label(self, rng: Generator) -> tuple[Array, Array]:
        """A whole label, upright, and the boxes of its lines."""
        return self._labels[rng.integers(len(self._labels))]

    def __call__(self, rng: Generator) -> Line:
        block, words = self._lines[np.searchsorted(self._shares, rng.random())]
        if rng.random() < 0.5:
            words = [words[rng.integers(len(words))]]
        box = bounding_box(np.concatenate([word.box.reshape(2, 2) for word in words]))
        if rng.random() < 0.05 and len((struck := words[rng.integers(len(words))]).text) > 2:
            block, words = struck_out(block, struck.box, rng), [word for word in words if word is not struck]
        return in_another_hand(reframed(block, box, rng), rng), " ".join(word.text for word in words)


class InkWords:
    """ImadocSen's cursive words, by its training writers."""

    def __init__(self, folder: Path) -> None:
        split = (folder / "task1.txt").read_text(encoding="latin-1")
        self._words = []
        for writer in re.findall(r"writer\d\w*", split.partition("## test set")[0]):
            for file in sorted((folder / "data" / "words" / writer).glob("*.inkml")):
                ink = parse_inkml(file.read_bytes())
                traces = read_traces(ink)
                for group in ink.iterfind(".//{*}traceGroup"):
                    lines = tuple(traces[trace] for trace in group.iterfind("{*}trace") if trace in traces)
                    if lines and (label := group.findtext("{*}annotationXML/{*}label")):
                        self._words.append((Strokes(lines), label))
        self.words = [label for _, label in self._words]

    def __call__(self, rng: Generator) -> Line:
        strokes, label = self._words[rng.integers(len(self._words))]
        return _drawn(strokes, rng), label


class PenLabels:
    """FC_A's labels of one line: real code, in real hands."""

    def __init__(self, file: Path, hold_out: int) -> None:
        self._labels = []
        for page in read_pen_pages(SourceConfig(path=str(file), hold_out=hold_out)):
            for index, strokes in page.strokes.items():
                symbol = page.labelled.symbols[index]
                width, height = box_sizes(symbol.box)
                text = (symbol.text or "").replace("delta", "Δ") if symbol.role == "text" else ""
                # The data marks no line breaks, but two lines are too tall for their number of characters.
                # Roots, powers and fractions are spelled out, and not written so.
                if text and width > 0.33 * height * len(text) and not re.search(r"sqrt|[/^]", text):
                    self._labels.append((strokes, text))
        # Long ones hold the operators.
        self._shares = np.cumsum([len(text) for _, text in self._labels])

    def __call__(self, rng: Generator) -> Line:
        strokes, text = self._labels[np.searchsorted(self._shares, rng.random() * self._shares[-1])]
        return _drawn(strokes, rng), text


class ComposedSymbols:
    """Random phrases, put together from CROHME's handwritten symbols and the stroke alphabet."""

    def __init__(self, folder: Path | None, phrases: Phrases) -> None:
        self._phrases = phrases
        self._symbols: dict[str, list[Strokes]] = defaultdict(list)
        for file in sorted(folder.rglob("*.inkml"))[::2] if folder else ():
            try:
                strokes, groups = read_groups(parse_inkml(file.read_bytes()))
            except ValueError:  # CROHME has an empty file and a malformed one
                continue
            for group, own in groups.items():
                if (
                    len(character := _LATEX.get(label_of(group), label_of(group))) == 1
                    and character not in ".,-"
                ):
                    self._symbols[character].append(Strokes(tuple(strokes[i] for i in own)))

    def __call__(self, rng: Generator) -> Line:
        hand, real_share = Hand(rng), rng.choice([0.3, 0.8, 1])
        spacing, small = rng.uniform(0.06, 0.35), rng.uniform(1, 1.45)
        raised = rng.uniform(0, 0.3) * (rng.random() < 0.3)  # some hands set their tails on the line
        letter_size = hand.letter_size * [np.exp(rng.uniform(-0.1, 0.4)), 1]
        x, strokes, text = 0.0, Strokes(), ""
        for character in self._phrases(rng):
            shape = self._character(character, rng.random() < real_share, rng)
            if character == " ":
                x += rng.uniform(0.4, 0.9)
            elif shape:
                is_index = character.isdigit() and text in tuple("qsSQzp") and rng.random() < 0.5
                zoom = 0.6 if is_index else small if character in "aceimnorsuvwxz" else 1
                size = zoom * np.exp(rng.normal(0, 0.04 + 0.04 * hand.shake, 2)) * letter_size
                baseline = rng.normal(0.25 * is_index - raised * (character in "gjpqy"), 0.03 * hand.shake)
                shape = shape.placed(size, np.array([x, baseline - size[1]]))
                strokes, x = strokes + shape, shape.points[:, 0].max() + spacing * rng.uniform(0.6, 1.4)
            text += character * (character == " " or shape is not None)
        return (_drawn(strokes, rng), " ".join(text.split())) if strokes.lines else self(rng)

    def _character(self, character: str, real: bool, rng: Generator) -> Strokes | None:
        """From x = 0, with capitals from y = 0 to 1."""
        base, accent = list(unicodedata.normalize("NFD", character) + " ")[:2]
        if accent not in _ACCENTS:
            base = character
        shape = Strokes(glyph(base)) if base in GLYPHS and accent in (*_ACCENTS, " ") else None
        if self._symbols.get(base) and (real or shape is None):
            sample = self._symbols[base][rng.integers(len(self._symbols[base]))]
            top, bottom = bounding_box(shape.points)[1::2] if shape else _EXTENTS.get(base, (0, 1))
            box = bounding_box(sample.points)
            width, height = np.maximum(box_sizes(box), 1e-9)
            scale = np.array([min((bottom - top) / height, 0.95 / width), (bottom - top) / height])
            shape = sample.placed(scale, [0, top] - box[:2] * scale)
        if shape and accent in _ACCENTS:
            shape = Strokes(shape.lines[:1]) if base == "i" else shape
            x0, y0, x1, _ = bounding_box(shape.points)
            shape += Strokes(
                tuple(np.array(m) * [0.13, 0.17] + [(x0 + x1) / 2 - 0.1, y0 - 0.3] for m in _ACCENTS[accent])
            )
        return shape


def _drawn(strokes: Strokes, rng: Generator) -> Array:
    box = bounding_box(strokes.points)
    scale = 40 / max(box_sizes(box)[1], box_sizes(box)[0] / 12, 1e-9)
    width, height = box_sizes(box) * scale
    ink = np.zeros((72, int(width) + 32), np.uint8)
    render(ink, strokes.placed(scale, [16, 36 - height / 2] - box[:2] * scale), rng.uniform(1, 4.2))
    return photographed(ink, np.array([14, 14, width + 18, 58]), rng)
