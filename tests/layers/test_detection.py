"""Detection against worked examples."""

import numpy as np
import pytest
from support.neural import assert_close, normal
from support.one_layer import assert_same, ints, quantized, run

import pynn
from pynn import layers

# Unit squares in a row. The first two overlap by 0.9 / 1.1, and the others stand alone.
ANCHORS = np.float32([[0.5, x, 1, 1] for x in (0.5, 0.6, 10.5, 20.5)])
CORNERS = np.float32([[0, x - 0.5, 1, x + 0.5] for x in ANCHORS[:, 1]])
SCORES = np.float32([[[1, 0.9, 0.1], [1, 0.2, 0.8], [1, 0.6, 0.7], [1, 0.1, 0.2]]])
DETECTOR = layers.DetectionPostProcess(num_classes=2, max_detections=5, score_threshold=0.3)


def detect(layer, scores=SCORES):
    return run(layer, np.zeros((1, 4, 4), np.float32), scores, ANCHORS)


def assert_detections(outputs, boxes, classes, scores, count):
    missing = outputs[1].shape[1] - len(boxes)
    assert_close(outputs[0][0], np.pad(CORNERS[boxes], [(0, missing), (0, 0)]))
    assert_close(outputs[1][0], np.pad(classes, (0, missing)))
    assert_close(outputs[2][0], np.pad(scores, (0, missing)))
    assert_close(outputs[3], [count])


def test_fast_detection_suppresses_across_classes():
    assert_detections(detect(DETECTOR), [0, 2], [0, 1], [0.9, 0.7], 2)


def test_the_background_column_is_optional():
    assert_detections(detect(DETECTOR, SCORES[..., 1:]), [0, 2], [0, 1], [0.9, 0.7], 2)


def test_fast_detection_reports_the_best_classes_of_each_box():
    outputs = detect(DETECTOR.replace(max_classes_per_detection=2))
    assert_detections(outputs, [0, 0, 2, 2], [0, 1, 1, 0], [0.9, 0.1, 0.7, 0.6], 2)


def test_regular_detection_suppresses_within_each_class():
    layer = DETECTOR.replace(use_regular_nms=True)
    assert_detections(detect(layer), [0, 1, 2, 2], [0, 1, 1, 0], [0.9, 0.8, 0.7, 0.6], 4)
    assert_detections(detect(layer.replace(detections_per_class=1)), [0, 1], [0, 1], [0.9, 0.8], 2)


def test_equal_scores_keep_their_order():
    outputs = detect(DETECTOR, np.ones((1, 4, 2), np.float32))
    assert_detections(outputs, [0, 2, 3], [0, 0, 0], [1, 1, 1], 3)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
@pytest.mark.parametrize("classes", [15, 16, 37])
def test_the_best_class_is_found_at_any_position(dtype, classes):
    low = 0 if dtype == "uint8" else -128
    stored = np.full((1, classes, classes + 1), low + 100)
    stored[0, :, 0] = low + 255
    stored[0, :, 1:] += np.diag(150 - np.arange(classes))
    scores = np.float32(stored - low) if dtype == "float32" else quantized(stored, dtype, 1.0, low)
    anchors = np.float32([[0, 2 * box, 1, 1] for box in range(classes)])
    layer = layers.DetectionPostProcess(classes, classes, score_threshold=101)
    outputs = run(layer, np.zeros((1, classes, 4), np.float32), scores, anchors)
    assert_close(outputs[1][0], np.arange(classes))
    assert_close(outputs[2][0], 250 - np.arange(classes))


def test_encodings_move_and_scale_their_anchor():
    encoding = np.float32([[[1, -2, 5 * np.log(2), 0, 99]]])
    boxes = run(DETECTOR, encoding, SCORES[:, :1], np.float32([[3, 4, 2, 5]]))[0]
    assert_close(boxes[0, 0], [1.2, 0.5, 5.2, 5.5])


def test_scores_must_match_the_classes():
    with pytest.raises(pynn.ValidationError, match=r"3 score\(s\) for 1 class"):
        detect(DETECTOR.replace(num_classes=1))


def test_suppression_accepts_any_two_opposite_corners():
    boxes, scores = CORNERS[:, [2, 1, 0, 3]], np.float32([0.5, 0.9, 0.7, 0.1])
    actual = run(layers.NonMaxSuppression(3, score_threshold=0.1), boxes, scores)
    assert_same(actual, [ints([1, 2, 0]), np.float32([0.9, 0.7, 0]), ints(2)])


def test_soft_suppression_lowers_scores_with_settings_from_run_time():
    settings = ints(4), np.float32(1), np.float32(0), np.float32(0.5)
    indices, scores, count = run(
        layers.NonMaxSuppression(), CORNERS, np.float32([0.9, 0.8, 0.7, 0.1]), *settings
    )
    assert_same((indices, count), [ints([0, 2, 1, 3]), ints(4)])
    assert_close(scores, [0.9, 0.7, 0.8 * np.exp(-((0.9 / 1.1) ** 2)), 0.1])


def test_no_boxes_give_no_choices():
    actual = run(layers.NonMaxSuppression(1), normal(0, 4), normal(0))
    assert_same(actual, [ints([0]), np.float32([0]), ints(0)])


def test_a_threshold_out_of_range_is_a_bad_input():
    with pytest.raises(pynn.InputError, match="iou_threshold is 2"):
        run(layers.NonMaxSuppression(), CORNERS, normal(4), None, np.float32(2))
