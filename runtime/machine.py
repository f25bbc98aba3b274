"""What this process has to work with."""

from __future__ import annotations

import ctypes
import os

# One process decodes too slowly to keep a GPU busy, and one thread waits too long on it.
WORKERS_PER_GPU, PAGES_AT_ONCE_ON_GPU = 4, 8


def usable_cores() -> int:
    """Not the machine's count, which libraries go by, but the cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def gpu_count() -> int:
    """Asks the driver itself, so that it works whichever backend is installed."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value
