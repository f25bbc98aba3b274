"""Labels: random words and code in the stroke alphabet, or real phrases."""

from __future__ import annotations

import string
from functools import cache

import numpy as np
from numpy.random import Generator

from runtime.geometry import Array, bounding_box, box_centres
from training.synthesis.alphabet import GLYPHS
from training.synthesis.hand import Hand, Strokes, rounded

_LETTERS = list(string.ascii_lowercase + "aaeeeiioonnrrsstu")
_OPERATORS = ["=", "=", "==", "<", "<=", ">", ">=", "+", "-", "*", "/", "%"]


def random_word(rng: Generator, longest: int = 8) -> str:
    word = "".join(rng.choice(_LETTERS, rng.integers(2, longest + 1)))
    return (word, word, word.capitalize(), word.upper())[rng.integers(4)]


def random_phrase(rng: Generator) -> str:
    def term() -> str:
        letter = str(rng.choice(_LETTERS))
        options = (
            letter,
            letter,
            letter.upper(),
            str(rng.integers(120)),
            random_word(rng, 4),
            f"{letter}[i]",
        )
        return options[rng.integers(len(options))]

    def operator() -> str:
        return str(rng.choice(_OPERATORS))

    forms = (
        term,
        lambda: random_word(rng),
        lambda: f"{random_word(rng, 6)} {random_word(rng, 6)}",
        lambda: f'"{random_word(rng, 5)} {random_word(rng, 5)}"',
        lambda: f"{random_word(rng, 5)}({term()})",
        lambda: term() + operator() + term(),
        lambda: f"{term()} = {term()}{operator()}{term()}",
        lambda: ", ".join(f"{term()}={term()}" for _ in range(rng.integers(2, 4))),
    )
    return forms[rng.integers(len(forms))]()


@cache
def glyph(character: str) -> tuple[Array, ...]:
    """In units of the capital's height."""
    strokes = []
    for stroke in GLYPHS[character].split():
        points = np.array(list(stroke.lstrip("~")), float).reshape(-1, 2) / 7
        strokes.append(rounded(points) if stroke.startswith("~") else points)
    return tuple(strokes)


def write(text: str, height: float, hand: Hand) -> Strokes:
    """Lines of text with capitals `height` tall, centred on the origin."""
    rng, lines = hand.rng, []
    mess = 0.0 if hand.printed else 0.03 + 0.03 * hand.shake
    for row, line in enumerate(text.split("\n")):
        x, strokes = 0.0, list[Array]()
        for character, noise in zip(line, rng.normal(0, mess, (len(line), 5))):
            if character == " ":
                x += 0.35 + 1.7 * hand.spacing
                continue
            shape = np.array([[1 + noise[0], noise[1]], [noise[2] - hand.slant, 1 + noise[3]]])
            letter = [stroke @ shape + [x, 0.6 * noise[4]] for stroke in glyph(character)]
            # Some writers' stems and tails reach far, and their dots float.
            letter = [stroke + [0, hand.flourish] * (stroke - stroke.clip(0.3, 1.05)) for stroke in letter]
            if len(letter) > 1 and rng.random() < 0.15 * hand.flourish:  # a bar or a dot that misses its stem
                letter[-1] = letter[-1] + rng.normal([0, -0.1], 0.15)
            if hand.joins_letters and strokes and character.islower():
                strokes.append(np.array([strokes[-1][-1], letter[0][0]]))
            strokes += letter
            x += max(stroke[:, 0].max() for stroke in glyph(character)) + hand.spacing
        lines += [(stroke + [-x / 2, 1.5 * row]) * height * hand.letter_size for stroke in strokes]
    return centred(Strokes(tuple(lines)))


def centred(strokes: Strokes) -> Strokes:
    return strokes.placed(1, -box_centres(bounding_box(strokes.points)))
