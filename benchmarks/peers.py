"""The peers' own environment. They are never dependencies: ultralytics is AGPL."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
ENVIRONMENT = Path(os.environ.get("DRAWNNET_PEERS", ROOT / ".venv-peers"))
_PACKAGES = ("ultralytics-opencv-headless", "rapidocr", "onnx", "onnxslim", "onnxruntime")


def peer_python() -> Path:
    if not (ENVIRONMENT / "ready").exists():
        uv = [sys.executable, "-m", "uv", "-q"]
        subprocess.run(
            [*uv, "venv", "--allow-existing", "--python", sys.executable, str(ENVIRONMENT)], check=True
        )
        subprocess.run([*uv, "pip", "install", "--python", str(ENVIRONMENT), *_PACKAGES], check=True)
        (ENVIRONMENT / "ready").touch()
    return ENVIRONMENT / "bin" / "python"


def run_contender(python: Path | str, *arguments: object) -> Any:
    """Run `benchmarks.contender` in a process of its own, and return what it reports."""
    environment = {
        **os.environ,
        "PYTHONPATH": str(ROOT),
        "YOLO_OFFLINE": "true",
        "YOLO_CONFIG_DIR": str(ENVIRONMENT),
    }
    command = [str(python), "-m", "benchmarks.contender", *map(str, arguments)]
    done = subprocess.run(command, env=environment, cwd=ENVIRONMENT, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])
