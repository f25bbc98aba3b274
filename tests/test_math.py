"""`MathRecognizer`, `drawnnet latex`, and training a math model."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import yaml

from benchmarks.formulas import without_cache
from runtime import Formula, InputError, MathRecognizer, ModelError
from runtime.backends import load_model
from runtime.backends.model import SHIPPED_MODEL
from runtime.geometry import bounding_box, iou
from runtime.inputs.strokes import draw_strokes, render_strokes
from tests.formulas import (
    SAMPLE_LATEX,
    SAMPLE_STROKES,
    SAMPLE_SYMBOLS,
    as_crohme,
    as_inkml,
    strokes_of,
    written,
)
from tests.helpers import command
from training import evaluate, train
from training.average_precision import Found, Precisions
from training.checkpoint import SHIPPED_CHECKPOINTS, read_checkpoint
from training.synthesis.sample import on_squared_paper


@pytest.fixture(scope="module")
def math():
    return MathRecognizer(device="cpu")


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (0.001, -7), (300, 1e6)])
def test_symbols_come_back_in_the_inks_own_units_with_their_strokes(math, scale, shift):
    strokes = [stroke * scale + shift for stroke in SAMPLE_STROKES]
    formula = math(as_inkml(strokes))
    assert formula.latex == formula.alternatives[0].latex == SAMPLE_LATEX
    assert [(s.label, len(s.strokes)) for s in formula.symbols] == [
        (label, len(own)) for label, own in SAMPLE_SYMBOLS
    ]
    for symbol in formula.symbols:
        assert symbol.box == tuple(bounding_box(np.concatenate([strokes[i] for i in symbol.strokes])))
    assert formula == math([stroke.tolist() for stroke in strokes]) == Formula.from_json(formula.to_json())
    scores = [other.score for other in formula.alternatives]
    assert scores == sorted(scores, reverse=True) and 0 < sum(scores) < 1.01


def test_a_files_truth_is_never_read(math):
    assert math(as_crohme([("9", own) for _, own in SAMPLE_SYMBOLS], "9")) == math(SAMPLE_STROKES)


def test_a_picture_a_blackboard_and_a_part_of_a_photo_are_read(math):
    assert (
        math(render_strokes(SAMPLE_STROKES)).latex
        == math(255 - render_strokes(SAMPLE_STROKES)).latex
        == SAMPLE_LATEX
    )
    both = SAMPLE_STROKES + strokes_of(written("6+8", 0, 200))
    photo = on_squared_paper(draw_strokes([stroke * 1.5 + 120 for stroke in both], (600, 700), 2), 0)
    formula = math(photo, crop=(100, 60, 510, 260))
    assert formula.latex == SAMPLE_LATEX
    assert (
        iou(
            np.array(formula.symbols[-1].box), bounding_box(np.concatenate(SAMPLE_SYMBOLS[-1][1])) * 1.5 + 120
        )
        > 0.6
    )
    assert math(photo, crop=(100, 400, 400, 500)).latex == "6 + 8"


@pytest.mark.parametrize("nothing", [[], b"<ink/>", np.full((60, 200), 255, np.uint8)])
def test_no_ink_gives_an_empty_result(math, nothing):
    assert math(nothing) == Formula(None)


@pytest.mark.parametrize(
    "odd", [[[[5, 5]]], [[[0, 0]], [[9, 0]], [[18, 0]]], [[[0, 0], [100, 0]]], np.zeros((1, 1), np.uint8)]
)
def test_dots_and_lines_do_not_break_it(math, odd):
    assert len(math(odd).symbols) <= 3


def test_a_long_formula_is_whole_and_a_longer_one_is_refused(math):
    assert math(strokes_of(written("23+" * 20 + "7"))).latex.replace(" ", "") == "23+" * 20 + "7"
    for count in (50, 500):
        with pytest.raises(InputError, match="limit"):
            math(strokes_of(written("23+" * count)))


def test_bad_input_and_the_wrong_model_are_named(math):
    for strokes in ([[1, 2]], [[[1, np.nan]]], [[]], ["a.png"]):
        with pytest.raises(InputError, match="list of strokes"):
            math(strokes)
    with pytest.raises(InputError, match="crop"):
        math(np.zeros((9, 9), np.uint8), crop=(20, 20, 30, 30))
    with pytest.raises(ModelError, match="not a math model"):
        MathRecognizer(SHIPPED_MODEL)


def test_the_cache_and_threads_change_nothing(math):
    model, strokes = load_model(SHIPPED_CHECKPOINTS["math"], "cpu"), strokes_of(written("23+" * 7 + "1"))
    cached, plain = MathRecognizer(model)(strokes), MathRecognizer(without_cache(model))(strokes)
    assert (cached.latex, cached.score) == (plain.latex, pytest.approx(plain.score, abs=2e-4))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(math, [strokes] * 8)) == [math(strokes)] * 8


def test_the_command_goes_on_past_a_bad_file(tmp_path):
    (tmp_path / "a.inkml").write_bytes(as_inkml(SAMPLE_STROKES))
    cv2.imwrite(str(tmp_path / "b.png"), render_strokes(SAMPLE_STROKES))
    done = subprocess.run(
        command("latex", "a.inkml", "gone.png", "b.png"), cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.splitlines()) == (1, [SAMPLE_LATEX] * 2)
    assert done.stderr.startswith("error: gone.png")
    line = subprocess.check_output(command("latex", "a.inkml", "--format", "json"), cwd=tmp_path)
    assert Formula.from_json(line).source == "a.inkml"


@pytest.fixture
def folder(tmp_path):
    """One formula as CROHME marks it, and two as MathWriting gives them."""
    (tmp_path / "a.inkml").write_bytes(as_crohme(SAMPLE_SYMBOLS, SAMPLE_LATEX))
    for name, latex in (("b", "6+8"), ("c", r"\begin{matrix}6&amp;+\\8\end{matrix}")):
        note = f'<annotation type="normalizedLabel">{latex}</annotation>'
        (tmp_path / f"{name}.inkml").write_bytes(as_inkml(strokes_of(written("6+8")), note))
    (tmp_path / "empty.inkml").touch()
    return tmp_path


@pytest.mark.parametrize("settings", [{"init": "shipped"}, {"network": {"encoder": "densenet", "width": 32}}])
def test_marked_and_unmarked_formulas_train(folder, settings):
    run = {
        "task": "math",
        "sources": [{"path": str(folder)}],
        "out": str(folder / "run"),
        "steps": 2,
        "batch_size": 4,
    }
    (folder / "math.yaml").write_text(
        yaml.safe_dump(run | settings | {"batches_per_step": 1, "learning_rate": 1e-4})
    )
    train.main([str(folder / "math.yaml")])
    card, contents = read_checkpoint(folder / "run/last.pth")
    assert card.labels == sorted([*"a2+3=7568", r"\frac"])
    assert contents["run"]["history"][-1]["moves/label"] < (0.3 if "init" in settings else 9)


def test_evaluation_gives_the_rate_and_each_classes_precision(folder, capsys):
    evaluate.main(["shipped", str(folder), "--report", str(folder / "report.html")])
    summary = capsys.readouterr().out
    assert "expression rate: 66.7% (2 of 3)" in summary and "mAP at IoU 0.5: 100.0" in summary
    assert "c.inkml" in (folder / "report.html").read_text()


def test_average_precision_by_hand():
    precisions, (a, b) = Precisions(), np.array([[0, 0, 9, 9], [20, 0, 29, 9]])
    precisions.add(
        [("x", a), ("x", b), ("y", a)], [Found("x", a, 0.9), Found("x", a, 0.8), Found("x", b, 0.7)]
    )
    assert precisions.by_class() == {"x": pytest.approx((1 + 2 / 3) / 2), "y": 0}
