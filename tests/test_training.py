import json
import os
import pickle
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
import torch
import yaml

from runtime import InputError, ModelError, Recognizer
from runtime.geometry import bounding_box
from runtime.notation import built_in_notations
from runtime.writers.coco import write_coco
from training import evaluate, train
from training.checkpoint import SHIPPED_CHECKPOINTS, load_model, read_checkpoint
from training.config import MaterialConfig, SourceConfig, changed_settings, load_config
from training.data.coco import read_coco
from training.data.drawing import LabelledPage
from training.data.sources import FileSource
from training.network.drawnnet import DrawnNet
from training.paper.losses import arrow_grouping, corner_grouping, focal_loss
from training.setup import make_card, prepare
from training.synthesis.flowcharts import draw_flowchart
from training.synthesis.generator import synthetic_source
from training.synthesis.material import Material
from training.synthesis.pen_pages import PenPage
from training.synthesis.sketch import Sketch

TINY = {"widths": [16, 16, 16], "blocks": [1, 1, 1], "pooled_width": 4, "corner_width": 8, "refiner_width": 4}


@pytest.fixture
def own_data(tmp_path):
    """COCO with a user's own classes: a pump, a tank, and a pipe from one to the other."""
    picture = np.full((120, 120), 255, np.uint8)
    cv2.circle(picture, (24, 24), 18, 0, 2)
    cv2.rectangle(picture, (66, 74), (114, 114), 0, 2)
    cv2.arrowedLine(picture, (38, 38), (70, 72), 0, 2, tipLength=0.3)
    cv2.imwrite(str(tmp_path / "a.png"), picture)
    pipe = {"bbox": [37, 37, 35, 36], "keypoints": [38, 38, 2, 70, 72, 2], "arrow_prev": 0, "arrow_next": 1}
    symbols = [{"bbox": [5, 5, 39, 39]}, {"bbox": [65, 73, 51, 43]}, pipe]
    coco = {
        "images": [{"id": 5, "file_name": "a.png"}],
        "categories": [{"id": i, "name": name} for i, name in enumerate(["pump", "water tank", "pipe"])],
        "annotations": [
            {"id": i, "image_id": 5, "category_id": i, **symbol} for i, symbol in enumerate(symbols)
        ],
    }
    (tmp_path / "own.json").write_text(json.dumps(coco))
    return tmp_path / "own.json"


def config_file(data, **settings):
    source = {"path": str(data), "photograph": 0, "flip": [0, 0]}
    fields = {
        "sources": [source],
        "network": TINY,
        "first_look": 120,
        "largest_side": 128,
        "batches_per_step": 1,
    }
    (file := data.with_suffix(".yaml")).write_text(
        yaml.safe_dump({**fields, "out": str(data.parent / "run"), **settings})
    )
    return str(file)


def test_the_papers_network_has_its_size_and_outputs(monkeypatch):
    monkeypatch.setenv("DRAWNNET_DATA", "data")
    model = DrawnNet(make_card(load_config("paper", []), (built_in_notations()["flowchart"],))).eval()
    assert 190e6 < sum(p.numel() for p in model.parameters()) < 205e6
    assert model.detector(torch.zeros(1, 1, 128, 128))["arrows_embedding"].shape == (1, 4, 32, 32)


def test_the_papers_losses_follow_its_equations():
    logits, heat = torch.tensor([0.0, 0.0]), torch.tensor([1.0, 0.0])
    assert focal_loss(logits, heat) == pytest.approx(2 * 0.25 * np.log(2))
    pull, push = corner_grouping(torch.tensor([[0.0], [0.4]]), torch.tensor([[0.2], [0.4]]))
    assert (pull, push) == pytest.approx((0.01, 0.7))
    pull, push = arrow_grouping(torch.eye(4)[:2], torch.eye(4)[[0, 0]])
    assert (pull, push) == pytest.approx((0.5, 0.5))


def test_the_papers_config_learns_a_tiny_case(own_data, capsys):
    narrow = {"widths": [24, 24, 24], "blocks": [1, 1, 1], "pooled_width": 12, "corner_width": 24}
    settings = {"steps": 700, "learning_rate": 4e-3, "warmup_steps": 10, "batch_size": 1, "decay_share": 0.5}
    train.main(
        [config_file(own_data, extends="paper", network=narrow, save_every=999, precision="fp32", **settings)]
    )
    evaluate.main(
        [str(own_data.parent / "run/model.pth"), str(own_data), "--report", str(own_data.parent / "f.html")]
    )
    assert "diagram rate: 100.0% (1/1)" in capsys.readouterr().out


def weights_of(run):
    return read_checkpoint(run / "last.pth")[1]["run"]["weights"]


def test_a_killed_run_resumes_exactly(own_data):
    config, folder = config_file(own_data, steps=40, save_every=10), own_data.parent
    command = [sys.executable, "-m", "training.train", config]
    subprocess.run([*command, f"out={folder / 'whole'}"], check=True, capture_output=True)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:
        while not (folder / "run/last.pth").exists():
            assert run.poll() is None
            time.sleep(0.01)
        run.kill()
    assert read_checkpoint(folder / "run/last.pth")[1]["run"]["step"] < 40
    subprocess.run([*command, "workers=1"], check=True, capture_output=True)
    torch.testing.assert_close(weights_of(folder / "run"), weights_of(folder / "whole"), rtol=0, atol=0)
    assert (folder / "run/losses.png").exists()
    with pytest.raises(InputError, match=r"other settings \(seed\)"):
        train.main([config, "seed=1"])


def test_two_processes_train_together_within_a_time_budget(own_data):
    config = config_file(own_data, steps=10**6, minutes=0.02)
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
    ]
    subprocess.run([*launcher, "-m", "training.train", config], check=True, capture_output=True, timeout=200)
    run = read_checkpoint(own_data.parent / "run/last.pth")[1]["run"]
    assert run["step"] > 1 and run["seconds"] >= 1.2


def test_own_classes_start_from_the_shipped_weights_and_inherit_their_terms(own_data):
    model, _ = prepare(load_config(config_file(own_data, network={}, init="shipped"), []))
    shipped = load_model(SHIPPED_CHECKPOINTS["diagram"])
    assert model.card.node_classes == [("custom", "pump"), ("custom", "water_tank")]
    assert model.card.edge_classes == [("custom", "pipe")]
    assert torch.equal(model.detector.heads["ends"][0].weight, shipped.detector.heads["ends"][0].weight)
    assert list(model.parts()) == ["detector", "refiner"]
    assert model.card.terms == shipped.card.terms
    assert str(own_data.parent) not in model.card.to_json()


def test_an_inspector_is_added_to_a_trained_model_and_changes_nothing_else(own_data):
    first, folder = config_file(own_data, steps=2), own_data.parent
    train.main([first])
    with pytest.raises(InputError, match="give one as `init`"):
        load_config(first, ["parts=[inspector]"])
    train.main(
        [
            first,
            "parts=[inspector]",
            "steps=60",
            "learning_rate=0.005",
            "warmup_steps=5",
            f"init={folder}/run/model.pth",
            f"out={folder}/more",
        ]
    )
    before, after = (load_model(folder / name / "model.pth") for name in ("run", "more"))
    torch.testing.assert_close(before.refiner.state_dict(), after.refiner.state_dict())
    history = read_checkpoint(folder / "more/last.pth")[1]["run"]["history"]
    assert history[-1]["inspector/sides"] < 0.8 * history[0]["inspector/sides"]


def test_a_run_resumes_after_a_release_has_added_a_setting():
    stored = {"seed": 0, "network": {"cicp": True}}
    assert changed_settings({"seed": 0, "new": 1, "network": {"cicp": True, "new": 2}}, stored) == []
    assert changed_settings({"seed": 0, "network": {"cicp": False}}, stored) == ["network"]


def test_a_redrawn_page_keeps_its_graph_and_its_boxes_hug_its_new_strokes(tmp_path):
    material, rng = Material(MaterialConfig()), np.random.default_rng(1)
    with pytest.raises(InputError, match=r"material\.strokes"):
        synthetic_source(SourceConfig(format="redrawn"), material)
    draw_flowchart(sketch := Sketch("flowchart", material, rng))
    page = PenPage(LabelledPage(tmp_path, "flowchart", sketch.symbols), dict(enumerate(sketch.strokes)))
    vars(page)["symbols"], material.pages = sketch.symbols, [page]
    draw = synthetic_source(SourceConfig(format="redrawn", notation="flowchart"), material)
    for drawing in (draw(rng) for _ in range(10)):
        assert [(s.kind, s.source, s.target, s.owner) for s in drawing.symbols] == [
            (s.kind, s.source, s.target, s.owner) for s in sketch.symbols
        ]
        for symbol in drawing.symbols:
            x0, y0, x1, y1 = symbol.box.round().astype(int)
            assert np.ptp(np.argwhere(drawing.ink[y0:y1, x0:x1]), axis=0) == pytest.approx(
                [y1 - y0, x1 - x0], abs=6
            )


@pytest.mark.parametrize(
    ("task", "part", "loss"), [("text", "reader", "ctc"), ("lines", "lines", "lines/heat")]
)
def test_the_reader_and_the_line_finder_train_on(tmp_path, task, part, loss):
    card = read_checkpoint(SHIPPED_CHECKPOINTS["text"])[0]
    settings = {
        "task": task,
        "parts": [part],
        "alphabet": card.alphabet,
        "sources": [{"format": "symbols"}],
        "init": "shipped",
    }
    settings |= {
        "steps": 2,
        "batch_size": 4,
        "batches_per_step": 1,
        "optimizer": "relative_adam",
        "out": str(tmp_path),
    }
    (tmp_path / "reader.yaml").write_text(yaml.safe_dump(settings))
    train.main([str(tmp_path / "reader.yaml")])
    assert read_checkpoint(tmp_path / "last.pth")[1]["run"]["history"][-1][loss] < 2


def test_a_page_with_a_rare_kind_comes_up_more_often(own_data):
    coco = json.loads(own_data.read_text())
    coco["images"] += [{"id": 10 + i, "file_name": "a.png"} for i in range(19)]
    coco["annotations"] += [{**coco["annotations"][0], "id": 10 + i, "image_id": 10 + i} for i in range(19)]
    own_data.write_text(json.dumps(coco))
    source, rng = FileSource(SourceConfig(path=str(own_data))), np.random.default_rng(0)
    assert 100 < sum(len(source(rng).symbols) == 3 for _ in range(1000)) < 180  # 50 at equal chances


def test_the_commercial_recipe_uses_hdbpmn_alone(monkeypatch):
    monkeypatch.setenv("DRAWNNET_DATA", "data")
    card = make_card(load_config("commercial", []), ())
    assert [credit.name for credit in card.training_data] == ["hdBPMN"]


def test_a_result_becomes_training_data(recognizer, photo_file):
    diagram = recognizer(photo_file)
    (file := photo_file.with_suffix(".json")).write_text(write_coco(diagram))
    (page,) = read_coco(file, "flowchart")
    assert evaluate.compare_symbols(diagram, page.symbols).mistakes == []
    diagram.edges[0].target, diagram.nodes[1].kind = diagram.edges[0].source, "database"
    causes = [mistake.cause for mistake in evaluate.compare_symbols(diagram, page.symbols).mistakes]
    assert causes == ["node of the wrong kind", "edge wrongly joined"]


@pytest.mark.parametrize("notation", ["flowchart", "automaton", "bpmn"])
def test_synthesis_is_seeded_and_labels_what_it_draws(notation):
    draw, kinds = synthetic_source(SourceConfig(notation=notation), Material(MaterialConfig())), set()
    assert (draw(np.random.default_rng(3)).ink == draw(np.random.default_rng(3)).ink).all()
    for seed in range(25):
        drawing = draw(np.random.default_rng(seed))
        covered = np.zeros(drawing.ink.shape, bool)
        for symbol in drawing.symbols:
            x0, y0, x1, y1 = np.maximum(symbol.box + [-9, -9, 9, 9], 0).astype(int)
            covered[y0:y1, x0:x1] = True
            kinds.add(symbol.kind)
            if symbol.path is not None:
                assert drawing.symbols[symbol.target].role == "node"
                assert np.isfinite(bounding_box(symbol.path)).all()
        assert drawing.ink[~covered].sum() < 0.01 * drawing.ink.sum()
    assert kinds >= {kind.name for kind in built_in_notations()[notation].nodes}


class RunsCode:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (self.folder,)


@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
def test_a_pickle_with_code_and_a_newer_format_are_refused(tmp_path):
    (tmp_path / "code.pth").write_bytes(pickle.dumps({"card": RunsCode(str(tmp_path / "ran"))}))
    torch.save({"card": '{"format_version": 99}'}, tmp_path / "new.pth")
    (tmp_path / "junk.onnx").write_bytes(b"junk")
    for name, cause in (("code.pth", "refused"), ("new.pth", "newer"), ("junk.onnx", "not a DrawnNet model")):
        with pytest.raises(ModelError, match=cause):
            Recognizer(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_mistake_in_a_config_is_named(own_data):
    with pytest.raises(InputError, match="learning_rat: Extra inputs"):
        load_config(config_file(own_data), ["learning_rat=1"])
