"""Workers in processes of their own, so that a decoder that hangs or crashes costs one file."""

from __future__ import annotations

import multiprocessing
import signal
from abc import ABC, abstractmethod
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

from runtime.errors import DrawnNetError
from runtime.scan.job import Job, Outcome, PageWorker
from runtime.scan.state import Task

_TRIES = 3


class WorkerLost(Exception):
    """The worker's process ended before it answered."""


class Worker(ABC):
    _closed = False

    @abstractmethod
    def run(self, tasks: list[Task], timeout: float) -> list[Outcome]:
        """Starts the worker if need be. Raises `WorkerLost` or `TimeoutError`."""

    @abstractmethod
    def stop(self) -> None:
        """Ends the process; the next `run` starts another."""

    def close(self) -> None:
        self._closed = True
        self.stop()

    def run_guarded(self, tasks: list[Task], timeout: float) -> list[Outcome]:
        """Finds the page that is to blame. A lost worker may be nobody's fault, so that is tried again."""
        for _ in range(_TRIES):
            if self._closed:
                return []
            try:
                return self.run(tasks, timeout)
            except (WorkerLost, TimeoutError) as error:
                self.stop()
                if len(tasks) > 1:
                    return [outcome for task in tasks for outcome in self.run_guarded([task], timeout)]
                if isinstance(error, TimeoutError):
                    return [Outcome(tasks[0], error=f"took more than {timeout:g} seconds", was_fatal=True)]
        return [Outcome(tasks[0], error="crashed its decoder", was_fatal=True)]


class LocalWorker(Worker):
    def __init__(self, job: Job, device: str) -> None:
        self._job = replace(job, options=replace(job.options, device=device))
        self._process: Any = None

    def run(self, tasks: list[Task], timeout: float) -> list[Outcome]:
        try:
            if self._process is None:
                self._start()
            self._pipe.send(tasks)
            answered = self._pipe.poll(timeout)
            outcomes: list[Outcome] = self._receive() if answered else []
        except (EOFError, OSError) as error:
            raise WorkerLost from error
        if not answered:
            raise TimeoutError
        return outcomes

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, self._job), daemon=True)
        process.start()
        self._process = process
        theirs.close()
        self._receive()  # loading, and perhaps building an engine, is no page's time

    def _receive(self) -> Any:
        message = self._pipe.recv()
        if isinstance(message, DrawnNetError):
            raise message
        return message

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            process.join()


def _serve(pipe: Connection, job: Job) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the scan stops its workers itself
    try:
        try:
            worker = PageWorker(job)
            pipe.send("ready")
            while True:
                pipe.send(worker(pipe.recv()))
        except DrawnNetError as error:
            pipe.send(error)
    except (EOFError, ConnectionError):  # the scan was killed
        return
