"""From the reader's outputs to strings. A page repeats its words, so the legible ones help with the rest."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from runtime.decoding.maps import log_softmax
from runtime.geometry import Array

_WORD = re.compile(r"[^\W\d_]{3,}")
_NUMBER = re.compile(r"\b\d[\d.oO]*(?!\w)")
_LONE, _OPERAND = re.compile(r"\b\w\b"), re.compile(r"([=<>+*%] ?)([oOlI])(?![\w\[(])")
_LEGIBLE = 0.6  # the chance of a spelling
_FAMILIAR = 300.0  # the odds for a spelling that the page has elsewhere
_MOST_WORDS = 500  # that are compared with each other


class _Word(NamedTuple):
    line: int
    start: int  # in the line's characters
    steps: range  # in all lines, laid end to end
    text: str


def spell(lines: list[Array], alphabet: str) -> list[str]:
    """Each line is (steps, classes) logits. CTC: repeats collapse, and class 0 is the blank between them."""
    texts, words, first = list[str](), list[_Word](), 0
    for number, logits in enumerate(lines):
        best = logits.argmax(1)
        starts = np.flatnonzero((np.diff(best, prepend=0) != 0) & (best != 0))
        ends = np.flatnonzero((np.diff(best, append=0) != 0) & (best != 0)) + 1
        texts.append("".join(alphabet[index - 1] for index in best[starts].tolist()))
        lows, highs = [first, *(first + ends).tolist()], [*(first + starts).tolist(), first + len(best)]
        for match in _WORD.finditer(texts[-1]):
            steps = range(lows[match.start()], highs[match.end()])
            words.append(_Word(number, match.start(), steps, match[0]))
        first += len(best)
    if len(words) > 1:
        chances = _Chances(np.concatenate(lines), alphabet)
        for start in reversed(range(0, len(words), _MOST_WORDS)):
            for word, better in reversed(_respellings(words[start : start + _MOST_WORDS], chances)):
                before, rest = texts[word.line][: word.start], texts[word.line][word.start :]
                texts[word.line] = before + rest.replace(word.text, _cased_like(word.text, better), 1)
    return _with_digits([" ".join(text.split()) for text in texts])


def _with_digits(texts: list[str]) -> list[str]:
    """By hand, o looks like 0, and l and I like 1. A letter that is only ever an operand is no variable."""
    variables = {letter.lower() for text in texts for letter in _LONE.findall(_OPERAND.sub("", text))}

    def digit(operand: re.Match[str]) -> str:
        letter = operand[2].lower()
        return operand[0] if letter in variables else operand[1] + ("0" if letter == "o" else "1")

    numbers = (_NUMBER.sub(lambda number: number[0].lower().replace("o", "0"), text) for text in texts)
    return [_OPERAND.sub(digit, text) for text in numbers]


class _Chances:
    """Of spellings in lower case, whichever case was written."""

    def __init__(self, logits: Array, alphabet: str) -> None:
        self._classes = {character: index for index, character in enumerate(alphabet, 1)}
        blank = np.eye(1, logits.shape[1], dtype=logits.dtype)  # pads the shorter words
        self._steps = np.concatenate([np.exp(log_softmax(logits)), blank])
        for index, character in enumerate(alphabet, 1):
            if (lower := self._classes.setdefault(character.lower(), index)) != index:
                self._steps[:, lower] += self._steps[:, index]

    def of(self, spellings: list[str], steps: list[range]) -> Array:
        """CTC's forward sum, for all pairs at once."""
        last = 2 * np.array([len(spelling) for spelling in spellings])
        states = np.zeros((len(last), last.max() + 1), int)
        rows = np.full((len(last), max(map(len, steps))), -1)
        for own, row, spelling, span in zip(states, rows, spellings, steps):
            own[1 : 2 * len(spelling) : 2] = [self._classes.get(character, 0) for character in spelling]
            row[: len(span)] = span
        may_skip, sums = states[:, 2:] != states[:, :-2], np.eye(1, states.shape[1]).repeat(len(last), 0)
        for row in rows.T:
            reached = sums.copy()
            reached[:, 1:] += sums[:, :-1]
            reached[:, 2:] += sums[:, :-2] * may_skip
            sums = reached * self._steps[row[:, None], states]
        return np.take_along_axis(sums, last[:, None] - [0, 1], 1).sum(1)


def _respellings(words: list[_Word], chances: _Chances) -> list[tuple[_Word, str]]:
    """The doubtful words that a legible one fits nearly as well, in their order."""
    own = chances.of([word.text.lower() for word in words], [word.steps for word in words])
    legible = dict.fromkeys(word.text.lower() for word, chance in zip(words, own) if chance > _LEGIBLE)
    letters = {text: set(text) for text in legible}
    pairs = [
        (index, text)
        for index, word in enumerate(words)
        if word.text.lower() not in legible and (read := set(word.text.lower()))
        for text in legible
        if abs(len(text) - len(word.text)) <= 2 and len(read & letters[text]) >= 0.5 * len(letters[text])
    ]
    if not pairs:
        return []
    fits = chances.of([text for _, text in pairs], [words[index].steps for index, _ in pairs])
    best = {index: text for fit, (index, text) in sorted(zip(fits, pairs)) if fit * _FAMILIAR > own[index]}
    return [(words[index], best[index]) for index in sorted(best)]


def _cased_like(model: str, text: str) -> str:
    if 2 * sum(map(str.isupper, model)) > len(model):
        return text.upper()
    return text.capitalize() if model[0].isupper() else text
