import string

import cv2
import numpy as np
import pytest
from hypothesis import given, strategies
from PIL import Image, ImageDraw, ImageFont

from runtime import InputError, Reader, Recognizer
from runtime.inputs import open_page
from runtime.reading.labels import read_labels
from runtime.reading.lines import LineFinder
from runtime.reading.spelling import spell
from tests.helpers import make_diagram
from training.synthesis.sample import EDGES, NODES

FIND_LINES = LineFinder(device="cpu")


def typeset(text):
    page = Image.new("L", (60 + 22 * len(text), 220), 255)
    ImageDraw.Draw(page).multiline_text((30, 30), text, 0, ImageFont.load_default(32))
    x, y, width, height = cv2.boundingRect(255 - np.asarray(page))
    return np.asarray(page), np.array([x, y, x + width, y + height], float)


def cut_lines(picture, box):
    return FIND_LINES(picture, box[None])[0]


def squeezed(text):
    return (text or "").replace(" ", "")


def test_the_samples_labels_reach_their_owners(recognizer, photo):
    diagram = recognizer(photo)
    assert sorted(squeezed(node.text) for node in diagram.nodes) == sorted(
        squeezed(node[1]) for node in NODES
    )
    assert sorted(squeezed(edge.text) for edge in diagram.edges) == sorted(edge[2] for edge in EDGES)


def test_without_reading_the_boxes_and_owners_remain(recognizer, photo):
    located = Recognizer(device="cpu", read_text=False)(photo)
    assert [(t.box, t.owner, None) for t in recognizer(photo).texts] == [
        (t.box, t.owner, t.text) for t in located.texts
    ]


def test_code_and_long_lines_are_read_in_one_batch():
    texts = ["n%2==0", "i <= 10", "T[i]", "a,b", "send the signed contract back to the head office today"]
    lines = [cut_lines(*typeset(text))[0] for text in texts]
    assert list(map(squeezed, Reader(device="cpu")(lines))) == list(map(squeezed, texts))


@pytest.mark.parametrize("text", ["3", "q0", "Top", "x = y", "first\nsecond", "check\nthe paper\nagain"])
def test_a_text_is_cut_into_its_lines(text):
    assert len(cut_lines(*typeset(text))) == text.count("\n") + 1


def test_a_crossed_out_word_is_left_out():
    picture, box = typeset("send wrong letter")
    left, right = (30 + int(ImageFont.load_default(32).getlength(start)) for start in ("send ", "send wrong"))
    zigzag = np.array([[left, 44], [right, 48], [left, 52], [right, 56], [left, 50]])
    picture = cv2.polylines(picture.copy(), [zigzag], False, (0,), 2, cv2.LINE_AA)
    assert list(map(squeezed, Reader(device="cpu")(cut_lines(picture, box)))) == ["sendletter"]


def test_a_pools_sideways_name_is_read():
    picture, (x0, y0, x1, y1) = typeset("Warehouse")
    turned = np.rot90(picture)
    diagram = make_diagram("bpmn", [("pool", "?", (y0, len(turned) - x1, y1, len(turned) - x0))], [])
    diagram.height, diagram.width = turned.shape
    read_labels(diagram, open_page(turned), FIND_LINES, Reader(device="cpu"))
    assert diagram.nodes[0].text == "Warehouse"


def test_a_reader_of_ones_own_gets_colour_lines_in_one_call(photo):
    calls = []
    diagram = Recognizer(device="cpu", reader=lambda lines: calls.append(lines) or ["图"] * len(lines))(photo)
    assert len(calls) == 1 and {line.shape[2] for line in calls[0]} == {3}
    assert {node.text for node in diagram.nodes} == {"图", "图\n图"}
    with pytest.raises(InputError, match="0 strings"):
        Recognizer(device="cpu", reader=lambda lines: [])(photo)


ALPHABET = string.ascii_letters + "0123456789=+ Δé"


def logits_of(*characters):
    """Each is a character, or the chances of several. Blanks stand between them."""
    steps = np.full((3 * len(characters) + 1, 1 + len(ALPHABET)), 1e-9, np.float32)
    steps[::3, 0] = 1
    for place, options in enumerate(characters):
        for character, chance in ({options: 1} if isinstance(options, str) else options).items():
            steps[3 * place + 1, 1 + ALPHABET.index(character)] = chance
        steps[3 * place + 2, 0] = 1
    return np.log(steps)


@pytest.mark.parametrize(
    ("vowel", "expected"),
    [
        ({"a": 0.55, "o": 0.45}, "Count=2"),
        ({"a": 0.9, "o": 0.1}, "Caunt=2"),
        ({"a": 0.55, "e": 0.45}, "Caunt=2"),
    ],
    ids=["doubtful", "legible", "doubtful in another way"],
)
def test_a_doubtful_word_is_spelt_as_elsewhere_on_the_page(vowel, expected):
    lines = [logits_of("C", vowel, *"unt=2"), logits_of(*"count+1")]
    assert spell(lines, ALPHABET) == [expected, "count+1"]
    assert spell(lines[:1], ALPHABET) == ["Caunt=2"]


@given(strategies.lists(strategies.text("aAbnnΔé= ", max_size=12), max_size=5))
def test_legible_lines_are_spelt_as_they_are(texts):
    assert spell([logits_of(*text) for text in texts], ALPHABET) == [" ".join(text.split()) for text in texts]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["n=o", "n=n+I", "k=1oo"], ["n=0", "n=n+1", "k=100"]),
        (["I=1", "n=n+I"], ["I=1", "n=n+I"]),
        (["read l", "r = l"], ["read l", "r = l"]),
        (["x=out", "y=lo"], ["x=out", "y=lo"]),
    ],
)
def test_a_letter_that_looks_like_a_digit_is_one_unless_it_is_a_variable(texts, expected):
    assert spell([logits_of(*text) for text in texts], ALPHABET) == expected
