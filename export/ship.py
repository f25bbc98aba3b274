"""Export the shipped checkpoints into the runtime's folder of models."""

from __future__ import annotations

import argparse
import shutil
import tempfile
from pathlib import Path

from export.to_onnx import export_onnx
from runtime.backends.model import CPU_FOLDER, SHIPPED_MODEL, part_path
from runtime.command import run_command
from training.checkpoint import SHIPPED_CHECKPOINTS, read_checkpoint

# The networks that are also shipped in 8 bits, for the CPU. The reader's one form in 8 bits suits every engine.
_IN_EIGHT_BITS = {"diagram": ("detector", "refiner", "inspector"), "math": ("encoder", "decoder")}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m export.ship", description=__doc__)
    parser.add_argument("--task", choices=list(SHIPPED_CHECKPOINTS), action="append", help="by default all")
    for task in parser.parse_args(argv).task or SHIPPED_CHECKPOINTS:
        checkpoint = SHIPPED_CHECKPOINTS[task]
        out = SHIPPED_MODEL.with_name(f"{checkpoint.stem}.onnx")
        print(*export_onnx(checkpoint, out, "int8" if task == "text" else "compact"), sep="\n")
        if task in _IN_EIGHT_BITS:
            with tempfile.TemporaryDirectory() as folder:
                trial, card = Path(folder, out.name), read_checkpoint(checkpoint)[0]
                export_onnx(checkpoint, trial, "uint8")
                for file in (part_path(trial, part, card) for part in _IN_EIGHT_BITS[task]):
                    print(shutil.copyfile(file, out.parent / CPU_FOLDER / file.name))


if __name__ == "__main__":
    run_command(main)
