"""A scan's state in SQLite. It is the only truth: every other file is written from it or before it."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runtime.errors import InputError
from runtime.scan.walk import Entry

FORMAT_VERSION = 1
STATE_FILE = "scan.sqlite"
# A page with neither a result nor an error is still to do. Names are bytes, as not all are UTF-8.
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS pages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB, number INTEGER, stamp TEXT,
    count INTEGER DEFAULT 1, score REAL, result TEXT, error TEXT, UNIQUE (name, number));
PRAGMA user_version = {FORMAT_VERSION};
CREATE TEMP TABLE found (name BLOB PRIMARY KEY, stamp TEXT, error TEXT);
"""
_TO_DO = "result IS NULL AND error IS NULL"


@dataclass(frozen=True)
class Task:
    id: int
    name: str
    number: int


class State:
    def __init__(self, out: Path) -> None:
        self._out = out
        self._db = sqlite3.connect(out / STATE_FILE, timeout=1)
        try:
            # The lock lasts until the process ends, however it ends.
            self._db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        except sqlite3.OperationalError as error:
            self._db.close()
            if "locked" in str(error):
                raise InputError(f"{out}: another scan is writing to this folder") from error
            raise
        if self._one("PRAGMA user_version") > FORMAT_VERSION:
            self._db.close()
            raise InputError(f"{out}: was written by a newer DrawnNet; upgrade drawnnet")
        self._db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {_SCHEMA}")

    def close(self) -> None:
        self._db.close()

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row and row[0]

    def setting(self, name: str) -> Any:
        return json.loads(self._one("SELECT value FROM settings WHERE name = ?", name) or "null")

    def set_setting(self, name: str, value: object) -> None:
        with self._db:
            self._db.execute("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))

    def update_files(
        self, root: Path, entries: Iterable[Entry], restart: bool, forget: Callable[[Task, int], None]
    ) -> None:
        """Make the pages match the archive. `forget` is told of each page that goes, with its file's count."""
        db = self._db
        with db:
            db.executemany(
                "INSERT INTO found VALUES (?, ?, ?)",
                ((os.fsencode(e.name), e.stamp, e.error) for e in entries),
            )
            if not restart:
                self._check_same_archive(root)
            # What lies in a folder that cannot be read just now is not gone.
            stale = """? OR NOT (
                EXISTS (SELECT 1 FROM found f WHERE f.name = pages.name AND f.stamp IN (pages.stamp, ''))
                OR EXISTS (SELECT 1 FROM unreadable u WHERE substr(pages.name, 1, length(u.name)) = u.name))"""
            db.execute("CREATE TEMP TABLE unreadable AS SELECT name FROM found WHERE error IS NOT NULL")
            for row in db.execute(f"SELECT id, name, number, count FROM pages WHERE {stale}", (restart,)):
                forget(_task(row), row[3])
            db.execute(f"DELETE FROM pages WHERE stamp = '' OR {stale}", (restart,))
            db.execute("UPDATE pages SET error = NULL WHERE error IS NOT NULL")  # failures get another try
            db.execute("INSERT OR IGNORE INTO pages (name, number, stamp) SELECT name, 1, stamp FROM found")
            db.execute(
                f"UPDATE pages SET error = (SELECT error FROM found f WHERE f.name = pages.name) WHERE {_TO_DO}"
            )
        self.set_setting("folder", str(root.resolve()))

    def _check_same_archive(self, root: Path) -> None:
        """A wrong or unmounted folder must not wipe the results. A moved archive is fine."""
        moved = self.setting("folder") != str(root.resolve())
        shared = self._one(f"SELECT count(*) FROM pages JOIN found USING (name{', stamp' * moved})")
        has_files = self._one("SELECT count(*) FROM found WHERE error IS NULL")
        if self.counts()[0] and (not has_files or (moved and not shared)):
            raise InputError(
                f"{self._out}: holds the scan of other files than those in {root}; "
                "choose another --out, or discard it with --restart"
            )

    def next_tasks(self, after: int, most: int) -> list[Task]:
        query = f"SELECT id, name, number FROM pages WHERE id > ? AND {_TO_DO} ORDER BY id LIMIT ?"
        return [_task(row) for row in self._db.execute(query, (after, most))]

    def finish(
        self, task: Task, count: int, score: float | None, result: str | None, error: str | None
    ) -> int:
        """Record a page. A file's first page brings the others in; returns how many that added."""
        with self._db as db:
            db.execute(
                "UPDATE pages SET count = ?, score = ?, result = ?, error = ? WHERE id = ?",
                (count, score, result, error, task.id),
            )
            more = "INSERT OR IGNORE INTO pages (name, number, stamp, count) SELECT name, ?, stamp, count FROM pages WHERE id = ?"
            others = range(2, count + 1) if task.number == 1 else ()
            return max(0, db.executemany(more, ((number, task.id) for number in others)).rowcount)

    def counts(self) -> tuple[int, int, int]:
        """Pages done, pages failed, and all that are known."""
        done, failed, known = self._db.execute(
            "SELECT count(result), count(error), count(*) FROM pages"
        ).fetchone()
        return done, failed, known

    def results(self, doubtful_first: bool = False) -> Iterator[tuple[Task, int, str]]:
        # Sorting the ids alone keeps memory flat.
        order = "score, name, number" if doubtful_first else "name, number"
        for row in self._db.execute(
            f"SELECT id, name, number, count FROM pages WHERE result IS NOT NULL ORDER BY {order}"
        ):
            yield _task(row), row[3], self._one("SELECT result FROM pages WHERE id = ?", row[0])

    def failures(self) -> Iterator[tuple[Task, str]]:
        query = "SELECT id, name, number, error FROM pages WHERE error IS NOT NULL ORDER BY name, number"
        return ((_task(row), row[3]) for row in self._db.execute(query))


def _task(row: tuple[Any, ...]) -> Task:
    return Task(row[0], os.fsdecode(row[1]), row[2])
