import json
import threading

import cv2
import numpy as np
import pytest

from benchmarks.scenes import shaky_frames
from runtime import InputError, Recognizer
from runtime.cli import main
from runtime.video.capture import frames, newest
from tests.helpers import SAMPLE_GRAPH, graph_of


class Counting(Recognizer):
    recognitions = 0

    def recognize_page(self, page):
        self.recognitions += 1
        return super().recognize_page(page)


@pytest.fixture
def counting():
    return Counting(device="cpu")


def named_graph(diagram):
    return {(n.id, n.kind, n.text) for n in diagram.nodes}, {
        (e.id, e.source, e.target) for e in diagram.edges
    }


def with_hand(frame, x, y):
    frame = frame.copy()
    cv2.line(frame, (x, y), (x + 250, y + 600), (60, 50, 45), 110)
    cv2.ellipse(frame, (x, y), (75, 100), -20, 0, 360, (125, 155, 205), -1)
    return frame


def test_a_still_scene_is_recognised_once(counting, photo):
    diagrams = list(counting.stream(shaky_frames(photo, 12, shake=0)))
    assert counting.recognitions == 1 and diagrams[-1] == diagrams[0]
    diagrams[0].nodes[0].text = "edited"
    assert diagrams[1].nodes[0].text == "Start"


def test_a_shaky_video_keeps_its_graph_and_follows_the_drawing(counting, recognizer, photo):
    video = list(shaky_frames(photo, 40))
    diagrams = list(counting.stream(video))
    assert graph_of(diagrams[0]) == SAMPLE_GRAPH
    assert all(named_graph(diagram) == named_graph(diagrams[0]) for diagram in diagrams)
    assert np.allclose(diagrams[-1].nodes[0].box, recognizer(video[-1]).nodes[0].box, atol=8)
    assert counting.recognitions <= 3


def test_the_diagram_is_held_while_a_hand_passes(counting, photo):
    video = [photo, *(with_hand(photo, x, 450) for x in range(850, 100, -50)), photo]
    diagrams = list(counting.stream(video))
    assert all(named_graph(diagram) == named_graph(diagrams[0]) for diagram in diagrams)


def test_a_growing_drawing_keeps_its_ids_even_behind_a_hand(counting, photo):
    begun = photo.copy()
    begun[:132] = photo[:30].mean((0, 1))
    begun, whole = (cv2.medianBlur(frame, 3) for frame in (begun, photo))
    first, second = counting.stream([begun, with_hand(whole, 640, 560)])
    assert len(first.nodes) == 6 and graph_of(second) == SAMPLE_GRAPH
    assert {(n.id, n.kind) for n in first.nodes} < {(n.id, n.kind) for n in second.nodes}


def test_another_picture_or_a_wiped_board_shows_at_once(counting, recognizer, ink):
    pages = [255 - ink, 255 - ink[::-1].copy(), np.full_like(ink, 255), 255 - ink]
    assert [graph_of(d) for d in counting.stream(pages)] == [graph_of(recognizer(page)) for page in pages]


def test_live_prints_a_line_when_the_graph_changes(photo, tmp_path, capsys):
    writer = cv2.VideoWriter(
        video := str(tmp_path / "v.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (1280, 720)
    )
    for frame in shaky_frames(photo, 10, size=(1280, 720)):
        writer.write(frame)
    writer.release()
    assert main(["live", video, "-o", str(tmp_path / "board.mmd")]) == 0
    assert [len(json.loads(line)["nodes"]) for line in capsys.readouterr().out.splitlines()] == [7]
    assert "Start" in (tmp_path / "board.mmd").read_text()
    with pytest.raises(InputError, match="no such file"):
        next(frames(tmp_path / "gone.avi"))


def test_a_slow_reader_gets_the_newest_frame():
    go, done = threading.Event(), threading.Event()

    def camera():
        yield 0
        go.wait()
        yield from range(1, 10)
        done.set()

    latest = newest(camera())
    assert next(latest) == 0
    go.set()
    done.wait()
    assert list(latest) == [9]
