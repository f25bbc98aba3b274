"""Train DrawnNet. Run the same command again to resume."""

from __future__ import annotations

import argparse
import os

import cv2
import torch
from torch import distributed

from runtime.command import run_command
from training.config import load_config
from training.trainer import Trainer


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m training.train", description=__doc__)
    parser.add_argument(
        "config",
        help="a YAML file, or a built-in config: small, refiner, inspector, reader, lines, math, commercial, paper",
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="such as minutes=30")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--stop-after", type=float, metavar="MINUTES", help="save and pause")
    arguments = parser.parse_intermixed_args(argv)
    config = load_config(arguments.config, arguments.overrides)

    # Pages come in many shapes, and oneDNN compiles its kernels anew for each one it forgets.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32768")
    cv2.setNumThreads(0)
    device = torch.device("cpu")
    if arguments.device == "cuda" or (arguments.device == "auto" and torch.cuda.is_available()):
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if "RANK" in os.environ:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        Trainer(config, device).run(arguments.stop_after)
    finally:
        if distributed.is_initialized():
            distributed.destroy_process_group()


if __name__ == "__main__":
    run_command(main)
