"""Writing files so that a kill or a full disk never leaves half of one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PARTIAL_PATTERN = ".drawnnet-*.partial"


@contextmanager
def replacing(path: Path, draft_folder: Path | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete. Until then it lies in `draft_folder`."""
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = (draft_folder or path.parent) / PARTIAL_PATTERN.replace("*", os.urandom(8).hex())
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
