import io
import json
import os
import socket
import tarfile
from pathlib import Path

import cv2
import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.scenes import framed
from benchmarks.serving import running_server
from runtime import Diagram, Formula
from runtime.geometry import simplified
from runtime.inputs import open_page
from runtime.inputs.strokes import draw_strokes
from tests.formulas import SAMPLE_LATEX, SAMPLE_STROKES, as_inkml, strokes_of, written
from tests.helpers import SAMPLE_GRAPH, browser_page, graph_of
from training.synthesis.sample import sketch_sample


@pytest.fixture(scope="module")
def server():
    with (
        running_server("--queue", "2", "--max-upload", "2") as (url, _),
        httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
    ):
        yield client


def test_raw_and_form_uploads_agree_with_the_library(server, recognizer, photo_file):
    contents = photo_file.read_bytes()
    for response in (
        server.post("/v1/recognize", content=contents),
        server.post("/v1/recognize", files={"file": contents}),
    ):
        assert Diagram.from_json(response.text).nodes == recognizer(contents).nodes
    assert server.post("/v1/recognize?format=mermaid", content=contents).text == recognizer(contents).export(
        "mermaid"
    )


def test_pages_come_a_line_each_or_by_number(server, ink):
    page = Image.fromarray(255 - ink)
    page.save(buffer := io.BytesIO(), "PDF", save_all=True, append_images=[page])

    def post(query):
        return server.post(f"/v1/recognize?{query}", content=buffer.getvalue())

    assert [json.loads(line)["page"] for line in post("").text.splitlines()] == [1, 2]
    assert post("page=2").json()["page"] == 2
    assert (post("page=3").status_code, post("format=svg").status_code) == (400, 400)


def test_paths_junk_and_large_uploads_are_refused(server, photo_file):
    for contents in (b"", str(photo_file).encode(), b"<ink><trace>x</trace></ink>"):
        assert server.post("/v1/recognize", content=contents).status_code == 400
    assert server.post("/v1/export?format=svg", content=b'{"version": 1}').status_code == 400
    assert server.post("/v1/recognize", content=bytes(3 << 20)).status_code == 413
    assert server.post("/v1/recognize", content=(bytes(1 << 20) for _ in range(3))).status_code == 413


def test_a_full_queue_answers_503_and_recovers(server, photo_file):
    stalled = [socket.create_connection(("127.0.0.1", server.base_url.port)) for _ in range(2)]
    for connection in stalled:
        connection.sendall(b"POST /v1/recognize HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n")
    assert any(server.get("/health").json()["queued"] == 2 for _ in range(500))
    assert server.post("/v1/recognize", content=photo_file.read_bytes()).status_code == 503
    for connection in stalled:
        connection.close()
    assert any(server.get("/health").json()["queued"] == 0 for _ in range(500))
    assert server.post("/v1/recognize", content=photo_file.read_bytes()).status_code == 200


@pytest.fixture
def page(server, photo, tmp_path, request):
    frame = cv2.cvtColor(framed(photo, (1280, 720)), cv2.COLOR_BGR2YUV_I420).tobytes()
    (camera := tmp_path / "camera.y4m").write_bytes(
        b"YUV4MPEG2 W1280 H720 F5:1 Ip A1:1 C420\nFRAME\n" + frame
    )
    fake_camera = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={camera}",
    ]
    with browser_page(*fake_camera) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(str(server.base_url))
        page.wait_for_selector("#format option", state="attached")
        yield page
        page.screenshot(
            path=Path(os.environ.get("DRAWNNET_SCREENSHOTS", tmp_path), f"{request.node.name}.png")
        )
        assert all(url.removeprefix("blob:").startswith(str(server.base_url)) for url in asked)


def downloaded(page, format):
    page.select_option("#format", format)
    with page.expect_download() as download:
        page.click("#download")
    return download.value.path().read_text(encoding="utf-8")


def replay(page, stroke):
    canvas = page.locator("#canvas").bounding_box()
    first, *rest = (simplified(stroke, 0.4) + [canvas["x"], canvas["y"]]).tolist()
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up()


def expect_the_sample(page):
    expect(page.locator("#status")).to_have_text("flowchart: 7 nodes, 7 edges", timeout=30000)


def test_a_photo_is_corrected_and_downloaded(page, photo_file):
    page.set_input_files("#file", photo_file)
    expect_the_sample(page)
    page.get_by_label("label of n1").fill("</script><b>go")
    page.get_by_label("reverse e1").click()
    page.get_by_label("remove e2").click()
    page.click("#add")
    page.get_by_label("target of added1").select_option("n3")
    diagram = Diagram.from_json(downloaded(page, "json"))
    assert diagram.nodes[0].text == "</script><b>go"
    assert [(e.source, e.target) for e in diagram.edges if e.id in ("e1", "e2", "added1")] == [
        ("n2", "n1"),
        ("n1", "n3"),
    ]
    assert "&lt;/script&gt;&lt;b&gt;go" in downloaded(page, "drawio")


def test_the_graph_grows_with_the_pen_and_keeps_a_correction(page):
    sketch = sketch_sample()

    def draw(symbols):
        for line in (line for strokes in symbols for line in strokes.lines):
            replay(page, line * 0.9 + [60, 20])

    first = [0, 1, 7, 8, 14]
    draw(sketch.strokes[i] for i in first)
    expect(page.locator("#status")).to_have_text("flowchart: 2 nodes, 1 edges", timeout=30000)
    page.get_by_label("label of n1").fill("corrected")
    draw(strokes for i, strokes in enumerate(sketch.strokes) if i not in first)
    page.wait_for_timeout(600)
    expect_the_sample(page)
    diagram = Diagram.from_json(downloaded(page, "json"))
    assert graph_of(diagram) == SAMPLE_GRAPH and diagram.nodes[0].text == "corrected"


def test_the_camera_is_recognised(page):
    page.click("#camera")
    expect_the_sample(page)
    page.click("#camera")


def test_the_api_documents_itself(page):
    page.click("text=API")
    expect(page.locator("h2").first).to_have_text("POST /v1/recognize")


def test_latex_comes_over_http(server):
    assert (
        Formula.from_json(server.post("/v1/latex", content=as_inkml(SAMPLE_STROKES)).text).latex
        == SAMPLE_LATEX
    )
    assert server.post("/v1/latex", files={"file": b"<ink/>"}).json()["latex"] == ""
    for query, contents in (("", b"junk"), ("?crop=1&crop=2", as_inkml(SAMPLE_STROKES))):
        assert server.post(f"/v1/latex{query}", content=contents).status_code == 400


def test_math_is_written_undone_erased_picked_and_copied(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("text=Math")
    expect(page.locator("#status")).to_contain_text("Write one formula")
    latex = page.locator("#latex")
    for stroke in SAMPLE_STROKES + strokes_of(written("6", 270)):
        replay(page, stroke * 2 + 120)
    expect(latex).to_have_value(f"{SAMPLE_LATEX} 6")
    page.click("#erase")
    replay(page, np.array([[640.0, 160], [740, 160]]))
    expect(latex).to_have_value(SAMPLE_LATEX)
    page.click("#undo")
    expect(latex).to_have_value(f"{SAMPLE_LATEX} 6")
    expect(page.locator("#typeset mfrac")).to_have_text("75")
    page.click("#erase")
    replay(page, np.array([[760.0, 120], [756, 200]]))  # a 1, a bar or a slash
    other = page.locator("#alternatives button").nth(1)
    expect(page.locator("#status")).to_have_text("10 symbols")
    other.click()
    page.click("#copy")
    expect(page.locator("#status")).to_have_text("Copied.")
    assert (
        page.evaluate("navigator.clipboard.readText()") == other.get_attribute("title") == latex.input_value()
    )


def test_a_formula_is_selected_in_a_photo(page, tmp_path):
    strokes = SAMPLE_STROKES + strokes_of(written("6+8", 0, 200))
    cv2.imwrite(
        str(tmp_path / "board.png"), 255 - draw_strokes([s * 5 + 300 for s in strokes], (1800, 2400), 6)
    )
    page.click("text=Math")
    expect(page.locator("#status")).to_contain_text("Write one formula")
    page.set_input_files("#file", tmp_path / "board.png")
    expect(page.locator("#status")).to_contain_text("Drag a box")
    replay(page, np.array([[200, 100], [1700, 800]]) * page.locator("#canvas").bounding_box()["width"] / 2400)
    expect(page.locator("#latex")).to_have_value(SAMPLE_LATEX)


def test_real_strokes_are_replayed(real_data, page):
    if not (real_data / "crohme.tar.xz").exists():
        pytest.skip("needs crohme.tar.xz")
    with tarfile.open(real_data / "crohme.tar.xz") as archive:
        member = next(member for member in archive if member.name.endswith("test2014/18_em_1.inkml"))
        strokes = open_page(archive.extractfile(member).read()).strokes
    page.click("text=Math")
    expect(page.locator("#status")).to_contain_text("Write one formula")
    for stroke in strokes:
        replay(page, stroke * 2 - [300, 0])
    expect(page.locator("#latex")).to_have_value(r"\sqrt{4 8}")
