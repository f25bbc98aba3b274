"""Every format keeps the graph and its labels, as judged by its real consumer where one installs."""

import csv
import io
import json
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime import Diagram, InputError, writers
from runtime.notation import built_in_notations
from runtime.writers.layout import tidy
from tests.helpers import AWKWARD_LABELS, browser_page, make_diagram, program

KINDS = [kind.name for kind in built_in_notations()["flowchart"].nodes]
AWKWARD = make_diagram(
    "flowchart",
    [(KINDS[i % len(KINDS)], label) for i, label in enumerate(AWKWARD_LABELS)],
    [(i, (i + 1) % len(AWKWARD_LABELS), label) for i, label in enumerate(AWKWARD_LABELS)],
)
LINES = sorted(line for label in AWKWARD_LABELS for line in label.split("\n") * 2)
AUTOMATON = make_diagram(
    "automaton", [("state", "q0"), ("final_state", "a<b")], [(None, 0, None), (0, 0, "a,b"), (0, 1, "ε")]
)
PROCESS = make_diagram(
    "bpmn",
    [
        ("pool", "shop </script>", (0, 0, 900, 400)),
        ("lane", "sales", (30, 0, 900, 200)),
        ("lane", "stock", (30, 200, 900, 400)),
        ("start_event", "order", (80, 80, 120, 120)),
        ("task", 'check "x"', (200, 60, 320, 140)),
        ("exclusive_gateway", None, (400, 75, 450, 125)),
        ("end_event", None, (600, 280, 640, 320)),
        ("data_object", "list", (240, 260, 275, 310)),
        ("annotation", "a & b", (400, 260, 500, 310)),
        ("pool", "customer", (0, 450, 900, 520)),
    ],
    [(3, 4, None, "sequence_flow"), (4, 5, None, "sequence_flow"), (5, 6, "a<b", "sequence_flow"),
     (7, 4, None, "data_association"), (4, 7, None, "data_association"), (4, 8, None, "association"),
     (9, 3, "order", "message_flow")],
)  # fmt: skip
PROCESS.nodes[3].trigger = "message"


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


def test_mermaid_renders_every_label_as_text(page, node_modules):
    page.goto("about:blank")
    page.add_script_tag(path=node_modules / "mermaid/dist/mermaid.min.js")
    render = """async source => {
        document.body.innerHTML = (await mermaid.render("graph", source)).svg;
        return [...document.querySelectorAll("span.nodeLabel, span.edgeLabel")].map(label => label.innerText);
    }"""
    assert sorted(page.evaluate(render, AWKWARD.export("mermaid"))) == sorted(AWKWARD_LABELS * 2)
    assert {"shop </script>", "sales", "a & b"} <= set(page.evaluate(render, PROCESS.export("mermaid")))
    assert {"q0", "a<b", "a,b"} <= set(page.evaluate(render, AUTOMATON.export("mermaid")))


def test_dot_draws_every_label_as_text():
    def drawn(diagram):
        done = subprocess.run(
            [program("dot"), "-Tsvg"], input=diagram.export("dot").encode(), capture_output=True, check=True
        )
        return sorted(text.text for text in ElementTree.fromstring(done.stdout).iterfind(".//{*}text"))

    assert drawn(AWKWARD) == LINES
    assert drawn(AUTOMATON) == ["a,b", "a<b", "q0", "ε"]
    assert "shop </script>" in drawn(PROCESS)


def test_a_browser_shows_the_svg(page, tmp_path):
    AWKWARD.save(tmp_path / "a.svg")
    page.goto((tmp_path / "a.svg").as_uri())
    assert sorted(page.locator("text").all_text_contents()) == LINES
    assert page.locator("script, parsererror").count() == 0
    assert AWKWARD._repr_svg_() == (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_bpmn_moddle_reads_the_process_without_a_warning(node_modules):
    script = """
        import { BpmnModdle } from "bpmn-moddle";
        import { readFileSync } from "fs";
        const { elementsById, warnings } = await new BpmnModdle().fromXML(readFileSync(0, "utf8"));
        const rows = Object.entries(elementsById).map(([id, e]) => [id, [e.$type, e.name ?? e.text, e.$parent?.id]]);
        console.log(JSON.stringify([warnings.map(w => w.message), Object.fromEntries(rows)]));"""
    command = [program("node"), "--input-type=module", "-e", script]
    done = subprocess.run(
        command,
        input=PROCESS.export("bpmn").encode(),
        cwd=node_modules.parent,
        capture_output=True,
        check=True,
    )
    warnings, elements = json.loads(done.stdout)
    assert warnings == []
    assert elements["n1"][:2] == ["bpmn:Participant", "shop </script>"]
    assert elements["n5"] == ["bpmn:Task", 'check "x"', "process_n1"]
    assert elements["n4_trigger"][0] == "bpmn:MessageEventDefinition"
    kinds = ["SequenceFlow"] * 3 + [
        "DataInputAssociation",
        "DataOutputAssociation",
        "Association",
        "MessageFlow",
    ]
    assert [elements[edge.id][0] for edge in PROCESS.edges] == [f"bpmn:{kind}" for kind in kinds]
    assert all(f"{item.id}_di" in elements for item in (*PROCESS.nodes, *PROCESS.edges))


def test_mxgraph_opens_the_drawio_file_and_connectors_follow_a_moved_node(page, node_modules):
    page.goto("about:blank")
    page.evaluate("window.mxLoadResources = window.mxLoadStylesheets = false")
    page.add_script_tag(path=node_modules / "mxgraph/javascript/mxClient.min.js")
    labels, before, after = page.evaluate(
        """source => {
            const graph = new mxGraph(document.body), file = mxUtils.parseXml(source);
            new mxCodec(file).decode(file.querySelector("mxGraphModel"), graph.model);
            const tail = () => graph.view.getState(graph.model.getCell("e1")).absolutePoints[0].x;
            const before = tail();
            graph.moveCells([graph.model.getCell("n1")], 50, 0);
            return [Object.values(graph.model.cells).map(cell => cell.value).filter(Boolean), before, tail()];
        }""",
        AWKWARD.export("drawio"),
    )
    assert sorted(labels) == sorted(AWKWARD_LABELS * 2)
    assert after - before == pytest.approx(50, abs=1)


def test_excalidraw_binds_labels_and_arrows_both_ways():
    elements = {element["id"]: element for element in json.loads(AWKWARD.export("excalidraw"))["elements"]}
    assert sorted(e["text"] for e in elements.values() if e["type"] == "text") == sorted(AWKWARD_LABELS * 2)
    for element in elements.values():
        holders = [element[end]["elementId"] for end in ("startBinding", "endBinding") if end in element]
        for holder in holders + [element.get("containerId")] * ("containerId" in element):
            assert {"id": element["id"], "type": element["type"]} in elements[holder]["boundElements"]


def test_jflap_has_a_transition_for_each_symbol():
    root = ElementTree.fromstring(AUTOMATON.export("jflap"))
    assert [[part.text for part in move] for move in root.iter("transition")] == [
        ["0", "0", "a"],
        ["0", "0", "b"],
        ["0", "1", None],
    ]
    assert [(s.get("name"), s[-1].tag) for s in root.iter("state")] == [("q0", "initial"), ("a<b", "final")]


def test_csv_keeps_a_formula_from_running():
    texts = [row["text"] for row in csv.DictReader(io.StringIO(AWKWARD.export("csv")))]
    assert texts == [f"'{label}" if label[0] in "=-" else label for label in AWKWARD_LABELS] * 2


def test_networkx_has_every_edge():
    graph = AUTOMATON.to_networkx()
    assert list(graph.edges(data="text")) == [("n1", "n1", "a,b"), ("n1", "n2", "ε")]
    assert graph.nodes["n1"]["initial"]


def test_tidying_aligns_matches_and_squares():
    boxes = [(100, 0, 240, 60), (108, 130, 240, 196), (400, 136, 545, 194)]
    diagram = make_diagram(
        "flowchart", [("process", "a", box) for box in boxes], [(0, 1, None), (0, 2, None)]
    )
    diagram.edges[1].points = [(243, 33), (350, 28), (468, 35), (475, 130)]
    layout = tidy(diagram)
    a, b, c = (shape.box for shape in layout.shapes)
    assert (a[::2] == b[::2]).all() and (b[1::2] == c[1::2]).all()
    assert layout.routes[1].points.tolist() == [
        [a[2], a[1::2].mean()],
        [c[::2].mean(), a[1::2].mean()],
        [c[::2].mean(), c[1]],
    ]


@st.composite
def diagrams(draw):
    notation = draw(st.sampled_from(list(built_in_notations().values())))
    number, label = st.integers(0, 600), st.none() | st.text(max_size=12) | st.sampled_from(AWKWARD_LABELS)
    box = st.tuples(*[number] * 4).map(lambda b: (b[0], b[1], b[0] + b[2], b[1] + b[3]))
    nodes = draw(
        st.lists(st.tuples(st.sampled_from([k.name for k in notation.nodes]), label, box), max_size=6)
    )
    end, kind = st.sampled_from(range(len(nodes) or 1)), st.sampled_from([k.name for k in notation.edges])
    edges = draw(st.lists(st.tuples(st.none() | end, end, label, kind), max_size=8 * bool(nodes)))
    diagram = make_diagram(notation.name, nodes, edges)
    for edge in diagram.edges:
        edge.points = draw(st.just(edge.points) | st.lists(st.tuples(number, number), max_size=5))
    return diagram


@given(diagrams())
def test_any_diagram_reloads_and_writes_every_format(diagram):
    assert Diagram.from_json(diagram.to_json()) == diagram
    assert all(np.isfinite(route.points).all() for route in tidy(diagram).routes)
    readers = dict.fromkeys(("svg", "drawio", "bpmn", "jflap"), ElementTree.fromstring)
    readers |= {
        "excalidraw": json.loads,
        "coco": json.loads,
        "python": lambda code: compile(code, "", "exec"),
    }
    for format in writers.FORMATS:
        if writers.suits(format, diagram):
            assert readers.get(format, len)(diagram.export(format).encode()) is not None


def test_wrong_formats_and_results_are_refused(tmp_path):
    with pytest.raises(InputError, match="names no format"):
        AWKWARD.save(tmp_path / "a.doc")
    with pytest.raises(InputError, match="jflap is for automaton"):
        AWKWARD.save(tmp_path / "a.jff")
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(InputError, match="newer"):
        Diagram.from_json('{"version": 2}')
    with pytest.raises(InputError, match="not there"):
        Diagram.from_json(AUTOMATON.to_json().replace('"target": "n2"', '"target": "n9"'))
