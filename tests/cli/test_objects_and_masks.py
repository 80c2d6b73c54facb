"""pynn run on YOLO's output forms and on segmentation masks."""

import numpy as np
import pytest
from PIL import Image

import pynn
from pynn import layers

SIDE = 64
CELLS = 8 * 8 + 4 * 4 + 2 * 2
# Centre, size, score and class. The second overlaps the first, and so does the third.
OBJECTS = [((16, 28, 16, 8), 0.9, 1), ((17, 28, 16, 8), 0.8, 1), ((16, 28, 16, 8), 0.7, 2)]
# A picture of 256 x 128 is letterboxed into rows 16 to 48.
BOX = {"left": 32, "top": 32, "right": 96, "bottom": 64}


@pytest.fixture
def run(command):
    """Runs a model with given outputs on a white picture."""
    Image.new("RGB", (256, 128), "white").save("white.png")

    def run(outputs, *words):
        net = pynn.Network()
        mean = net.add(layers.Mean((0, 1, 2, 3)), net.input("image", (1, 3, SIDE, SIDE)))
        zero = net.add(layers.Multiplication(), mean, 0)
        for i, output in enumerate(outputs):
            net.output(f"y{i}", net.add(layers.Addition(), zero, np.float32([output])))
        net.save("model.armnn")
        return command("run", "model.armnn", "white.png", "--json", "--draw", "out.png", *words)

    return run


def rows(count, objectness, unit=1):
    table = np.zeros((count, 7 + objectness))
    for row, (box, score, index) in zip(table, OBJECTS, strict=False):
        row[:4], row[4], row[index - 3] = np.divide(box, unit), objectness, score
    return table


def yolox():
    table = rows(CELLS, True)
    table[:3, :2] = table[:3, :2] / 8 - [(0, 0), (1, 0), (2, 0)]
    table[:3, 2:4] = np.log(table[:3, 2:4] / 8)
    return table


def drawn():
    return np.any(np.asarray(Image.open("out.png")) != 255, axis=2)


@pytest.mark.parametrize(
    ("output", "words"),
    [
        (rows(CELLS, False).T, ()),
        (rows(CELLS, False, SIDE).T, ()),
        (rows(CELLS, False), ("--decode", "yolov8")),
        (rows(3 * CELLS, True), ()),
        (yolox(), ("--decode", "yolox")),
        ([[8, 24, 24, 32, 0.9, 1], [8, 24, 24, 32, 0.7, 2], [0] * 6], ("--decode", "yolov10")),
    ],
    ids=["v8", "v8 in fractions", "v8 transposed", "v5", "x", "v10"],
)
def test_each_form_gives_its_suppressed_boxes_in_the_picture(run, output, words):
    found = run([output], "--labels", "labels.txt", *words).json()["detections"]
    assert [(f["label"], round(f["score"], 3), f["box"]) for f in found] == [
        ("green", 0.9, BOX),
        ("blue", 0.7, BOX),
    ]
    assert np.argwhere(drawn()).min(axis=0).tolist() == [32, 32]


def test_overlap_and_threshold_choose_the_boxes(run):
    outcome = run([rows(CELLS, False).T], "--overlap", "0.95", "--threshold", "0.75")
    assert [found["index"] for found in outcome.json()["detections"]] == [1, 1]
    assert "from 0 to 255, as" not in outcome.err
    assert "from 0 to 1, as is usual for yolov8; --mean and --deviation" in outcome.err


def test_an_objects_mask_is_drawn_inside_its_box(run):
    prototypes = -np.ones((2, 16, 16))
    prototypes[1, :, :4] = 1  # the left 64 columns of the picture
    table = np.hstack([rows(CELLS, False), np.tile([0, 1], (CELLS, 1))])
    assert run([table.T, prototypes]).json()["detections"][0]["box"] == BOX
    assert drawn()[58, [20, 50, 80]].tolist() == [False, True, False]


RIGHT = np.tile(np.arange(16) >= 12, (16, 1)).astype(float)


@pytest.mark.parametrize(
    ("output", "words"),
    [
        (np.stack([1 - RIGHT, RIGHT]), ()),
        (np.dstack([1 - RIGHT, RIGHT]), ()),
        (RIGHT[np.newaxis] * 0.9, ()),
        (np.kron(RIGHT, np.ones((4, 4))), ()),
        (RIGHT[np.newaxis] * 7 - 3.5, ("--decode", "mask")),
        (np.stack([1 - RIGHT, RIGHT, 0 * RIGHT]), ("--decode", "mask")),
    ],
    ids=["channels first", "channels last", "probability", "classes", "logits", "three"],
)
def test_a_mask_is_counted_and_drawn(run, output, words):
    segments = run([output], *words).json()["segments"]
    assert [(segment["index"], segment["share"]) for segment in segments] == [(0, 0.75), (1, 0.25)]
    np.testing.assert_array_equal(drawn()[100], np.arange(256) >= 192)


def test_what_was_cropped_away_has_no_mask(run):
    run([np.stack([1 - RIGHT, RIGHT])], "--fit", "crop")
    assert np.flatnonzero(drawn()[100]).tolist() == list(range(160, 192))


@pytest.mark.parametrize(
    ("output", "words", "message"),
    [
        (yolox(), (), "several forms; pass --decode with yolox"),
        (np.zeros((300, 6)), (), "several forms; pass --decode with yolov10"),
        (np.zeros((3, 16, 16)), (), "may be a picture"),
        (RIGHT[np.newaxis] * 7 - 3.5, (), "pass --decode mask"),
        (np.full((7, CELLS), 9), (), "scores from 0 to 1"),
        (rows(50, True), ("--decode", "yolox"), "has 84 rows"),
        (rows(50, True), ("--decode", "mask"), "proportions of the input"),
        (rows(CELLS, True).T, ("--labels", "two.txt"), "2 labels for the model's 4 classes"),
    ],
    ids=range(8),
)
def test_an_ambiguous_or_wrong_form_is_refused(run, tmp_path, output, words, message):
    (tmp_path / "two.txt").write_text("cat\ndog")
    assert message in run([output], "--mean", "0", *words).failure()
    assert not (tmp_path / "out.png").exists()
