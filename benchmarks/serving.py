"""Sixteen clients against `drawnnet serve` on loopback: answers, errors, speed and memory."""

from __future__ import annotations

import argparse
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.scenes import write_inputs

_CLIENTS = 16


@contextmanager
def running_server(*options: str) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "runtime", "serve", "--port", str(port), *options]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}", psutil.Process(process.pid)
        finally:
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.serving", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder:
        uploads = {name: file.read_bytes() for name, file in write_inputs(Path(folder)).items()}
    with running_server() as (url, server), httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        expected = {}
        for name, upload in uploads.items():
            answers = [client.post("/v1/recognize", content=upload) for _ in range(15)]
            expected[upload] = answers[0].text
            print(
                f"{name}: {sorted(a.elapsed.total_seconds() for a in answers)[7] * 1000:.0f} ms for one client"
            )

        def keep_asking(first: int, until: float) -> Counter[str]:
            counts, order = Counter[str](), list(expected)
            while time.monotonic() < until:
                upload = order[(first + counts.total()) % len(order)]
                answer = client.post("/v1/recognize", content=upload)
                right = answer.text == expected[upload]
                counts["right" if right else "wrong" if answer.is_success else str(answer.status_code)] += 1
            return counts

        def load(clients: int, duration: float) -> Counter[str]:
            with ThreadPoolExecutor(clients) as pool:
                return sum(
                    pool.map(keep_asking, range(clients), [time.monotonic() + duration] * clients), Counter()
                )

        load(2, 2)
        before, counts = server.memory_info().rss, load(_CLIENTS, seconds)
        after = server.memory_info().rss
    print(f"{_CLIENTS} clients for {seconds:g} s: {dict(counts)}, {counts['right'] / seconds:.1f} a second")
    print(f"memory: {before >> 20} MB before, {after >> 20} MB after ({after / before - 1:+.0%})")


if __name__ == "__main__":
    main()
