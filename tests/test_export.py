"""ONNX against torch, and all of TensorRT that can be checked without a GPU."""

import shutil

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from export.parity import TOLERANCES, check_parity
from export.precision import to_levels
from export.to_onnx import export_onnx, parity_inputs
from runtime import DeviceError, MathRecognizer, ModelError, Recognizer
from runtime.backends import load_model
from runtime.backends.model import SHIPPED_MODEL
from runtime.machine import gpu_count
from tests.formulas import SAMPLE_LATEX, SAMPLE_STROKES
from tests.helpers import SAMPLE_GRAPH, graph_of, run_python
from training.checkpoint import SHIPPED_CHECKPOINTS

SHIPPED_CHECKPOINT = SHIPPED_CHECKPOINTS["diagram"]

# TensorRT's other builds have the same API under another name.
AS_TENSORRT = "import sys, {} as trt; sys.modules['tensorrt'] = trt\n"
BUILD = (
    AS_TENSORRT.format("tensorrt_rtx")
    + """
from pathlib import Path
from runtime.backends.tensorrt_build import cached_engine
for file in sys.argv[1:]:
    print(len(cached_engine(Path(file), "a GPU")))
"""
)
REGISTER = (
    AS_TENSORRT.format("tensorrt_lean")
    + """
import numpy as np, onnx
from plugins.tensorrt_plugins import register_plugins
register_plugins()
for node in onnx.load(sys.argv[1]).graph.node:
    if node.domain:
        given = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        version, namespace = given.pop("plugin_version").decode(), given.pop("plugin_namespace").decode()
        creator = trt.get_plugin_registry().get_creator(node.op_type, version, namespace)
        assert [field.name for field in creator.field_names] == list(given)
        values = {name: np.array([value], np.int32) for name, value in given.items()}
        fields = trt.PluginFieldCollection([trt.PluginField(*item, trt.PluginFieldType.INT32) for item in values.items()])
        plugin = creator.create_plugin("", fields, trt.TensorRTPhase.BUILD)
        again = creator.create_plugin("", plugin.get_fields_to_serialize(), trt.TensorRTPhase.RUNTIME).clone()
        print(again.plugin_name, again.pooling.value)
"""
)


@pytest.mark.parametrize("checkpoint", SHIPPED_CHECKPOINTS.values(), ids=SHIPPED_CHECKPOINTS)
def test_the_shipped_onnx_is_the_shipped_checkpoint(checkpoint, tmp_path):
    reference = load_model(checkpoint, "cpu")
    for_gpus = shutil.copytree(SHIPPED_MODEL.parent, tmp_path / "models")  # elsewhere, `cpu` is not looked in
    on_gpus = "int8" if reference.card.task == "text" else "compact"
    for folder, precision in ((for_gpus, on_gpus), (SHIPPED_MODEL.parent, "uint8")):
        exported = load_model(folder / f"{checkpoint.stem}.onnx", "cpu")
        assert exported.card == reference.card
        assert exported.card.terms and exported.card.training_data
        for part, batches in parity_inputs(exported.card).items():
            error = check_parity(exported.networks[part], reference.networks[part], batches, 1)
            assert error < TOLERANCES[precision]


def test_tensorrt_builds_every_shipped_network(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    files = list(SHIPPED_MODEL.parent.glob("*.onnx"))
    assert [int(size) > 100_000 for size in run_python(BUILD, *files).split()] == [True] * 8


def test_the_math_model_exports(tmp_path):
    files = export_onnx(SHIPPED_CHECKPOINTS["math"], tmp_path / "m.onnx")
    assert MathRecognizer(files[0], "cpu")(SAMPLE_STROKES).latex == SAMPLE_LATEX


@given(st.integers(0, 1000), st.sampled_from([64, 127]))
def test_rounded_kernels_stay_in_range_and_keep_their_sums(seed, most):
    weights = np.random.default_rng(seed).normal(size=(4, 5, 3, 3)).astype(np.float32)
    levels, scale = to_levels(weights, most)
    errors = levels - weights / scale
    assert (levels == levels.round()).all() and np.abs(levels).max() == most
    assert np.abs(errors).max() < 1 and np.abs(errors.sum((2, 3))).max() < 0.501


@pytest.mark.parametrize("wrong", [1.01, np.nan])
def test_parity_fails_on_a_mismatch(wrong):
    with pytest.raises(ModelError, match="differs from torch"):
        check_parity(lambda x: {"out": x * wrong}, lambda x: {"out": x}, [(np.ones(4),)], 1e-4)


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_each_precision_recognises_and_builds_an_engine(precision, photo, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    files = export_onnx(SHIPPED_CHECKPOINT, tmp_path / "m.onnx", precision)
    assert {node.domain for file in files for node in onnx.load(file).graph.node} == {""}
    assert graph_of(Recognizer(files[0], "cpu", read_text=False)(photo)) == SAMPLE_GRAPH
    assert all(int(size) > 100_000 for size in run_python(BUILD, *files).split())
    assert len(list(tmp_path.glob("drawnnet/*.engine"))) == len(files)


def test_plugin_nodes_reach_their_creators_in_the_real_registry(tmp_path):
    files = export_onnx(SHIPPED_CHECKPOINT, tmp_path / "m.onnx", plugins=True)
    expected = [f"DrawnNet{name}" for name in ("Corners 0", "Corners 1", "SCP 2")]
    assert sorted(run_python(REGISTER, files[0]).splitlines()) == expected
    with pytest.raises(ModelError, match="DrawnNet"):
        Recognizer(files[0], "cpu")


def test_a_missing_refiner_and_a_newer_format_are_named(tmp_path):
    (file := tmp_path / "m.onnx").write_bytes(SHIPPED_MODEL.read_bytes())
    with pytest.raises(ModelError, match=r"m\.refiner\.onnx"):
        Recognizer(file, "cpu")
    file.write_bytes(SHIPPED_MODEL.read_bytes().replace(b'"format_version": 1', b'"format_version": 7'))
    with pytest.raises(ModelError, match="newer"):
        Recognizer(file, "cpu")


@pytest.mark.skipif(gpu_count() > 0, reason="needs a machine without a GPU")
def test_only_auto_falls_back_to_the_cpu():
    assert Recognizer(read_text=False).backend == "onnxruntime-cpu"
    for model in (None, SHIPPED_CHECKPOINT):
        with pytest.raises(DeviceError, match="CUDA"):
            Recognizer(model, "cuda")
