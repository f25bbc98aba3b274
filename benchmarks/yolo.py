"""The peer: ultralytics YOLO11n-pose at 640 px. Its weights are random, as only its speed is compared."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

_CONFIG, _PLAIN, _TUNED = "yolo11n-pose.yaml", Path("yolo11n-pose.onnx"), Path("yolo11n-pose-uint8.onnx")


def load(form: str, device: str) -> Callable[[str], Any]:
    """As its users run it, or "tuned" as DrawnNet is: 8 bits on a CPU, FP16 and a CUDA graph on a GPU."""
    from ultralytics import YOLO

    if form == "tuned" and device != "cpu":
        return _in_cuda_graph(YOLO(_CONFIG).model, device)
    if not _PLAIN.exists():
        YOLO(_CONFIG).export(format="onnx", imgsz=640)
    if form == "tuned" and not _TUNED.exists():
        _quantize()
    peer = YOLO(_TUNED if form == "tuned" else _PLAIN, task="pose")
    return lambda file: len(peer(file, device=device, verbose=False)[0].boxes)


def _quantize() -> None:
    import onnx
    from onnxruntime import quantization

    class Noise(quantization.CalibrationDataReader):
        feeds = iter([{"images": np.random.default_rng(0).random((1, 3, 640, 640), np.float32)}])

        def get_next(self) -> Any:
            return next(self.feeds, None)

    # The decoding of boxes, after the last convolution, stays float.
    nodes = list(onnx.load(_PLAIN).graph.node)
    last = max(index for index, node in enumerate(nodes) if node.op_type == "Conv")
    quantization.quantize_static(
        _PLAIN,
        _TUNED,
        Noise(),
        op_types_to_quantize=["Conv", "Sigmoid", "Mul", "Add", "Concat", "Split", "MaxPool", "Resize"],
        nodes_to_exclude=[node.name for node in nodes[last + 1 :]],
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def _in_cuda_graph(model: Any, device: str) -> Callable[[str], Any]:
    """From a 1080p frame in host memory, whichever file it is given: upload, letterbox, network and NMS."""
    import torch
    from ultralytics.utils.nms import non_max_suppression

    model = model.fuse().to(device).half().eval().requires_grad_(False)
    frame = torch.randint(0, 256, (1, 1080, 1920, 3), dtype=torch.uint8)
    given, graph = frame.to(device), torch.cuda.CUDAGraph()

    def predict() -> Any:
        small = torch.nn.functional.interpolate(
            given.permute(0, 3, 1, 2).half() / 255, (360, 640), mode="bilinear"
        )
        return model(torch.nn.functional.pad(small, (0, 0, 12, 12)))[0]

    predict()
    with torch.cuda.graph(graph):
        output = predict()

    def run(_: str) -> int:
        given.copy_(frame)
        graph.replay()
        return len(non_max_suppression(output, nc=model.model[-1].nc)[0].cpu())

    return run
