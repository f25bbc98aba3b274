"""Training targets, read back by the runtime's decoders, give the labelled graph."""

import numpy as np
import pytest

from runtime.card import BOX_ANCHORS
from runtime.decoding.boxes import decode_boxes
from runtime.decoding.connectors import decode_connectors
from runtime.decoding.detection import Detection
from runtime.decoding.refine import refine
from runtime.detect import Findings
from runtime.geometry import bounding_box, box_corners, ellipse
from runtime.graph.build import build_diagram
from runtime.inputs import open_page
from runtime.notation import built_in_notations
from training.config import Config, SourceConfig
from training.data.augment import Sample
from training.data.drawing import Symbol
from training.data.targets import regression_targets
from training.metrics import compare_symbols
from training.setup import make_card
from training.synthesis.sample import draw_sample

CARD = make_card(Config(sources=[SourceConfig()]), tuple(built_in_notations().values()))


def perfect_maps(sample):
    targets = regression_targets([sample], CARD, sample.view.shape).arrays()
    grid = targets["paths/heat"].shape[2:]
    sizes = {**dict.fromkeys(BOX_ANCHORS, 5), "ends": 3, "paths": 23 + len(CARD.edge_classes)}
    maps = {"node_kinds": np.zeros((len(CARD.node_classes), *grid)), "owners": np.zeros((2, *grid))}
    for name, size in sizes.items():
        heat = targets[f"{name}/heat"][0].clip(1e-4, 1 - 1e-4)
        maps[name] = np.zeros((len(heat) * size, *grid))
        maps[name][::size] = np.log(heat / (1 - heat))
    for name in maps:
        for row in targets[name]:
            (y, x, group), values = row[1:4].astype(int), row[5:]
            if name == "node_kinds":
                maps[name][int(values[0]), y, x] = 20
            elif name == "paths":
                maps[name][1:23, y, x], maps[name][23 + int(values[-1]), y, x] = values[:-1], 20
            else:
                start = group * sizes.get(name, 0) + (name in sizes)
                maps[name][start : start + len(values), y, x] = values
    return {name: array.astype(np.float32) for name, array in maps.items()}


def diagram_of(detections, notation):
    page = open_page(np.zeros((768, 768), np.uint8))
    return build_diagram(page, Findings(detections, CARD.notation(notation), 1), CARD)


@pytest.mark.parametrize("seed", range(4))
def test_perfect_maps_decode_to_the_truth(seed):
    symbols = [
        symbol.moved(lambda points: points * (0.6 + seed / 10) + 9) for symbol in draw_sample(seed).symbols
    ]
    view = np.zeros((768, 768), np.uint8)
    maps = perfect_maps(Sample(view, view, 1, "flowchart", symbols, True))
    found = decode_boxes(maps, CARD)
    diagram = diagram_of(found + decode_connectors(maps, CARD, found), "flowchart")
    assert compare_symbols(diagram, symbols).mistakes == []
    assert sorted(text.owner[0] for text in diagram.texts) == ["e"] * 2 + ["n"] * 7


def node(notation, kind, *box):
    kinds = np.where([name == (notation, kind) for name in CARD.node_classes], 0.0, -30)
    return Detection("node", np.array(box, float), 0.95, kinds, container=kind in CARD.box_layers)


def connector(*points):
    path = np.array(points, float)
    return Detection("edge", bounding_box(path), 0.9, np.zeros(len(CARD.edge_classes)), path)


def links(diagram):
    return [(edge.source, edge.target) for edge in diagram.edges]


STEPS = [node("flowchart", "process", 100, y, 200, y + 40) for y in (0, 150, 300)]


@pytest.mark.parametrize(
    ("connectors", "expected"),
    [
        ([], []),
        ([[(150, 42), (150, 148)]], [("n1", "n2")]),
        pytest.param(
            [[(150, 42), (150, 148)], [(98, 320), (40, 320), (40, 70), (147, 70)]],
            [("n1", "n2"), ("n3", "n2")],
            id="merge",
        ),
        pytest.param(
            [[(98, 320), (40, 320)], [(38, 314), (38, 22)], [(44, 20), (98, 20)]], [("n3", "n1")], id="pieces"
        ),
        pytest.param([[(202, 20), (400, 20)]], [], id="into the void"),
        pytest.param(
            [[(120, 42), (120, 148)], [(180, 148), (180, 42)]], [("n1", "n2"), ("n2", "n1")], id="both ways"
        ),
    ],
)
def test_connectors_join_what_is_drawn(connectors, expected):
    assert (
        links(diagram_of([*STEPS, *(connector(*points) for points in connectors)], "flowchart")) == expected
    )


def test_an_automaton_has_initial_arrows_and_loops():
    arrows = [connector((20, 120), (98, 120)), connector((110, 100), (100, 60), (140, 60), (130, 100))]
    diagram = diagram_of([node("automaton", "state", 100, 100, 140, 140), *arrows], "automaton")
    assert links(diagram) == [(None, "n1"), ("n1", "n1")]


def test_bpmn_rules_choose_the_kind_of_an_edge():
    nodes = [node("bpmn", "pool", 0, 0, 500, 50), node("bpmn", "task", 100, 150, 170, 200)]
    nodes.append(node("bpmn", "data_object", 300, 160, 325, 195))
    diagram = diagram_of(
        [*nodes, connector((135, 148), (135, 51)), connector((172, 175), (298, 175))], "bpmn"
    )
    assert [(edge.kind, edge.target) for edge in diagram.edges] == [
        ("message_flow", "n1"),
        ("data_association", "n3"),
    ]


def test_a_message_goes_to_the_other_pool_though_its_own_is_nearer():
    pools = [node("bpmn", "pool", 0, 0, 500, 40), node("bpmn", "pool", 0, 60, 500, 300)]
    diagram = diagram_of(
        [*pools, node("bpmn", "task", 100, 150, 170, 200), connector((135, 148), (135, 52))], "bpmn"
    )
    assert links(diagram) == [("n3", "n1")]


def test_the_dot_that_starts_a_message_is_no_event():
    nodes = [node("bpmn", "pool", 0, 0, 500, 50), node("bpmn", "task", 100, 150, 170, 200)]
    dot = node("bpmn", "start_event", 130, 45, 140, 55)._replace(score=0.7)
    message = connector((135, 55), (135, 148))
    message.kinds[CARD.edge_classes.index(("bpmn", "message_flow"))] = 4
    diagram = diagram_of([*nodes, dot, message], "bpmn")
    assert ([node.kind for node in diagram.nodes], links(diagram)) == (["pool", "task"], [("n1", "n2")])


def decoded(notation, symbols, without_tips=False):
    view = np.zeros((256, 384), np.uint8)
    maps = perfect_maps(Sample(view, view, 1, notation, symbols, True))
    maps["ends"][::3] -= 20 * without_tips
    found = decode_boxes(maps, CARD)
    return diagram_of(found + decode_connectors(maps, CARD, found), notation)


def shape(kind, *box):
    return Symbol("node", kind, box_corners(np.array(box, float)))


LABEL = Symbol("text", "text", box_corners(np.array([150.0, 160, 170, 175])), owner=0)


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("size", [(50, 60), (16, 70), (30, 30)])
def test_a_self_loop_is_found_without_its_tips_and_keeps_its_direction(size, way):
    path = ((ellipse(0.29, 0.92) - [0.5, 1]) * size + [160, 140])[::way]
    symbols = [shape("state", 135, 140, 185, 190), LABEL, Symbol("edge", "arrow", path, path)]
    (loop,) = decoded("automaton", symbols, without_tips=True).edges
    assert (loop.source, loop.target) == ("n1", "n1")
    assert way * (loop.points[-2][0] - loop.points[1][0]) > 0


def test_a_curved_initial_arrow_is_no_loop():
    path = ellipse(0.5, 0.25) * [140, 90] + [63, 165]
    symbols = [shape("state", 135, 140, 185, 190), LABEL, Symbol("edge", "arrow", path, path)]
    assert links(decoded("automaton", symbols)) == [(None, "n1")]


def test_a_branch_that_is_traced_along_its_host_keeps_its_own_box():
    host, branch = np.array([[100.0, 50], [100, 170]]), np.array([[280.0, 110], [101, 110]])
    symbols = [
        shape("process", 60, 10, 140, 48),
        shape("process", 282, 90, 360, 130),
        shape("process", 60, 172, 140, 210),
        Symbol("text", "text", box_corners(np.array([80.0, 20, 120, 38])), owner=0),
        Symbol("edge", "arrow", np.vstack([host, [[94, 162], [106, 162]]]), host, source=0, target=2),
        Symbol("edge", "arrow", np.vstack([branch, [[109, 104], [109, 116]]]), branch, source=1, target=2),
    ]
    view = np.zeros((256, 384), np.uint8)
    maps = perfect_maps(Sample(view, view, 1, "flowchart", symbols, True))
    maps["ends"][3, :17] = -20  # the branch's own head goes unseen
    found = decode_boxes(maps, CARD)
    diagram = diagram_of(found + decode_connectors(maps, CARD, found), "flowchart")
    assert compare_symbols(diagram, symbols).mistakes == []


@pytest.mark.parametrize(("log_odds", "expected"), [(1, "terminator"), (8, "process")])
def test_only_a_doubtful_first_node_becomes_a_terminator(log_odds, expected):
    first = node("flowchart", "process", 100, 0, 200, 40)
    first.kinds[CARD.node_classes.index(("flowchart", "terminator"))] = -log_odds
    diagram = diagram_of([first, STEPS[1], connector((150, 42), (150, 148))], "flowchart")
    assert diagram.nodes[0].kind == expected


def text(score, *box):
    return Detection("text", np.array(box, float), score, np.zeros(0))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        pytest.param(
            [text(0.25, 85, 135, 145, 165)], [(135, "n2")], id="a doubtful name is better than none"
        ),
        pytest.param(
            [text(0.9, 85, 135, 145, 165), text(0.25, 85, 65, 145, 95)], [(135, "n2")], id="not two"
        ),
        pytest.param([text(0.25, 500, 500, 560, 530)], [], id="a doubtful text of nobody's"),
        pytest.param(
            [text(0.9, 310, 100, 370, 130), text(0.9, 340, 62, 400, 88)],
            [(62, None), (100, "n1")],
            id="a task holds its whole label",
        ),
    ],
)
def test_texts_find_their_owners(texts, expected):
    nodes = [node("bpmn", "task", 300, 90, 380, 140), node("bpmn", "start_event", 100, 100, 130, 130)]
    diagram = diagram_of([*nodes, connector((132, 115), (298, 115)), *texts], "bpmn")
    assert [(text.box[1], text.owner) for text in diagram.texts] == expected


def test_the_refiner_is_spared_plain_nodes_but_not_events_or_doubts():
    crops = []

    def look(part, grids):
        crops.append(len(grids))
        sizes = {"sides": (3, 4, 48), "fit": (3,), "kinds": (len(CARD.node_classes) + len(CARD.triggers),)}
        return {name: np.zeros((len(grids), *size)) for name, size in sizes.items()}

    others = [STEPS[1]._replace(score=0.6), node("bpmn", "end_event", 0, 0, 30, 30), text(0.9, 0, 0, 50, 20)]
    plain, *rest = refine([STEPS[0], *others], look, 1, CARD)
    assert plain is STEPS[0] and crops == [len(rest)] == [3]
