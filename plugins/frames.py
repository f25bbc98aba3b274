"""Runs the frame kernel on an array that another library holds on the GPU."""

from __future__ import annotations

from contextlib import closing
from functools import cache
from typing import Any

import numpy as np
from cuda.bindings import driver
from numpy.typing import NDArray

from plugins.cuda import Device, Workspace, call
from plugins.kernels import run_kernel
from plugins.operators import frame_launch

_device = cache(Device)


def reduce_frame(interface: dict[str, Any], factor: int) -> NDArray[np.uint8]:
    """`interface` is a `__cuda_array_interface__` of uint8: (H, W) or (H, W, colours)."""
    pointer, (height, width) = interface["data"][0], interface["shape"][:2]
    picture = np.empty((-(-height // factor), -(-width // factor)), np.uint8)
    call(driver.cuInit, 0)
    ordinal = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    with _device(int(call(driver.cuPointerGetAttribute, ordinal, pointer))).current():
        call(driver.cuCtxSynchronize)  # torch does not say which stream is still writing the frame
        with closing(Workspace()) as workspace:
            out = workspace.allocate(picture.nbytes)
            run_kernel(frame_launch(interface, factor), (pointer, out), workspace.stream)
            workspace.download(picture, out)
            workspace.wait()
    return picture
