"""Random text to write: made-up words that can be pronounced, code, and the labels of automata."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from numpy.random import Generator

_CONSONANTS, _VOWELS = "bccddfghjkllmmnnnppqrrrssstttvwxyz", "aaeeiioou"
_ACCENTED = {
    "a": "áàâäãå",
    "e": "éèêë",
    "i": "íìîï",
    "o": "óòôöõø",
    "u": "úùûü",
    "n": "ñ",
    "c": "ç",
    "s": "ß",
}
_OPERATORS = ["=", "=", "==", "==", "<", "<=", "<=", ">", ">=", "+", "+", "-", "*", "*", "/", "%", "%", "!="]
_FUNCTIONS = [
    "abs",
    "cos",
    "input",
    "int",
    "len",
    "log",
    "max",
    "min",
    "mod",
    "pow",
    "print",
    "read",
    "sin",
    "sqrt",
    "sum",
]
_RARE_OPERATORS = ["≤", "≥", "≠", "←", "×", "÷", "^", ":=", "+=", "&", "|", "\\", "_", "->", "#", "@", "$"]


class Phrases:
    """Words follow the letter triples of `examples`, so that spelling helps and no word is learnt."""

    def __init__(self, examples: Iterable[str]) -> None:
        self._next = defaultdict(list)
        for word in sorted({word.lower() for word in examples if word.isalpha()}):
            padded = f"  {word} "
            for i in range(len(word) + 1):
                self._next[padded[i : i + 2]].append(padded[i + 2])

    def __call__(self, rng: Generator) -> str:
        def pick(options: Sequence[str]) -> str:
            return options[int(rng.integers(len(options)))]

        def term() -> str:
            letter, number = pick("abcdfijkmnnnpqrstxxyz"), str(rng.integers(10 ** rng.integers(1, 4)))
            rare = (f"{letter.upper()}[{pick('ijk1n')}]", f"{number}.{rng.integers(10)}", letter.upper())
            return pick((letter, letter, number, number, self.word(rng, 5), self.word(rng, 5), pick(rare)))

        def variable() -> str:
            return pick((pick("abcijkmnxy"), self.word(rng, 4), self.word(rng, 4) + pick("tttlnrs")))

        def operator(options: Sequence[str] = _OPERATORS) -> str:
            sign = pick(_RARE_OPERATORS if rng.random() < 0.08 else options)
            return f" {sign} " if spaced else sign

        def words() -> str:
            return " ".join(self.word(rng) for _ in range(rng.choice([1, 1, 2])))

        spaced = rng.random() < 0.4
        forms = (
            words,
            words,
            words,
            lambda: pick(
                ('"{}"', '"{}"', "[{}]", "({})", "{}?", "{}?", "¿{}?", "{}:", "{}!", "{}.", "'{}'", "{{{}}};")
            ).format(words()),
            term,
            lambda: term() + operator() + term(),
            lambda: term() + operator() + term() + pick(("", "", "?", ";", "++")),
            lambda: term() + operator("=") + term() + operator("++-*/%") + term(),
            lambda: (name := variable()) + operator(["="]) + name + operator("+++-*/") + term(),
            lambda: variable() + operator(["<=", "<=", ">=", "==", "<", ">", "!="]) + term(),
            lambda: f"{pick((self.word(rng, 6), pick(_FUNCTIONS), pick(_FUNCTIONS).capitalize()))}({term()})",
            lambda: pick((",", ", ")).join(term() + operator("=") + term() for _ in range(2)),
            lambda: pick("qqqqsSQzp") + pick("0123456789"),
            lambda: ",".join(pick("aabbc001εxyλ") for _ in range(rng.integers(1, 4))),
        )
        return forms[rng.integers(len(forms))]()

    def word(self, rng: Generator, longest: int = 9) -> str:
        word = "  "
        if self._next and rng.random() < 0.6:
            while len(word) < longest + 2 and (options := self._next.get(word[-2:])):
                word += options[rng.integers(len(options))]
        else:
            vowel = rng.random() < 0.3
            for _ in range(rng.integers(2, longest + 1)):
                letters = _VOWELS if vowel else _CONSONANTS
                word += letters[rng.integers(len(letters))]
                vowel ^= rng.random() < 0.8
        word = word.strip()
        at = rng.integers(len(word))
        if word[at] in _ACCENTED and rng.random() < 0.15:
            word = word[:at] + str(rng.choice(list(_ACCENTED[word[at]]))) + word[at + 1 :]
        return (word, word, word, word.capitalize(), word.capitalize(), word.upper())[rng.integers(6)]
