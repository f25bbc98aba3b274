"""The pooling kernels as a torch layer, for inference on a GPU."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from plugins.kernels import launch
from plugins.operators import Pooling


class KernelPooling(nn.Module):
    def __init__(self, pooling: Pooling) -> None:
        super().__init__()
        self.pooling = pooling

    def forward(self, *inputs: Tensor) -> Tensor:
        planar = [tensor.contiguous() for tensor in inputs]
        out = planar[0].new_empty(self.pooling.output_shape(planar[0].shape))
        pointers, stream = [t.data_ptr() for t in planar], torch.cuda.current_stream().cuda_stream
        launch(
            self.pooling, pointers, out.data_ptr(), tuple(planar[0].shape), out.dtype == torch.float16, stream
        )
        return out.contiguous(memory_format=torch.channels_last)
