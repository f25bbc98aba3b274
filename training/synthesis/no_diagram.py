"""Pages with no diagram on them: blank, scribbled notes, tables, forms, plots and textures."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from runtime.geometry import Array, box_corners
from runtime.ink import extract_ink
from training.data.camera import smooth_field
from training.data.drawing import Drawing
from training.synthesis.hand import Strokes, rounded
from training.synthesis.lettering import random_phrase, random_word
from training.synthesis.sketch import Sketch, render


def draw_no_diagram(sketch: Sketch) -> Drawing:
    rng = sketch.rng
    ink = np.zeros(rng.integers(250, 900, 2), np.uint8)
    choice = rng.random()
    if choice < 0.12:
        return Drawing(extract_ink(_scene(ink.shape, rng)), "", [], clean=False)
    if choice < 0.37:
        ink = _typeset(ink, rng)
    elif choice < 0.9:
        _write_notes(ink, sketch)
    if rng.random() < 0.3:
        render(
            ink,
            _table(ink.shape, sketch) if rng.random() < 0.7 else _plot(ink.shape, sketch),
            sketch.hand.pen,
        )
    return Drawing(ink, "", [])


def _write_notes(ink: Array, sketch: Sketch) -> None:
    """From a page of small notes to a few huge letters, whose loops look much like nodes."""
    rng, (page_height, page_width) = sketch.rng, ink.shape
    height = float(np.exp(rng.uniform(np.log(14), np.log(page_height / 2.5))))
    y = height * rng.uniform(0.8, 2)
    for _ in range(12):
        x = rng.uniform(0, 0.2) * page_width
        while x < 0.8 * page_width:
            phrase = sketch.lettering(random_phrase(rng), height, "phrase")
            width = float(np.ptp(phrase.points[:, 0]))
            phrase = phrase.placed(1, np.array([x + width / 2, y]))
            if rng.random() < 0.12:
                rule = np.array([[x, y + height], [x + width, y + height]])
                phrase += Strokes((sketch.hand.line(rule),))
            render(ink, phrase, sketch.hand.pen)
            x += width + height * rng.uniform(0.6, 2)
        y += height * rng.uniform(1.8, 3.5)
        if y > page_height - height / 2:
            return


def _typeset(ink: Array, rng: Generator) -> Array:
    page = Image.fromarray(ink)
    pen, size = ImageDraw.Draw(page), int(rng.integers(9, 26))
    font = ImageFont.load_default(size)
    y = rng.uniform(10, 60)
    for _ in range(24):
        words = " ".join(random_word(rng) for _ in range(rng.integers(1, 11)))
        corner = rng.choice([20, 20, 20, 60]), y
        pen.text(corner, words, 255, font)
        if rng.random() < 0.06:
            pen.rectangle((10, y - 4, page.width - 10, y + size * rng.choice([1.4, 4.4])), outline=255)
        y += size * rng.choice([1.5, 1.5, 1.5, 3])
    return np.array(page)


def _table(shape: tuple[int, ...], sketch: Sketch) -> Strokes:
    rng = sketch.rng
    xs, ys = (np.cumsum(rng.uniform(0.6, 1.4, rng.integers(3, most))) for most in (7, 10))
    xs, ys = xs / xs[-1] * 0.93 * shape[1], ys / ys[-1] * rng.uniform(0.5, 0.95) * shape[0]
    rules = [[[xs[0], y], [xs[-1], y]] for y in ys] + [[[x, ys[0]], [x, ys[-1]]] for x in xs]
    strokes = Strokes(tuple(sketch.hand.line(np.array(rule)) for rule in rules))
    for x in (xs[1:] + xs[:-1]) / 2:
        for y in (ys[1:] + ys[:-1]) / 2:
            word = sketch.lettering(random_word(rng, 5), min(20, np.diff(ys).min() / 2), "word")
            strokes += word.placed(1, np.array([x, y]))
    return strokes


def _plot(shape: tuple[int, ...], sketch: Sketch) -> Strokes:
    size, hand = np.array(shape[::-1]), sketch.hand
    corners = box_corners(np.array([0.1, 0.1, 0.9, 0.9])) * size
    curve = np.stack([np.linspace(0.1, 0.9, 7), sketch.rng.uniform(0.15, 0.85, 7)], 1) * size
    strokes = Strokes((hand.line(rounded(curve)),))
    for axis in (hand.line(corners[[3, 0]]), hand.line(corners[[3, 2]])):
        strokes += Strokes((axis,)) + hand.arrowhead(axis)
    return strokes


def _scene(shape: tuple[int, ...], rng: Generator) -> Array:
    """Overlapping patches of every size, which is roughly what any photo is."""
    picture = smooth_field(shape, 5, 0, 255, rng)
    for reach in np.sort(np.exp(rng.uniform(1.5, 5.5, rng.integers(10, 200))))[::-1]:
        centre, shade = rng.integers(0, shape[::-1]), (rng.uniform(0, 255),)
        if rng.random() < 0.5:
            axes = (reach * rng.uniform(0.2, 1, 2)).astype(int).tolist()
            cv2.ellipse(picture, centre.tolist(), axes, rng.uniform(0, 180), 0, 360, shade, -1)
        else:
            cv2.fillPoly(picture, [(centre + rng.normal(0, reach, (4, 2))).astype(np.int32)], shade)
    return cv2.addWeighted(cv2.blur(picture, (3, 3)), 0.8, smooth_field(shape, 60, 0, 255, rng), 0.2, 0)
