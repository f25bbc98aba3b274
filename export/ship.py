"""Export the shipped checkpoints into the runtime's folder of models."""

from __future__ import annotations

import argparse
import shutil
import tempfile
from pathlib import Path

from export.to_onnx import export_onnx
from runtime.backends.model import CPU_FOLDER, SHIPPED_MODEL
from runtime.command import run_command
from training.checkpoint import SHIPPED_CHECKPOINTS

# How many of a model's networks, from the first, also get an 8-bit form for the CPU.
_IN_EIGHT_BITS = {"diagram": 2, "math": 1}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m export.ship", description=__doc__)
    parser.add_argument("--task", choices=list(SHIPPED_CHECKPOINTS), action="append", help="by default all")
    for task in parser.parse_args(argv).task or SHIPPED_CHECKPOINTS:
        checkpoint = SHIPPED_CHECKPOINTS[task]
        out = SHIPPED_MODEL.with_name(f"{checkpoint.stem}.onnx")
        print(*export_onnx(checkpoint, out, "compact"), sep="\n")
        if task in _IN_EIGHT_BITS:
            with tempfile.TemporaryDirectory() as folder:
                for file in export_onnx(checkpoint, Path(folder, out.name), "uint8")[: _IN_EIGHT_BITS[task]]:
                    print(shutil.copyfile(file, out.parent / CPU_FOLDER / file.name))


if __name__ == "__main__":
    run_command(main)
