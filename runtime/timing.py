"""Where the time goes. The pipeline calls `lap` after each stage, which costs nothing unless it is timed."""

from __future__ import annotations

import statistics
import threading
import time
from collections import defaultdict
from collections.abc import Callable

_clock = threading.local()


def lap(stage: str) -> None:
    """The time since the last lap on this thread went to `stage`."""
    if (seconds := getattr(_clock, "seconds", None)) is not None:
        now = time.perf_counter()
        seconds[stage] += now - _clock.last
        _clock.last = now


def time_stages(work: Callable[[], object], runs: int) -> tuple[list[float], dict[str, float]]:
    """The seconds of each run, and the median for each stage."""
    totals, stages = [], defaultdict(list)
    for _ in range(runs):
        _clock.seconds, _clock.last = defaultdict(float), (start := time.perf_counter())
        try:
            work()
            totals.append(time.perf_counter() - start)
            for stage, seconds in _clock.seconds.items():
                stages[stage].append(seconds)
        finally:
            _clock.seconds = None
    return totals, {stage: statistics.median(seconds) for stage, seconds in stages.items()}


def describe_stages(stages: dict[str, float]) -> str:
    return ", ".join(f"{stage} {1000 * seconds:.1f}" for stage, seconds in stages.items())
