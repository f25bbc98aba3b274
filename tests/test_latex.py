"""Trees, the moves that build them, and their LaTeX."""

import json
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime import MathRecognizer
from runtime.formulas.grammar import STRUCTURE, Move, Place, to_moves, to_tree
from runtime.formulas.mathml import to_mathml
from runtime.formulas.tree import ACCENTS, to_latex
from tests.helpers import program
from training.formulas.latex import parse_latex

LABELS = [*MathRecognizer(device="cpu").card.labels, *ACCENTS, *[r"\frac", r"\sqrt", "]", "["] * 8]


def any_allowed_tree(seed):
    """What a decoder with random weights might make."""
    rng, place, moves = np.random.default_rng(seed), Place(), []
    while place:
        move = Move(str(rng.choice(LABELS)), len(moves) + 1)
        if rng.random() < 0.5:
            move = Move(str(rng.choice(np.array(STRUCTURE)[~place.barred])))
        moves.append(move if len(moves) < 30 else Move("}"))
        place = place.after(moves[-1])
    return to_tree(moves, bool(seed % 2))


@given(st.integers(0, 10**6), st.booleans())
def test_a_tree_survives_its_moves_and_its_latex(seed, backwards):
    tree = any_allowed_tree(seed)
    assert to_latex(to_tree(list(to_moves(tree, backwards)), backwards)) == to_latex(tree)
    assert to_latex(parse_latex(to_latex(tree))) == to_latex(tree)
    assert ElementTree.fromstring(to_mathml(tree)).tag.endswith("math")


def test_katex_accepts_whatever_the_grammar_allows(node_modules):
    formulas = [to_latex(any_allowed_tree(seed)) for seed in range(1500)]
    check = """const katex = require("katex");
    for (const latex of JSON.parse(require("fs").readFileSync(0)))
        try { katex.renderToString(latex, { strict: "ignore" }); } catch (error) { console.log(latex, error.message); }"""
    done = subprocess.run(
        [program("node"), "-e", check],
        input=json.dumps(formulas),
        cwd=node_modules,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout == ""
    assert all(any(part in latex for latex in formulas) for part in (r"\sqrt[", r"\frac", "&", "_{"))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (r"$x^2_i \lt \left( y \right)$", "x_{i}^{2}<(y)"),
        (r"{ \mbox { G } + { b } }", "G+b"),
        (r"f'\to\frac12", r"f^{\prime}\rightarrow\frac{1}{2}"),
        (r"\sum\limits_{i}\!a", r"\sum_i a"),
    ],
)
def test_spellings_that_typeset_alike_are_equal(one, other):
    assert parse_latex(one) == parse_latex(other)


@pytest.mark.parametrize("latex", ["x^", "{a", "a}", r"\frac{1}", "^2", r"\sqrt[3", "{" * 5000])
def test_malformed_latex_is_refused(latex):
    with pytest.raises(ValueError, match="malformed"):
        parse_latex(latex)
