import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from runtime import Diagram
from runtime.cli import main
from tests.helpers import SAMPLE_GRAPH, command, graph_of, run_python

ROOT = Path(__file__).parent.parent


def test_results_go_to_stdout_and_a_bad_file_costs_one_line(photo_file, tmp_path):
    done = subprocess.run(
        command("recognize", tmp_path / "gone.png", photo_file), capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stderr == f"error: {tmp_path / 'gone.png'}: No such file or directory\n"
    result = json.loads(done.stdout)
    assert list(result) == [
        "version",
        "source",
        "page",
        "width",
        "height",
        "notation",
        "nodes",
        "edges",
        "texts",
    ]
    assert list(result["edges"][0]) == ["id", "kind", "source", "target", "box", "points", "score", "text"]
    assert graph_of(Diagram.from_json(done.stdout)) == SAMPLE_GRAPH


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.drawio", b"<?xml"), ("a.mmd", b"flowchart"), ("a.png", b"\x89PNG"), ("a.json", b"{")],
)
def test_the_suffix_picks_the_format(photo_file, tmp_path, name, start):
    assert main(["recognize", str(photo_file), "-o", str(tmp_path / name)]) == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_no_output_overwrites_another_or_an_input(photo, photo_file, tmp_path):
    cv2.imwrite(twin := str(tmp_path / "photo.png"), photo)
    assert main(["recognize", str(photo_file), twin, "--format", "svg", "-o", f"{tmp_path}/out/"]) == 0
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["photo-2.svg", "photo.svg"]
    before = photo_file.read_bytes()
    assert (
        subprocess.run(command("recognize", photo_file, "-o", photo_file), capture_output=True).returncode
        == 1
    )
    assert photo_file.read_bytes() == before


def test_a_failed_run_leaves_an_older_result_alone(tmp_path):
    (tmp_path / "out.json").write_text("older")
    assert main(["recognize", str(tmp_path / "gone.png"), "-o", str(tmp_path / "out.json")]) == 1
    assert (tmp_path / "out.json").read_text() == "older"


def test_doctor_checks_each_backend(capsys):
    assert main(["doctor"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split(",")[0] for line in lines if " ok, " in line and "cpu" in line] == [
        "onnxruntime on cpu",
        "torch on cpu",
    ]
    assert sum("cuda" in line for line in lines) == 3


def test_the_runtime_imports_neither_torch_nor_the_other_packages(photo_file):
    code = "import sys, runtime; runtime.Recognizer(device='cpu')(sys.argv[1]); print(*sys.modules)"
    assert not {"torch", "training", "export", "plugins", "onnx"} & set(run_python(code, photo_file).split())


def test_a_wheel_runs_outside_the_checkout_without_torch(tmp_path):
    def uv(*arguments):
        subprocess.run([sys.executable, "-m", "uv", "-q", *map(str, arguments)], check=True)

    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "runs", "build", "tests")
    )
    uv("venv", "--python", sys.executable, tmp_path / "env")
    uv("pip", "install", "--python", tmp_path / "env", source)
    shutil.move(source / "runtime/sample.jpg", tmp_path)
    shutil.rmtree(source)
    done = subprocess.run(
        [tmp_path / "env/bin/drawnnet", "recognize", "sample.jpg"], cwd=tmp_path, env={}, capture_output=True
    )
    assert graph_of(Diagram.from_json(done.stdout)) == SAMPLE_GRAPH
    assert not list(tmp_path.glob("env/lib/*/site-packages/torch"))
