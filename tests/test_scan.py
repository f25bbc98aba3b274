import errno
import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import cv2
import numpy as np
import psutil
import pytest
from PIL import Image

from runtime import Diagram, InputError
from runtime.cli import main
from runtime.options import Options
from runtime.scan.folder import Folder
from runtime.scan.job import Job
from runtime.scan.run import scan
from runtime.scan.state import State
from runtime.scan.workers import LocalWorker
from tests.helpers import SAMPLE_GRAPH, browser_page, command, graph_of

KILLS = int(os.environ.get("DRAWNNET_KILLS", 8))


@pytest.fixture
def archive(tmp_path, ink):
    folder = tmp_path / "archive"
    (folder / "sub dir/图").mkdir(parents=True)
    page = Image.fromarray(255 - ink)
    for name in ("a.png", "a.jpg", "sub dir/图/é.TIF"):
        page.save(folder / name)
    page.save(folder / "no suffix", "PNG")
    page.save(
        folder / "book.pdf", save_all=True, append_images=[page.point(lambda _: 255), page], resolution=100
    )
    (folder / "notes.txt").write_text("not a page")
    (folder / "sub dir/loop").symlink_to(folder)
    (folder / "again.png").symlink_to(folder / "a.png")
    return folder


PAGES = [
    ("a.jpg", 1),
    ("a.png", 1),
    ("book.pdf", 1),
    ("book.pdf", 2),
    ("book.pdf", 3),
    ("no suffix", 1),
    ("sub dir/图/é.TIF", 1),
]


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def pages_in(out):
    return [(result["source"], result["page"]) for result in lines_of(out / "results.jsonl")]


def run_scan(archive, out, *options):
    return main(["scan", str(archive), "--out", str(out), "--workers", "1", *options])


def test_every_page_is_read_once_and_failures_are_listed(archive):
    out = archive / "out"
    (archive / "broken.jpg").write_bytes((archive / "a.jpg").read_bytes()[:3000])
    for _ in range(2):
        assert run_scan(archive, out, "--format", "drawio,jflap") == 1
        assert pages_in(out) == PAGES
    assert graph_of(Diagram.from_json((out / "results.jsonl").read_text().splitlines()[4])) == SAMPLE_GRAPH
    ((source, error),) = [
        (failure["source"], failure["error"]) for failure in lines_of(out / "failures.jsonl")
    ]
    assert source == "broken.jpg" and "truncated" in error
    written = sorted(file.relative_to(out / "drawio").as_posix() for file in out.rglob("*.drawio"))
    assert written == [
        f"{n}.drawio"
        for n in ("a.jpg", "a.png", "book.pdf.p1", "book.pdf.p3", "no suffix", "sub dir/图/é.TIF")
    ]


def test_changes_are_noticed(archive, tmp_path):
    out = tmp_path / "out"
    run_scan(archive, out)
    untouched = {file: file.stat().st_mtime_ns for file in out.rglob("*.jpg")}
    cv2.imwrite(str(archive / "a.png"), np.full((50, 50), 255, np.uint8))
    (archive / "book.pdf").unlink()
    archive = archive.rename(tmp_path / "moved")
    for link in ("again.png", "sub dir/loop"):
        (archive / link).unlink()
    run_scan(archive, out, "--format", "svg")
    assert [(r["source"], len(r["nodes"])) for r in lines_of(out / "results.jsonl")][:3] == [
        ("a.jpg", 7),
        ("a.png", 0),
        ("no suffix", 7),
    ]
    assert sum(untouched.get(file) == file.stat().st_mtime_ns for file in out.rglob("*.jpg")) == 3
    assert len(list(out.rglob("*.svg"))) == 3
    with pytest.raises(InputError, match=r"another text setting.*--restart"):
        run_scan(archive, out, "--no-text")
    (tmp_path / "unmounted").mkdir()
    with pytest.raises(InputError, match="other files"):
        run_scan(tmp_path / "unmounted", out)
    assert len(pages_in(out)) == 4
    run_scan(archive, out, "--no-text", "--restart")
    assert {text["text"] for result in lines_of(out / "results.jsonl") for text in result["texts"]} == {None}


def test_a_folder_that_is_in_use_foreign_or_newer_is_refused(archive, tmp_path):
    (tmp_path / "results.jsonl").write_text("someone's")
    with pytest.raises(InputError, match="must not be the archive"):
        run_scan(archive, tmp_path)
    (out := tmp_path / "out").mkdir()
    (tmp_path / "results.jsonl").rename(out / "results.jsonl")
    with pytest.raises(InputError, match="no scan here wrote"):
        run_scan(archive, out)
    with closing(State(out)):
        second = subprocess.run(command("scan", archive, "--out", out), capture_output=True, text=True)
    assert second.returncode == 1 and "another scan" in second.stderr
    with closing(sqlite3.connect(out / "scan.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer"):
        run_scan(archive, out)


def test_a_full_disk_loses_nothing(archive, tmp_path, monkeypatch):
    def half_a_line(self, result):
        with (self.out / "results.jsonl").open("a") as file:
            file.write(result[:20])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"No space.*resume"):
        patch.setattr(Folder, "append_result", half_a_line)
        run_scan(archive, tmp_path / "out")
    assert run_scan(archive, tmp_path / "out") == 0
    assert pages_in(tmp_path / "out") == PAGES


class Unlucky(LocalWorker):
    """Its process freezes on one file and dies on another, as with a faulty decoder."""

    def run(self, tasks, timeout):
        super().run([], 60)
        for task in tasks:
            if fate := {"a.jpg": signal.SIGSTOP, "a.png": signal.SIGKILL}.get(task.name):
                os.kill(self._process.pid, fate)
        return super().run(tasks, timeout if any(task.name == "a.jpg" for task in tasks) else 60)


def test_a_hang_or_a_crash_costs_that_file_alone(archive, tmp_path):
    job = Job(archive, Options(read_text=False))
    assert scan(job, tmp_path / "out", [Unlucky(job, "cpu")], pages_at_once=3, timeout=0.2) == (5, 2)
    assert [f["error"] for f in lines_of(tmp_path / "out/failures.jsonl")] == [
        "took more than 0.2 seconds",
        "crashed its decoder",
    ]


def many_pages(folder, ink, count):
    folder.mkdir()
    page = Image.fromarray(255 - ink).reduce(2)
    page.save(folder / "many.tif", save_all=True, append_images=[page] * 9)
    for index in range(count - 10):
        page.save(folder / f"{index}.jpg")
    return sorted(
        [(f"{index}.jpg", 1) for index in range(count - 10)] + [("many.tif", n + 1) for n in range(10)]
    )


def wait_for_results(process, out, count):
    while process.poll() is None and not (
        (out / "results.jsonl").exists() and (out / "results.jsonl").read_bytes().count(b"\n") >= count
    ):
        time.sleep(0.005)


def test_kills_at_random_moments_lose_and_double_no_page(ink, tmp_path):
    expected, out, rng = many_pages(tmp_path / "in", ink, 20 + 8 * KILLS), tmp_path / "out", random.Random(0)
    scanning = command(
        "scan", tmp_path / "in", "--out", out, "--no-text", "--format", "csv", "--workers", "2"
    )
    for kill in range(KILLS):
        with subprocess.Popen(scanning, start_new_session=True, stderr=subprocess.DEVNULL) as process:
            if kill % 3:  # while it works; the others fall while it starts and recovers
                done = (
                    (out / "results.jsonl").read_bytes().count(b"\n")
                    if (out / "results.jsonl").exists()
                    else 0
                )
                wait_for_results(process, out, done + 2)
            time.sleep(rng.uniform(0, 0.04) if kill % 3 else rng.uniform(0.1, 0.5))
            assert process.poll() is None
            os.killpg(process.pid, signal.SIGKILL)
    subprocess.run(scanning, check=True, capture_output=True)
    assert pages_in(out) == expected
    assert len(list(out.rglob("*.csv"))) == len(list(out.rglob("*.jpg"))) == len(expected)
    assert not list(out.rglob("*.partial"))


def test_a_ray_cluster_gives_the_same_results_though_a_worker_is_killed(ink, tmp_path):
    many_pages(tmp_path / "in", ink, 60)
    run_scan(tmp_path / "in", tmp_path / "local", "--no-text")
    scanning = command(
        "scan", tmp_path / "in", "--out", tmp_path / "ray", "--no-text", "--ray", "local", "--workers", "2"
    )
    quiet = {**os.environ, "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with subprocess.Popen(scanning, env=quiet) as process:
        wait_for_results(process, tmp_path / "ray", 5)
        actors = [
            p
            for p in psutil.Process(process.pid).children(recursive=True)
            if "_Actor" in " ".join(p.cmdline())
        ]
        actors[0].kill()
    assert process.returncode == 0
    assert lines_of(tmp_path / "ray/results.jsonl") == lines_of(tmp_path / "local/results.jsonl")


def test_the_report_shows_overlays_and_searches_labels(archive, tmp_path):
    (archive / "<b>x<script>.png").write_bytes(b"")
    run_scan(archive, tmp_path / "out")
    with browser_page() as page:
        page.goto((tmp_path / "out/report.html").as_uri())
        assert page.locator("article h2").first.inner_text() == "<b>x<script>.png, page 1"
        scores = [
            float(text.split()[-1]) for text in page.locator("p:has-text('lowest score')").all_inner_texts()
        ]
        assert scores == sorted(scores) and len(scores) == 6
        page.wait_for_function("document.images[0].naturalWidth > 0")
        page.fill("#search", "BOOK start")
        assert page.locator("article").count() == 2


def test_the_search_example_finds_a_label(archive, tmp_path):
    run_scan(archive, tmp_path / "out")
    done = subprocess.run(
        [sys.executable, "-m", "examples.search_archive", tmp_path / "out", "start"],
        capture_output=True,
        text=True,
    )
    assert len(done.stdout.splitlines()) == 6
