"""Runs a scan: walks the archive, keeps the workers busy, and records what they return."""

from __future__ import annotations

import errno
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from tqdm import tqdm

from runtime.diagram import Diagram
from runtime.errors import InputError
from runtime.scan.folder import FAILURES, REPORT, RESULTS, Folder
from runtime.scan.job import Job, Outcome, exports
from runtime.scan.state import STATE_FILE, State, Task
from runtime.scan.walk import walk
from runtime.scan.workers import Worker

_STRIKES = 3  # pages of one file that may hang or crash before the rest is given up


def scan(
    job: Job,
    out: Path,
    workers: Sequence[Worker],
    pages_at_once: int = 1,
    timeout: float = 120,
    restart: bool = False,
) -> tuple[int, int]:
    """Scan, or resume. Returns the numbers of pages done and failed, earlier runs' included."""
    if not job.folder.is_dir():
        raise InputError(f"{job.folder}: is not a folder")
    if job.folder.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{out}: the output folder must not be the archive, or hold it")
    taken = [name for name in (RESULTS, FAILURES, REPORT) if (out / name).exists()]
    if taken and not (out / STATE_FILE).exists():
        raise InputError(f"{out}: has a {taken[0]} that no scan here wrote; choose another --out")
    recipe = job.options.recipe()
    out.mkdir(parents=True, exist_ok=True)
    folder = Folder(out)
    try:
        with closing(State(out)) as state:
            _prepare(state, folder, job, recipe, restart)
            done, failed, known = state.counts()
            try:
                with tqdm(
                    total=known, initial=done + failed, unit="page", smoothing=0.05, disable=None
                ) as bar:
                    for outcome in _outcomes(state.next_tasks, workers, pages_at_once, timeout):
                        known += _record(state, folder, outcome)
                        bar.total = known
                        bar.update()
            except KeyboardInterrupt:
                folder.write_summaries(state)
                raise
            folder.write_summaries(state)
            return state.counts()[:2]
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{out}: {cause}; what was done is kept, so run again to resume") from error


def _prepare(state: State, folder: Folder, job: Job, recipe: dict[str, object], restart: bool) -> None:
    changed = [
        name for name, value in (state.setting("recipe") or recipe).items() if recipe.get(name) != value
    ]
    if changed and not restart and state.counts()[0]:
        raise InputError(
            f"{folder.out}: was scanned with another {' and '.join(changed)}; "
            "choose another --out, or scan everything again with --restart"
        )
    folder.remove_partial_files()
    ever_written = sorted({*(state.setting("formats written") or ()), *job.formats})
    state.set_setting("formats written", ever_written)
    entries = walk(job.folder, folder.out)
    state.update_files(job.folder, entries, restart, partial(folder.remove_page, formats=ever_written))
    state.set_setting("recipe", recipe)
    missing = tuple(name for name in job.formats if name not in (state.setting("formats") or ()))
    for task, count, result in state.results() if missing else ():
        folder.write_page(task, count, exports(Diagram.from_json(result), missing))
    state.set_setting("formats", job.formats)
    folder.write_results(state)


def _record(state: State, folder: Folder, outcome: Outcome) -> int:
    """Files first: a page counts as done only once everything that belongs to it is there."""
    try:
        folder.write_page(outcome.task, outcome.count, outcome.files)
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        outcome = replace(outcome, result=None, error="its name is too long to add a suffix to")
    added = state.finish(outcome.task, outcome.count, outcome.score, outcome.result, outcome.error)
    if outcome.result:
        folder.append_result(outcome.result)
    return added


def _outcomes(
    next_tasks: Callable[[int, int], list[Task]],
    workers: Sequence[Worker],
    pages_at_once: int,
    timeout: float,
) -> Iterator[Outcome]:
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)
    strikes: dict[str, int] = {}

    def run(tasks: list[Task]) -> list[Outcome]:
        hopeless = [task for task in tasks if strikes.get(task.name, 0) >= _STRIKES]
        outcomes = [Outcome(task, error="other pages of it hung or crashed") for task in hopeless]
        worker = idle.get()
        try:
            rest = [task for task in tasks if task not in hopeless]
            outcomes += worker.run_guarded(rest, timeout) if rest else []
        finally:
            idle.put(worker)
        for outcome in outcomes:
            if outcome.was_fatal:
                strikes[outcome.task.name] = strikes.get(outcome.task.name, 0) + 1
        return outcomes

    pool, last = ThreadPoolExecutor(len(workers)), 0
    running: set[Future[list[Outcome]]] = set()
    try:
        while True:
            # A queue behind the workers keeps them busy while results are written.
            while len(running) < 3 * len(workers) and (tasks := next_tasks(last, pages_at_once)):
                running.add(pool.submit(run, tasks))
                last = tasks[-1].id
            if not running:
                return
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for future in finished:
                yield from future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.close()
