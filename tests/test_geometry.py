import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from runtime.crops import Cropper, close_grids, crop_grids, to_crop
from runtime.decoding.sides import read_sides
from runtime.geometry import (
    arc_lengths,
    best_matches,
    box_corners,
    box_gaps,
    iou,
    points_along,
    project_onto_path,
    resample,
)
from runtime.reading.rows import STEP, pack_rows

coordinates = st.floats(-500, 500)
sides = st.floats(1, 400)
boxes = st.builds(lambda x, y, w, h: np.array([x, y, x + w, y + h]), coordinates, coordinates, sides, sides)
paths = st.lists(st.tuples(coordinates, coordinates), min_size=2, max_size=8).map(np.array)


@given(boxes, boxes)
def test_iou_is_symmetric_and_bounded(a, b):
    assert iou(a, b) == iou(b, a)
    assert 0 <= iou(a, b) <= 1 + 1e-9
    assert np.isclose(iou(a, a), 1)


@given(paths, st.floats(0, 1))
def test_a_point_along_a_path_lies_on_it(path, share):
    point = points_along(path, arc_lengths(path)[-1:] * share)
    assert project_onto_path(point, path)[0] < 1e-3


@given(paths)
def test_resampling_keeps_the_ends_and_the_spacing(path):
    points = resample(path, 7)
    assert np.allclose(points[[0, -1]], path[[0, -1]])
    assert np.diff(arc_lengths(points)).max() <= 7 + 1e-6


def test_matching_is_one_to_one_and_best_first():
    assert best_matches(np.zeros((0, 3)), 0.5) == {}
    assert best_matches(np.array([[0.6, 0.7], [0.1, 0.9]]), 0.5) == {1: 1, 0: 0}


@given(boxes, boxes)
def test_a_gap_is_zero_where_boxes_overlap_and_no_more_than_between_their_corners(a, b):
    assert box_gaps(a, b) == box_gaps(b, a) <= box_gaps(box_corners(a), b).min()
    assert box_gaps(a, b) == 0 or iou(a, b) == 0


@given(
    boxes, st.floats(0.5, 4), st.tuples(*[st.floats(-6, 6)] * 4), st.sampled_from([crop_grids, close_grids])
)
def test_a_nearby_box_survives_the_trip_through_a_crop(box, pixel, error, cut):
    grids, true = cut(box[None], pixel), box[None] + np.array(error) * pixel
    shares = np.maximum(
        1 - np.abs(to_crop(true, grids)[..., None] - np.arange(grids.shape[2] - 1) - 0.5), 1e-9
    )
    found, doubts = read_sides(np.log(shares), grids)
    assert np.abs(found - true).max() < 0.4 * pixel
    assert doubts < 1e-3


def test_a_second_guess_far_off_raises_the_doubt_and_barely_moves_the_box():
    grids, chances = close_grids(np.array([[100.0, 100, 160, 130]]), 1), np.full((1, 4, 64), 1e-9)
    chances[0, range(4), [11, 11, 52, 52]] = 1
    sure, _ = read_sides(np.log(chances), grids)
    chances[0, 1, [2, 11]] = 0.3, 0.7
    box, doubt = read_sides(np.log(chances), grids)
    height = sure[0, 3] - sure[0, 1]
    assert np.allclose(box, sure - [0, 0.3 * 0.1 * height, 0, 0], atol=1e-4) and np.isclose(doubt, 0.3)


def test_a_crop_keeps_a_thin_stroke_at_the_end_of_a_long_box_and_is_blank_off_the_page():
    ink = np.zeros((100, 1000), np.uint8)
    ink[30:70, 895] = 255
    inside, outside = Cropper(ink)(crop_grids(np.array([[100.0, 30, 900, 70], [-900, -900, -800, -800]]), 1))
    assert inside[0, 24, 34:38].max() == 255
    assert not outside.any()


@given(st.lists(st.integers(8, 1500), min_size=1, max_size=20))
def test_packed_lines_are_whole_and_apart(widths):
    rows, slots = pack_rows([np.full((32, width), i + 1, np.uint8) for i, width in enumerate(widths)])
    for i, (width, slot) in enumerate(zip(widths, slots)):
        stretch = rows[slot.row, 0, 0, slot.start * STEP : slot.end * STEP]
        assert set(stretch) == {0, i + 1}
        assert np.count_nonzero(stretch) == width
