"""A flowchart as a Python program. Nothing is run here, and no label is pasted in as code."""

from __future__ import annotations

import re

from runtime.diagram import Diagram, Edge, Node
from runtime.semantics.flow import exits_of, start_nodes
from runtime.semantics.labels import Variables, branch_truth, comment, parse_condition, parse_statements
from runtime.semantics.structure import Block, indented, write_blocks

_HELPERS = {
    "math.": "import math",
    "read(": """def read(name):
    text = input(f"{name}? ")
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return text""",
    "ask(": """def ask(question):
    return input(f"{question} [y/n] ").strip().lower().startswith("y")""",
}


def write_python(diagram: Diagram) -> str:
    program = _Program(diagram)
    starts = start_nodes(diagram)
    if starts:
        program.add_reachable(starts[0])
    variables = program.variables
    given = [name for name in variables.used if name not in variables.assigned | variables.indexed]
    body = [f"{name} = {{}}" for name in sorted(variables.indexed - variables.assigned)]
    body += [f"{name} = read({name!r})" for name in given]
    body += write_blocks(program.blocks, starts[0]) if starts else []
    body += [
        comment(f"Not reached: {n.id} {n.text or ''}") for n in diagram.nodes if n.id not in program.blocks
    ]
    code = [*program.placeholders, "\n".join(["def main():", *indented(body)])]
    helpers = [text for call, text in _HELPERS.items() if any(call in part for part in code)]
    parts = ['"""Generated from a flowchart."""', *helpers, *code, 'if __name__ == "__main__":\n    main()']
    return "\n\n\n".join(parts) + "\n"


class _Program:
    def __init__(self, diagram: Diagram) -> None:
        self._nodes = {node.id: node for node in diagram.nodes}
        self._exits = exits_of(diagram)
        self.variables = Variables()
        self.blocks: dict[str, Block] = {}
        self.placeholders: list[str] = []

    def add_reachable(self, start: str) -> None:
        """In the order of the flow, so that a label knows which names have values by then."""
        waiting = [start]
        for name in waiting:
            if name not in self.blocks:
                self._add(self._nodes[name], self._exits[name])
                waiting += [edge.target for edge in self._exits[name]]

    def _add(self, node: Node, exits: list[Edge]) -> None:
        text = node.text or ""
        decides = node.kind == "decision" and len(exits) > 1
        lines = [] if decides else parse_statements(text, node.kind, self.variables)
        if not text and not decides and node.kind not in ("terminator", "connection"):
            lines = [comment(f"{node.id}: a {node.kind} without a label")]
        truths = [branch_truth(edge.text) for edge in exits]
        if decides and len(exits) == 2 and truths[0] != truths[1]:
            yes, no = exits if truths[0] or truths[1] is False else exits[::-1]
            condition = parse_condition(text, self.variables) or self._placeholder(text or node.id)
            self.blocks[node.id] = Block(lines, condition, yes.target, no.target)
            return
        # Nothing says which exit is taken when, so the program asks about each in turn.
        name = node.id
        for edge in exits[:-1]:
            way = edge.text or f"go to {self._nodes[edge.target].text or edge.target}"
            question = self._placeholder(f"{text or node.id}: {way}")
            self.blocks[name] = Block(lines, question, edge.target, f"{name}\0")
            name, lines = f"{name}\0", []
        self.blocks[name] = Block(lines, then=exits[-1].target if exits else None)

    def _placeholder(self, question: str) -> str:
        words = re.findall("[a-z0-9]+", question.lower())[:5]
        name = "_".join(["is", *words, str(len(self.placeholders) + 1)])
        self.placeholders.append(f"def {name}():\n    return ask({' '.join(question.split())!r})")
        return f"{name}()"
