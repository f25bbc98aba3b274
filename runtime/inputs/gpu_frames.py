"""A frame in GPU memory. A GPU backend reads it in place; what else needs pixels gets a small grey copy."""

from __future__ import annotations

from typing import Any

import numpy as np

from runtime.errors import DeviceError
from runtime.geometry import Array
from runtime.inputs.images import check_array
from runtime.inputs.page import Page


def gpu_page(frame: Any) -> Page:
    interface = frame.__cuda_array_interface__
    check_array(tuple(interface["shape"]), np.dtype(interface["typestr"]))
    height, width = interface["shape"][:2]

    def decode(scale: float) -> Array:
        try:
            from plugins.cuda import CudaError
            from plugins.frames import reduce_frame
        except ImportError as error:
            raise DeviceError(f"{error} (the `gpu` extra of drawnnet installs it)") from error
        try:
            return reduce_frame(frame.__cuda_array_interface__, max(1, int(1 / scale)))
        except CudaError as error:
            raise DeviceError(f"cannot read the frame on the GPU: {error}") from error

    return Page(None, width, height, decode, frame=frame)
