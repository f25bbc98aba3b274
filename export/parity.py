"""Checks that an exported network computes what the checkpoint does."""

from __future__ import annotations

import math
from collections import defaultdict

import numpy as np

from export.samples import Batch
from runtime.backends.model import Network
from runtime.errors import ModelError

# The largest root-mean-square error of any output, as a share of that output's own size.
TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2, "compact": 0.05, "int8": 0.25, "uint8": 0.25}


def check_parity(exported: Network, reference: Network, batches: list[Batch], tolerance: float) -> float:
    """The worst error, or a `ModelError` if it is past the tolerance."""
    errors, sizes = defaultdict[str, float](float), defaultdict[str, float](float)
    for batch in batches:
        outputs = exported(*batch)
        for name, expected in reference(*batch).items():
            if name not in outputs or outputs[name].shape != expected.shape:
                raise ModelError(f"the export's output {name!r} is missing or has the wrong shape")
            errors[name] += float(np.square(outputs[name] - expected).sum())
            sizes[name] += float(np.square(expected).sum())
    shares = {name: math.sqrt(error / (sizes[name] + 1e-12)) for name, error in errors.items()}
    for name, share in shares.items():
        if not share <= tolerance:
            raise ModelError(f"the export differs from torch: {name!r} by {share:.2g}, past {tolerance}")
    return max(shares.values())
