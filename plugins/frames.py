"""A small grey copy of an array that another library holds on the GPU."""

from __future__ import annotations

from contextlib import closing
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plugins.cuda import Device, Workspace, device_of, wait_for_producer
from plugins.frame_plan import PLAN_SIZE, frame_fields, spread
from plugins.kernels import run_kernel

_device = cache(Device)


def reduce_frame(interface: dict[str, Any], factor: int) -> NDArray[np.uint8]:
    """The mean of each `factor` x `factor` block of a `__cuda_array_interface__` of uint8."""
    height, width = interface["shape"][:2]
    picture = np.empty((-(-height // factor), -(-width // factor)), np.uint8)
    fields = (*frame_fields(interface).values(), 0, 0, width, height, factor, *picture.shape[::-1])
    plan = np.pad(np.array(fields, np.int64), (0, PLAN_SIZE - len(fields)))
    with _device(device_of(interface["data"][0])).current(), closing(Workspace()) as workspace:
        wait_for_producer(interface)
        on_device, out = workspace.allocate(plan.nbytes), workspace.allocate(picture.nbytes)
        workspace.upload(on_device, plan)
        run_kernel(spread("grey_window"), (on_device, out, 0), workspace.stream)
        workspace.download(picture, out)
        workspace.wait()
    return picture
