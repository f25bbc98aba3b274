"""Checks that an exported network computes what the checkpoint does."""

from __future__ import annotations

import numpy as np

from runtime.backends.model import Network
from runtime.errors import ModelError
from runtime.geometry import Array

# The largest root-mean-square error of any output, as a share of that output's own size.
TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2, "int8": 0.25}


def check_parity(exported: Network, reference: Network, batches: list[Array], tolerance: float) -> float:
    """The worst error, or a `ModelError` if it is past the tolerance."""
    worst = 0.0
    for batch in batches:
        outputs = exported(batch)
        for name, expected in reference(batch).items():
            if name not in outputs or outputs[name].shape != expected.shape:
                raise ModelError(f"the export's output {name!r} is missing or has the wrong shape")
            error = float(np.linalg.norm(outputs[name] - expected) / (np.linalg.norm(expected) + 1e-6))
            if not error <= tolerance:
                raise ModelError(f"the export differs from torch: {name!r} by {error:.2g}, past {tolerance}")
            worst = max(worst, error)
    return worst
