import ast
import contextlib
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime import InputError
from runtime.semantics.labels import Variables, parse_statements
from tests.helpers import AWKWARD_LABELS, make_diagram

# Labels, each with what it means, so that the interpreter shares nothing with the parser.
STEPS = {
    "a = a + 1": lambda v: {"a": v["a"] + 1},
    "b := (2b + a) mod 7": lambda v: {"b": (2 * v["b"] + v["a"]) % 7},
    "a++": lambda v: {"a": v["a"] + 1},
    "a = a % 5, b = a": lambda v: {"a": v["a"] % 5, "b": v["a"] % 5},
    "think it over": lambda v: {},
}
CONDITIONS = {
    "a%2==0": lambda v: v["a"] % 2 == 0,
    "a ≤ 6?": lambda v: v["a"] <= 6,
    "b = 3": lambda v: v["b"] == 3,
    "a < b or a > 9": lambda v: v["a"] < v["b"] or v["a"] > 9,
}
MOST_OUTPUTS = 25


class Enough(Exception):
    pass


def random_flowchart(rng):
    """Any jump may go anywhere. Each jump back passes an output, so every run ends or shows itself."""
    count = rng.randint(2, 11)
    nodes, edges = [("terminator", "start"), ("data", "read a, b")], [(0, 1, None), (1, 2, None)]
    nodes += [
        ("decision", rng.choice(list(CONDITIONS)))
        if rng.random() < 0.4
        else ("process", rng.choice(list(STEPS)))
        for _ in range(count)
    ]
    nodes += [("data", "print a, b"), ("terminator", "end")]
    edges.append((count + 2, count + 3, None))
    for node in range(2, count + 2):
        for label in rng.sample(["yes", "no"], 2) if nodes[node][0] == "decision" else [None]:
            target = node + 1 if rng.random() < 0.6 else rng.randint(2, count + 3)
            if target <= node:
                nodes.append(("document", "a, b"))
                edges.append((len(nodes) - 1, target, None))
                target = len(nodes) - 1
            edges.append((node, target, label))
    return nodes, edges


def interpret(nodes, edges, a, b):
    values, outputs, node = {"a": a, "b": b}, [], 2
    while nodes[node][0] != "terminator" and len(outputs) < MOST_OUTPUTS:
        kind, text = nodes[node]
        answer = ("yes" if CONDITIONS[text](values) else "no") if kind == "decision" else None
        values |= STEPS[text](values) if kind == "process" else {}
        outputs += [(values["a"], values["b"])] * (kind in ("data", "document"))
        node = next(target for source, target, label in edges if (source, label) == (node, answer))
    return outputs


def run(code, *inputs):
    outputs, answers = [], iter(inputs)

    def record(*values):
        outputs.append(values)
        if len(outputs) == MOST_OUTPUTS:
            raise Enough

    with contextlib.suppress(Enough):
        exec(code, {"__name__": "__main__", "print": record, "input": lambda _: str(next(answers))})
    return outputs


def test_generated_programs_agree_with_an_interpreter_of_the_graph():
    state_loops = 0
    for seed in range(1000):
        nodes, edges = random_flowchart(rng := random.Random(seed))
        code = make_diagram("flowchart", nodes, edges).export("python")
        state_loops += "step ==" in code
        for _ in range(4):
            a, b = rng.randint(0, 9), rng.randint(0, 9)
            assert run(code, a, b) == interpret(nodes, edges, a, b), code
    assert 0 < state_loops < 500


def test_the_sample_becomes_a_while_loop_that_runs(recognizer, photo):
    code = recognizer(photo).export("python")
    assert "    while n > 0:\n        sum = sum + n\n        n = n - 1\n    print(sum)\n" in code
    assert run(code, 10) == [(55,)]


def test_what_does_not_parse_becomes_a_placeholder_or_a_comment():
    nodes = [
        ("terminator", "go"),
        ("decision", "Tired?"),
        ("process", "drink coffee"),
        ("document", '"done"'),
    ]
    code = make_diagram("flowchart", nodes, [(0, 1, None), (1, 2, "sí"), (1, 3, None), (2, 1, None)]).export(
        "python"
    )
    assert "while is_tired_1():\n        # drink coffee\n" in code
    assert run(code, "y", "n") == [("done",)]


@pytest.mark.parametrize(
    ("label", "kind", "lines"),
    [
        ("", "process", []),
        ("T[i]=T[i-1]+T[i-2]", "process", ["T[i] = T[i - 1] + T[i - 2]"]),
        ("M=1\nF=1", "process", ["M = 1", "F = 1"]),
        ("d ← b^2 - 4a", "process", ["d = b ** 2 - 4 * a"]),
        ("n", "data", ["n = read('n')"]),
        ("Sqrt(n)", "document", ["print(math.sqrt(n))"]),
        ('"Hola\nmundo"', "document", ["print('Hola mundo')"]),
        ("print = 1", "process", ["print_ = 1"]),
        ("x = open('f')", "process", ["# x = open('f')"]),
        ("x = a.__class__", "process", ["# x = a.__class__"]),
    ],
)
def test_labels_parse(label, kind, lines):
    assert parse_statements(label, kind, Variables()) == lines


HOSTILE = [
    "__import__('os')",
    "exec(x)",
    "x.y",
    "lambda: 1",
    "\r",
    "\n",
    "\x0c",
    '"""',
    "=",
    "print ",
    "(",
    ")",
    "x",
    ";",
]


@given(
    st.lists(st.sampled_from(HOSTILE + AWKWARD_LABELS), max_size=5).map("".join),
    st.sampled_from(["process", "data", "document", "decision"]),
)
def test_no_label_becomes_code_of_its_own(label, kind):
    nodes = [("terminator", label), (kind, label), ("terminator", None), ("process", label)]
    code = make_diagram("flowchart", nodes, [(0, 1, label), (1, 2, "yes"), (1, 3, label)]).export("python")
    main = next(node for node in ast.parse(code).body if getattr(node, "name", "") == "main")
    for node in ast.walk(main):
        assert not isinstance(node, (ast.Import, ast.Attribute, ast.Lambda))
        assert not isinstance(node, ast.Call) or re.fullmatch(r"print|read|is_\w+", node.func.id)


ENDS_IN_AB = make_diagram(
    "automaton",
    [("state", "q0"), ("state", "q1"), ("state", "q2"), ("final_state", "q3")],
    [(None, 0, None), (0, 0, "a, b"), (0, 1, "a"), (1, 2, "b"), (2, 3, "ε"), (3, 2, "λ")],
)


@given(st.text("abc", max_size=8))
def test_an_automaton_accepts_its_language(word):
    assert ENDS_IN_AB.accepts(word) == ENDS_IN_AB.accepts(list(word)) == bool(re.fullmatch("[ab]*ab", word))


def test_an_incomplete_automaton_says_what_is_missing():
    with pytest.raises(InputError, match="e2 has no label"):
        make_diagram("automaton", [("state", None)], [(None, 0, None), (0, 0, None)]).accepts("a")
    with pytest.raises(InputError, match="no initial arrow"):
        make_diagram("automaton", [("state", None)], []).accepts("")


def test_problems_name_what_to_look_at():
    nodes = [("terminator", "start"), ("decision", "x"), ("terminator", "end"), ("process", "lost")]
    diagram = make_diagram("flowchart", nodes, [(0, 1, None), (1, 2, "yes"), (3, 2, None)])
    diagram.edges[0].score = 0.55
    assert [(p.code, p.id) for p in diagram.problems()] == [
        ("few_exits", "n2"),
        ("unreachable", "n4"),
        ("doubtful", "e1"),
    ]
    assert ENDS_IN_AB.problems() == []
