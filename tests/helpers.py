import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from runtime import Diagram, Edge, Node, Text
from training.synthesis.sample import EDGES, NODES

AWKWARD_LABELS = [
    "end", "a<b", '"x"', "[i]", "\\n", "=1+1", "</script>", "two\nlines", "a & b &amp; c", "# 50% *x* _y_ `z`",
    "{a|b}", "$$x$$", "ε é 图", "'); import os #", "back\\", "- item", "1. item", "-->", "%%{init}%%",
]  # fmt: skip
SAMPLE_GRAPH = sorted(n[0] for n in NODES), sorted((NODES[a][0], NODES[b][0]) for a, b, _, _ in EDGES)


def graph_of(diagram):
    kinds = {node.id: node.kind for node in diagram.nodes}
    return sorted(kinds.values()), sorted((kinds.get(e.source, ""), kinds[e.target]) for e in diagram.edges)


def make_diagram(notation, nodes, edges):
    """Nodes are (kind, text) or (kind, text, box); edges are (source, target, text) or with a kind too."""
    diagram = Diagram("made.png", 1, 2000, 2000, notation)
    for i, (kind, text, *box) in enumerate(nodes):
        x, y = 40 + 260 * (i % 4), 40 + 150 * (i // 4)
        diagram.nodes.append(Node(f"n{i + 1}", kind, box[0] if box else (x, y, x + 140, y + 60), 1.0, text))
        diagram.texts += [Text(f"t{i + 1}", diagram.nodes[-1].box, 1.0, text, f"n{i + 1}")] * bool(text)
    centres = [tuple(np.reshape(node.box, (2, 2)).mean(0).tolist()) for node in diagram.nodes]
    for i, (source, target, text, *kind) in enumerate(edges):
        points = [] if source in (None, target) else [centres[source], centres[target]]
        ends = None if source is None else f"n{source + 1}", f"n{target + 1}"
        diagram.edges.append(Edge(f"e{i + 1}", (*kind, "arrow")[0], *ends, (0, 0, 9, 9), points, 1.0, text))
    return diagram


def command(*arguments):
    return [sys.executable, "-m", "runtime", *map(str, arguments)]


def run_python(code, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def program(name):
    """A system program that a test needs. CI installs them all, so there a missing one is a failure."""
    path = shutil.which(name)
    assert path or not os.environ.get("CI"), f"{name} is not installed"
    return path or pytest.skip(f"needs {name}")


@contextmanager
def browser_page(*flags):
    from playwright.sync_api import sync_playwright

    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=[*quiet, *flags])
        page, errors = browser.new_page(viewport={"width": 1400, "height": 900}), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert not errors
