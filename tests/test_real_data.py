"""The loaders and the shipped model on the public data sets."""

import numpy as np

from runtime.geometry import box_gaps, box_sizes
from training.evaluate import evaluate, read_data


def test_fc_a_sets_forty_files_aside(real_data):
    whole, held_out = (read_data(real_data / "fc_a/train.json", held_out=count)[0] for count in (0, 40))
    assert (len(whole), len(held_out)) == (248, 40)


def test_every_hdbpmn_edge_has_both_ends(real_data):
    pages = read_data(real_data / "hdbpmn")[0]
    edges = [symbol for page in pages for symbol in page.symbols if symbol.role == "edge"]
    assert len(pages) == 141
    assert all(None not in (edge.source, edge.target) for edge in edges)


def test_no_hdbpmn_label_is_stretched_by_a_stray_word(real_data):
    texts = [s for page in read_data(real_data / "hdbpmn")[0] for s in page.symbols if len(s.words) > 1]
    for text in texts:
        boxes = np.array([word.box for word in text.words])
        gaps = box_gaps(boxes[:, None], boxes) + np.diag([np.inf] * len(boxes))
        assert gaps.min(1).max() < 3 * box_sizes(boxes).min(1).max()
    assert len(texts) > 1000


def test_the_shipped_model_keeps_its_diagram_rate(real_data, recognizer):
    pages, _, compare = read_data(real_data / "fc_b/val.json")
    assert sum(outcome.is_right for outcome in evaluate(recognizer, pages, compare)) >= 0.78 * len(pages)
