"""Workers as Ray actors. Every machine must see the archive, and any model file, at the same path."""

from __future__ import annotations

import logging
from typing import Any

import ray

from runtime.errors import DeviceError, DrawnNetError
from runtime.machine import WORKERS_PER_GPU
from runtime.scan.job import Job, Outcome, PageWorker
from runtime.scan.state import Task
from runtime.scan.workers import Worker, WorkerLost


class _Actor:
    def start(self, job: Job) -> None:
        self._worker = PageWorker(job)

    def run(self, tasks: list[Task]) -> list[Outcome]:
        return self._worker(tasks)


class RayWorker(Worker):
    def __init__(self, job: Job, gpu_share: float) -> None:
        self._job, self._gpu_share = job, gpu_share
        self._actor: Any = None

    def run(self, tasks: list[Task], timeout: float) -> list[Outcome]:
        try:
            if self._actor is None:
                # Reserving no core lets a lost machine's workers start again on the others.
                actor = ray.remote(num_cpus=0, num_gpus=self._gpu_share, scheduling_strategy="SPREAD")(_Actor)
                self._actor = actor.remote()
                ray.get(self._actor.start.remote(self._job))
            return ray.get(self._actor.run.remote(tasks), timeout=timeout)  # type: ignore[no-any-return]
        except ray.exceptions.GetTimeoutError as error:
            raise TimeoutError from error
        except ray.exceptions.RayError as error:
            if isinstance(cause := getattr(error, "cause", None), DrawnNetError):
                raise cause from None
            raise WorkerLost from error

    def stop(self) -> None:
        actor, self._actor = self._actor, None
        if actor is not None:
            ray.kill(actor)


def ray_workers(job: Job, address: str, count: int | None) -> tuple[list[RayWorker], bool]:
    """A worker for each core, or a few for each GPU; and whether they have GPUs."""
    try:
        ray.init(address, logging_level=logging.ERROR, ignore_reinit_error=True)
    except ConnectionError as error:
        raise DeviceError(f"no Ray cluster at {address}: {error}") from error
    resources = ray.cluster_resources()
    gpus = 0 if job.options.device == "cpu" else int(resources.get("GPU", 0))
    count = count or gpus * WORKERS_PER_GPU or max(1, int(resources.get("CPU", 1)))
    share = 1 / -(-count // gpus) if gpus else 0
    return [RayWorker(job, int(share * 1000) / 1000) for _ in range(count)], gpus > 0
