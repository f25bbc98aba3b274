"""Files as people save them give the same graph; bad ones give an error that names them."""

import io
import multiprocessing
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from runtime import Diagram, InputError
from runtime.geometry import bounding_box
from runtime.inputs import open_page
from runtime.inputs.inkml import parse_inkml, read_traces
from tests.helpers import SAMPLE_GRAPH, graph_of
from training.synthesis.sample import sketch_sample


def saved(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def paper(ink):
    return Image.fromarray(255 - ink)


def transparent(ink, shade):
    return Image.fromarray(np.dstack([np.full((*ink.shape, 3), shade, np.uint8), ink]))


def heic(ink):
    buffer = io.BytesIO()
    pillow_heif.from_pillow(paper(ink).convert("RGB")).save(buffer, enc_params={"preset": "ultrafast"})
    return buffer.getvalue()


ENCODINGS = {
    "palette": lambda ink: saved(paper(ink).convert("P"), "PNG"),
    "1-bit": lambda ink: saved(Image.fromarray(ink < 100), "PNG"),
    "ccitt": lambda ink: saved(Image.fromarray(ink < 100), "TIFF", compression="group4"),
    "16-bit png": lambda ink: saved(Image.fromarray((255 - ink).astype(np.uint16) * 257), "PNG"),
    "12-bit tiff": lambda ink: saved(Image.fromarray((255 - ink).astype(np.uint16) * 16), "TIFF"),
    "cmyk": lambda ink: saved(paper(ink).convert("CMYK"), "JPEG"),
    "progressive": lambda ink: saved(paper(ink), "JPEG", progressive=True),
    "webp": lambda ink: saved(paper(ink), "WEBP"),
    "bmp": lambda ink: saved(paper(ink), "BMP"),
    "gif": lambda ink: saved(paper(ink), "GIF"),
    "heic": heic,
    "pdf": lambda ink: saved(paper(ink), "PDF", resolution=100),
    "ccitt pdf": lambda ink: saved(Image.fromarray(ink < 100), "PDF", resolution=100),
    "dark ink on nothing": lambda ink: saved(transparent(ink, 0), "PNG"),
    "white ink on nothing": lambda ink: saved(transparent(ink, 255), "PNG"),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_same_graph_whatever_the_file_is_called(recognizer, ink, tmp_path, encoding):
    file = tmp_path / "Übung 图 1.JPG"
    file.write_bytes(ENCODINGS[encoding](ink))
    assert graph_of(recognizer(file)) == SAMPLE_GRAPH


def tinted(ink, ground, pen):
    share = ink[..., None] / 255
    return (np.array(ground) * (1 - share) + np.array(pen) * share).astype(np.uint8)


def ruled(ink):
    page = tinted(ink, (245, 245, 245), (40, 40, 40))
    page[::34] = np.minimum(page[::34], (215, 170, 150))
    return page


def lit(ink, low, high):
    shade = np.where(np.indices(ink.shape).sum(0) > 700, low, high).astype(np.float32)
    return (tinted(ink, (170,) * 3, (30,) * 3) * cv2.GaussianBlur(shade, (0, 0), 12)[..., None]).astype(
        np.uint8
    )


def tilted_on_a_desk(ink):
    height, width = ink.shape
    corners = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    view = cv2.getPerspectiveTransform(
        corners, np.float32([[260, 150], [1000, 190], [1050, 950], [170, 900]])
    )
    return cv2.warpPerspective(
        tinted(ink, (235,) * 3, (40,) * 3), view, (1300, 1100), borderValue=(40, 70, 110)
    )


SCENES = {
    "blackboard": lambda ink: tinted(ink, (45, 60, 40), (225, 230, 230)),
    "dark mode": lambda ink: tinted(ink, (18, 18, 18), (255, 200, 120)),
    "yellow pen": lambda ink: tinted(ink, (250, 250, 250), (40, 215, 240)),
    "faint pencil": lambda ink: tinted(ink, (235, 235, 235), (205, 205, 205)),
    "ruled": ruled,
    "shadow": lambda ink: lit(ink, 0.45, 1),
    "glare": lambda ink: lit(ink, 1, 1.48),
    "desk": tilted_on_a_desk,
    "small on a large page": lambda ink: 255 - np.pad(ink, ((300, 2400), (1500, 400))),
}


@pytest.mark.parametrize("scene", SCENES)
def test_every_scene_gives_the_same_graph(recognizer, ink, scene):
    assert graph_of(recognizer(SCENES[scene](ink))) == SAMPLE_GRAPH


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_exif_rotation_gives_the_upright_pixels(recognizer, ink, format):
    exif = Image.Exif()
    exif[0x0112] = 6
    contents = saved(paper(ink).transpose(Image.Transpose.ROTATE_90), format, exif=exif)
    upright = recognizer(255 - ink)
    for turned in (recognizer(contents), recognizer(Image.open(io.BytesIO(contents)))):
        assert (turned.height, turned.width) == ink.shape
        assert np.allclose(
            sorted(n.box for n in turned.nodes)[0], sorted(n.box for n in upright.nodes)[0], atol=5
        )


def test_a_path_bytes_and_images_agree(recognizer, photo, tmp_path):
    cv2.imwrite(str(file := tmp_path / "a.png"), photo)
    results = [recognizer(source) for source in (file, str(file), file.read_bytes(), Image.open(file), photo)]
    assert all(
        (r.nodes, r.edges, r.texts) == (results[0].nodes, results[0].edges, results[0].texts) for r in results
    )


@pytest.mark.parametrize("format", ["TIFF", "PDF"])
def test_many_pages_are_numbered_from_one(recognizer, ink, format):
    contents = saved(paper(ink), format, save_all=True, append_images=[paper(0 * ink), paper(ink)])
    pages = [(diagram.page, len(diagram.nodes)) for diagram in recognizer.stream([contents])]
    assert pages == [(1, 7), (2, 0), (3, 7)]
    with pytest.raises(InputError, match="has 3 pages"):
        recognizer(contents)


def test_a_rotated_pdf_page_is_read_upright(recognizer, ink):
    import pypdfium2

    document = pypdfium2.PdfDocument(saved(paper(ink).transpose(Image.Transpose.ROTATE_90), "PDF"))
    document[0].set_rotation(90)
    document.save(buffer := io.BytesIO())
    diagram = recognizer(buffer.getvalue())
    assert graph_of(diagram) == SAMPLE_GRAPH
    assert diagram.nodes[0].text == "Start"


def prose(table):
    page = Image.new("L", (900, 1100), 255)
    pen = ImageDraw.Draw(page)
    for y in range(80, 1000, 50):
        pen.text(
            (70, y + 10),
            "Orders go out on Monday      and come back      by noon.",
            0,
            ImageFont.load_default(26),
        )
        for x in (60, 400, 620) if table else ():
            pen.rectangle((x, y, 840, y + 50), outline=0, width=2)
    return page


def test_pages_without_a_diagram_come_back_empty(recognizer):
    noise = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
    blanks = [np.full(shape, 250, np.uint8) for shape in ((1, 1), (2, 3000), (900, 700))]
    for page in (
        *blanks,
        prose(False),
        prose(True),
        cv2.resize(noise, (1000, 800), interpolation=cv2.INTER_CUBIC),
    ):
        diagram = recognizer(page)
        assert (diagram.nodes, diagram.edges, diagram.texts) == ([], [], [])


def huge_png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", 15000, 15000, 8, 0, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )


def encrypted_pdf(ink):
    lock = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O (%s) /U (%s) >> /ID [(a) (a)] /Root" % (
        b"o" * 32,
        b"u" * 32,
    )
    return saved(paper(ink), "PDF").replace(b"/Root", lock)


BAD_FILES = {
    "empty": (lambda ink: b"", "empty"),
    "text": (lambda ink: b"hello", "not an image"),
    "cut-off jpeg": (lambda ink: saved(paper(ink), "JPEG")[:9000], "truncated"),
    "cut-off png": (lambda ink: saved(paper(ink), "PNG")[:9000], "truncated"),
    "cut-off pdf": (lambda ink: saved(paper(ink), "PDF")[:900], "damaged"),
    "encrypted pdf": (encrypted_pdf, "encrypted"),
    "too large": (lambda ink: huge_png(), "200 megapixels"),
    "entities": (lambda ink: b'<!DOCTYPE ink [<!ENTITY a "aaaa">]><ink>&a;</ink>', "entities"),
    "long inkml": (lambda ink: b"<ink>" + b" " * 2**26, "64 MB"),
    "other xml": (lambda ink: b"<svg/>", "not InkML"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause(recognizer, ink, tmp_path, case):
    make, cause = BAD_FILES[case]
    (file := tmp_path / "bad.jpg").write_bytes(make(ink))
    with pytest.raises(InputError, match=rf"^{file}: [^\n]*{cause}[^\n]*$"):
        recognizer(file)


@given(
    st.sampled_from(["PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP", "PDF"]),
    st.integers(0, 400),
    st.binary(min_size=1, max_size=8),
)
def test_a_damaged_file_decodes_or_raises_input_error(format, position, junk):
    contents = saved(Image.linear_gradient("L").resize((24, 24)), format)
    try:
        assert (
            open_page(contents[:position] + junk + contents[position + len(junk) :]).picture(0.01).dtype
            == np.uint8
        )
    except InputError as error:
        assert str(error).startswith("image: ")


def test_odd_arrays_work_and_are_not_changed(recognizer, photo):
    bgra = np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)])
    for array in (bgra, np.repeat(photo, 2, 1)[:, ::2], np.asfortranarray(photo), photo[:, :, 1:2]):
        before, array.flags.writeable = array.copy(), False
        assert graph_of(recognizer(array)) == SAMPLE_GRAPH
        assert (array == before).all()


@pytest.mark.parametrize(
    "array",
    [np.zeros((0, 5), np.uint8), np.zeros((9, 9)), np.zeros((3, 9, 9), np.uint8), np.zeros(9, np.uint8)],
)
def test_an_unusable_array_says_what_is_expected(recognizer, array):
    with pytest.raises(ValueError, match=r"expected a uint8 array|no pixels"):
        recognizer(array)


def inkml(strokes, channels="XY", namespace=""):
    header = "".join(f'<channel name="{name}"/>' for name in channels)
    rows = ([[{"X": x, "Y": y, "T": 7}[name] for name in channels] for x, y in stroke] for stroke in strokes)
    traces = "".join(f"<trace>{', '.join(' '.join(map(str, p)) for p in stroke)}</trace>" for stroke in rows)
    return f"<ink {namespace}><traceFormat>{header}</traceFormat>{traces}</ink>".encode()


def test_inkml_gives_one_result_in_any_channel_order_scale_or_namespace(recognizer):
    strokes = [line.round(2) for symbol in sketch_sample().strokes for line in symbol.lines] + [
        np.array([[20.0, 20]])
    ]
    plain = recognizer(inkml(strokes))
    assert graph_of(plain) == SAMPLE_GRAPH
    other = recognizer(inkml([s / 64 - 3 for s in strokes], "TYX", 'xmlns="http://www.w3.org/2003/InkML"'))
    assert [item.strokes for item in other.items] == [item.strokes for item in plain.items]
    assert np.allclose(
        [item.box for item in other.items], np.array([i.box for i in plain.items]) / 64 - 3, atol=0.01
    )
    assert recognizer(b"<ink/>").nodes == []


def test_strokes_come_back_with_their_symbols_in_their_own_units(recognizer):
    symbols = [[line / 100 - 9 for line in symbol.lines] for symbol in sketch_sample().strokes]
    strokes, ends = (
        [line for lines in symbols for line in lines],
        np.cumsum([len(lines) for lines in symbols]),
    )
    diagram = recognizer(strokes)
    assert sorted(item.strokes for item in diagram.items) == [
        list(range(a, b)) for a, b in zip([0, *ends], ends)
    ]
    for item in diagram.items:
        assert item.box == tuple(bounding_box(np.concatenate([strokes[i] for i in item.strokes])))
    assert Diagram.from_json(diagram.to_json()) == diagram
    drawn = diagram.in_pixels()
    assert graph_of(drawn) == SAMPLE_GRAPH and max(drawn.width, drawn.height) == 1333
    assert diagram.export("svg") == drawn.export("svg")


@given(st.lists(st.tuples(st.integers(-999, 999), st.integers(-999, 999)), min_size=3, max_size=9))
def test_inkml_differences_add_up(points):
    first, second = np.diff(points, axis=0), np.diff(points, 2, axis=0)
    text = "{} {},'{}'{},\"{}\"{}".format(*points[0], *first[0], *second[0]) + "".join(
        f",{x} {y}" for x, y in second[1:]
    )
    (trace,) = read_traces(parse_inkml(f"<ink><trace>{text}</trace></ink>".encode())).values()
    assert (trace == points).all()


def test_threads_and_a_fork_get_the_same_results(recognizer, photo):
    pictures = [photo, photo[:500], photo[200:], photo[:, :600]] * 3
    expected = [recognizer(picture) for picture in pictures]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(recognizer, pictures)) == expected
    assert list(recognizer.stream(pictures, video=False)) == expected
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(recognizer(photo)), daemon=True)
    child.start()
    assert results.get(timeout=60) == expected[0]
