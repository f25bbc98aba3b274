"""Finds the files of an archive, each once, whatever links there are."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runtime.inputs import looks_readable

# A file with one of these is expected to be readable, and is listed as a failure if it is not.
_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".png",
    ".tif",
    ".tiff",
    ".webp",
    ".bmp",
    ".gif",
    ".heic",
    ".heif",
    ".pdf",
    ".inkml",
)


@dataclass(frozen=True)
class Entry:
    name: str  # relative to the archive, with forward slashes
    stamp: str = ""  # changes when the file does
    error: str | None = None


def walk(root: Path, out: Path) -> Iterator[Entry]:
    """Links are followed last, and only to what was not reached without them."""
    walked, links = [out.resolve()], [root]
    for link in links:
        target = Path(os.path.realpath(link))
        if link == root or not any(target.is_relative_to(done) for done in walked):
            yield from _entries(link, root, set(walked), links)
            walked.append(target)


def _entries(path: Path, root: Path, skipped: set[Path], links: list[Path]) -> Iterator[Entry]:
    name = path.relative_to(root).as_posix()
    try:
        if path.is_dir():
            for part in () if path.resolve() in skipped else sorted(os.listdir(path)):
                if (path / part).is_symlink():
                    links.append(path / part)
                elif not part.startswith("._"):  # macOS's notes on a file, under that file's suffix
                    yield from _entries(path / part, root, skipped, links)
        elif path.suffix.lower() in _SUFFIXES or (path.is_file() and looks_readable(path)):
            status = path.stat()
            error = None if path.is_file() else "not a regular file"
            yield Entry(name, f"{status.st_size} {status.st_mtime_ns}", error)
    except OSError as error:
        yield Entry(name, error=error.strerror)
