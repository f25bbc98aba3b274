import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import settings

from runtime import Recognizer
from tests.gpu_stand_ins import compile_for_cpu
from tests.helpers import program
from training.synthesis.sample import draw_sample, on_squared_paper

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
# Commands that the tests start import this checkout, from whatever folder they run in.
os.environ["PYTHONPATH"] = os.pathsep.join(
    [str(Path(__file__).parent.parent), os.environ.get("PYTHONPATH", "")]
)


@pytest.fixture(scope="session")
def recognizer():
    return Recognizer(device="cpu")


@pytest.fixture(scope="session")
def ink():
    """The sample flowchart's strokes, 255 on 0."""
    return np.pad(draw_sample().ink, 40)


@pytest.fixture(scope="session")
def photo(ink):
    return on_squared_paper(ink, 20)


@pytest.fixture
def photo_file(photo, tmp_path):
    cv2.imwrite(str(tmp_path / "photo.jpg"), photo)
    return tmp_path / "photo.jpg"


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("DRAWNNET_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("needs the data sets: set DRAWNNET_DATA")
    return folder


@pytest.fixture(scope="session")
def node_modules():
    folder = Path(__file__).parent / "consumers"
    if not (folder / "node_modules").exists():
        subprocess.run(
            [program("npm"), "ci", "--ignore-scripts"], cwd=folder, check=True, capture_output=True
        )
    return folder / "node_modules"


@pytest.fixture(scope="session")
def launch_on_cpu(tmp_path_factory):
    return compile_for_cpu(tmp_path_factory.mktemp("kernels"))
