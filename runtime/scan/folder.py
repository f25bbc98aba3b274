"""The files of a scan's folder."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from runtime import writers
from runtime.files import PARTIAL_PATTERN, replacing
from runtime.scan.state import State, Task

RESULTS, FAILURES, REPORT = "results.jsonl", "failures.jsonl", "report.html"
_TEMPLATE = Path(__file__).with_name("report.html")


class Folder:
    def __init__(self, out: Path) -> None:
        self.out = out

    def path_of(self, task: Task, count: int, format: str) -> Path:
        """The input's whole name stays, so that `a.png` and `a.jpg` never share an output."""
        if format == "overlay":
            return self.out / "overlays" / str(task.id // 1000) / f"{task.id}.jpg"
        page = f".p{task.number}" if count > 1 else ""
        return self.out / format / f"{task.name}{page}{writers.suffix_of(format)}"

    def write_page(self, task: Task, count: int, files: dict[str, bytes]) -> None:
        for format, contents in files.items():
            with replacing(self.path_of(task, count, format), self.out) as file:
                file.write(contents)

    def remove_page(self, task: Task, count: int, formats: list[str]) -> None:
        for format in ("overlay", *formats):
            with suppress(OSError):  # it may never have been written
                self.path_of(task, count, format).unlink()

    def remove_partial_files(self) -> None:
        for file in self.out.glob(PARTIAL_PATTERN):
            file.unlink()

    def write_results(self, state: State) -> None:
        with replacing(self.out / RESULTS) as file:
            file.writelines(f"{result}\n".encode() for _, _, result in state.results())

    def append_result(self, result: str) -> None:
        """For whoever watches the file. The next run writes it anew, so a torn line does not last."""
        with (self.out / RESULTS).open("ab", buffering=0) as file:
            file.write(f"{result}\n".encode())

    def write_summaries(self, state: State) -> None:
        self.write_results(state)
        with replacing(self.out / FAILURES) as file:
            for task, error in state.failures():
                file.write(
                    json.dumps({"source": task.name, "page": task.number, "error": error}).encode() + b"\n"
                )
        before, after = _TEMPLATE.read_bytes().split(b"/*ROWS*/")
        with replacing(self.out / REPORT) as file:
            file.write(before)
            for task, error in state.failures():
                file.write(_row(source=task.name, page=task.number, error=error))
            for task, count, result in state.results(doubtful_first=True):
                file.write(self._page_row(task, count, json.loads(result)))
            file.write(after)

    def _page_row(self, task: Task, count: int, result: dict[str, list[dict[str, object]]]) -> bytes:
        parts = result["nodes"] + result["edges"]
        return _row(
            source=task.name,
            page=task.number,
            overlay=self.path_of(task, count, "overlay").relative_to(self.out).as_posix(),
            summary=f"{result['notation']}, {len(result['nodes'])} nodes, {len(result['edges'])} edges"
            if parts
            else "no diagram",
            score=min((part["score"] for part in parts), default=None),  # type: ignore[type-var]
            labels=[text["text"] for text in result["texts"] if text["text"]],
        )


def _row(**fields: object) -> bytes:
    """No `<` is left, so that no label can end the script that it is in."""
    return json.dumps(fields).replace("<", "\\u003c").encode() + b",\n"
