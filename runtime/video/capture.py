"""Frames from a video file, a webcam or a GStreamer pipeline."""

from __future__ import annotations

import os
import re
import threading
import time
from collections.abc import Generator, Iterator

import cv2

from runtime.errors import InputError
from runtime.geometry import Array


def frames(source: str | int | os.PathLike[str], realtime: bool = False) -> Generator[Array]:
    """BGR frames. A camera gives its newest, and drops those that the caller was too slow for.

    A file gives every frame, or with `realtime` plays at its own speed, as a camera would.
    """
    name = source if isinstance(source, int) else os.fspath(source)
    is_file = isinstance(name, str) and os.path.isfile(name)
    capture = cv2.VideoCapture(name) if is_file else _open_camera(str(name))
    try:
        if not capture.isOpened():
            raise InputError(f"{source}: cannot be opened as a video, a webcam or a GStreamer pipeline")
        pause = 1 / (capture.get(cv2.CAP_PROP_FPS) or 30) if is_file and realtime else 0
        every = _read(capture, pause)
        yield from every if is_file and not realtime else newest(every)
    finally:
        capture.release()


def _open_camera(name: str) -> cv2.VideoCapture:
    if name.isdigit():
        return cv2.VideoCapture(int(name))
    if "!" not in name:
        raise InputError(f"{name}: no such file, and neither a webcam's number nor a GStreamer pipeline")
    if not re.search(r"GStreamer:\s+YES", cv2.getBuildInformation()):
        raise InputError("this OpenCV has no GStreamer; the one from apt or JetPack has")
    return cv2.VideoCapture(name, cv2.CAP_GSTREAMER)


def _read(capture: cv2.VideoCapture, pause: float) -> Iterator[Array]:
    due = time.monotonic()
    while (grabbed := capture.read())[0]:
        yield grabbed[1]
        due += pause
        time.sleep(max(0, due - time.monotonic()))


def newest(every: Iterator[Array]) -> Generator[Array]:
    """Drains `every` in a thread, and gives the latest frame whenever one is asked for."""
    arrived, stop = threading.Condition(), threading.Event()
    latest: list[Array] = []

    def drain() -> None:
        try:
            for frame in every:
                with arrived:
                    latest[:] = [frame]
                    arrived.notify()
                if stop.is_set():
                    break
        finally:
            with arrived:
                stop.set()
                arrived.notify()

    thread = threading.Thread(target=drain, daemon=True)
    thread.start()
    try:
        while True:
            with arrived:
                arrived.wait_for(lambda: latest or stop.is_set())
                if not latest:
                    return
                frame = latest.pop()
            yield frame
    finally:
        stop.set()
        thread.join()
