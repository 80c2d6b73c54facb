"""Networks as SVG and DOT, and profiles as bars and traces."""

import itertools
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from support.api import chain, sum_and_difference

import pynn
from pynn import demo, layers
from pynn._display.plots import layer_labels
from pynn._runtime.profile import Step

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = {
    "</text><script>x()</script>": "</text><script>x()</script>",
    '"] n0 -> n0 [label="\\': '"] n0 -> n0 [label="\\',
    "&lt;\\N\\n]]>$x$'": "&lt;\\N\\n]]>$x$'",
    "\x1b[2J\n\u202e\udcff\uffff": r"\x1b[2J\n\u202e\xff\uffff",
}
PROFILE = pynn.Profile(
    [
        Step(("a", "b"), ("Convolution2d", "Activation"), "gemm", 1e-3, 70, 8),
        Step(("c",), ("Softmax",), "reference", 4e-3, 0, 8),
        Step(("d",), ("Convolution2d",), "gemm", 5e-3, 30, 8),
    ],
    "portable",
    1,
)


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def rectangles(svg):
    """The left, top, right and bottom of each box, by its layer's name."""
    found = {}
    for group in ElementTree.fromstring(svg).iterfind(f".//{SVG}g[@transform]"):
        x, y = map(float, re.findall(r"[-\d]+", group.get("transform")))
        _, rectangle, _, name, _ = group
        left, width, height = (float(rectangle.get(key)) for key in ("x", "width", "height"))
        found[name.text] = x + left, y, x + left + width, y + height
    return found


def tangle(count, reach):
    """Each layer adds two of the `reach` before it."""
    random, net = np.random.default_rng(0), pynn.Network()
    slots = [net.input("x", (1, 4))]
    for _ in range(count):
        a, b = (slots[-1 - random.integers(min(reach, len(slots)))] for _ in range(2))
        slots.append(net.add(layers.Addition(), a, b))
    return net


def test_a_box_has_its_type_name_and_output_and_lists_its_constants():
    svg = pynn.read(demo.MODEL).to_svg()
    shown = [text.replace("\N{MULTIPLICATION SIGN}", "x") for text in texts(svg)]
    assert shown[:4] == ["Input", "image", "int8 1x28x28x1", "Convolution2d"]
    assert {"Pooling2d max", "int8 1x14x14x16", "Output"} <= set(shown)
    assert "Constant" not in shown
    assert "weights: int8 16" in svg


def test_300_layers_lie_below_their_sources_without_overlapping():
    net = tangle(300, reach=6)
    boxes = rectangles(net.to_svg())
    assert len(boxes) == 301
    for layer in net.layers:
        assert all(boxes[slot.source.name][3] < boxes[layer.name][1] for slot in layer.inputs)
    for a, b in itertools.combinations(boxes.values(), 2):
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]


def test_a_huge_graph_is_cut_short_in_svg_but_whole_in_dot():
    net = tangle(2999, reach=300)
    svg = net.to_svg()
    assert "and 2,000 more layers" in texts(svg)
    assert len(svg) < 2_000_000
    assert net.to_dot().count("label=") == 3000


def overview(net):
    """The name and the layer count of each part."""
    rows = re.findall(r"<tr><td[^>]*>([^<]*)</td><td[^>]*>(\d+)<", net._repr_html_())
    return [(name, int(count)) for name, count in rows]


def test_a_large_graph_has_an_overview_by_scope_or_else_in_runs():
    net = pynn.Network()
    x = net.input("x", (1, 4))
    for block, step in itertools.product(range(12), range(10)):
        x = net.add(layers.Addition(), x, np.ones(4), name=f"/encoder/layer.{block}/add{step}")
    assert overview(net) == [(f"encoder/layer.{block}", 10) for block in range(12)]
    assert "Netron" in net._repr_html_()
    assert [count for _, count in overview(tangle(320, reach=3))] == [20] * 16
    assert overview(chain()) == []


def test_plot_labels_keep_what_tells_names_apart():
    names = [
        f"a_model_with_a_very_long_name/and_a_long_scope/block_{i}/conv/Relu;x" for i in range(4)
    ]
    assert layer_labels("abcd", names)[3] == "d block_3/Relu"


def test_empty_unfinished_and_contradictory_networks_are_drawn():
    net = pynn.Network()
    assert texts(net.to_svg()) == []
    net.add_layer(layers.Softmax(), "alone")
    net.add(layers.Addition(), net.input("a", (2,)), net.input("b", (None, 3)), name="wrong")
    net.constant([1], "unused")
    assert set(rectangles(net.to_svg())) == {"alone", "a", "b", "wrong", "unused"}


def test_a_cycle_is_drawn():
    net = chain()
    net.tensors["relu"].connect(net.layers["shifted"].inputs[1])
    assert {"shifted", "relu", "y"} <= set(rectangles(net.to_svg()))


def test_dot_has_an_arrow_for_each_connection():
    arrows = re.findall(r"n(\d) -> n(\d)", sum_and_difference().to_dot())
    assert ["".join(arrow) for arrow in arrows] == ["02", "12", "23", "04", "14", "45"]


def named(name):
    net = pynn.Network()
    net.output(name, net.add(layers.Softmax(), net.input(name, (1, 2)), name=name))
    return net


class Markup(HTMLParser):
    """The tags and attribute names of a page."""

    def __init__(self, page):
        super().__init__()
        self.tags = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))


@pytest.mark.parametrize("name", HOSTILE, ids=range(len(HOSTILE)))
def test_names_stay_text_in_svg_html_and_the_terminal(name):
    def views(name):
        model = named(name).compile()
        return named(name), model, model.profile([0, 0])

    assert texts(named(name).to_svg()).count(HOSTILE[name].partition(";")[0]) == 3
    for repeats in (1, 50):
        for view, tame in zip(views(name * repeats), views("x" * 9 * repeats), strict=True):
            assert Markup(view._repr_html_()).tags == Markup(tame._repr_html_()).tags
            assert all(line.isprintable() for line in repr(view).split("\n"))
            assert repr(view).count("\n") == repr(tame).count("\n")


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
@pytest.mark.parametrize("name", HOSTILE, ids=range(len(HOSTILE)))
def test_names_stay_text_in_graphviz(name):
    source = named(name).to_dot().encode()
    svg = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, check=True).stdout
    assert texts(svg).count(HOSTILE[name].partition(";")[0]) == 3
    assert svg.count(b'class="edge"') == 2


def test_profile_has_bars_for_its_steps_and_then_its_types():
    bars = re.findall(r"width:(\d+)px[^%]*> ([\d.]+)%", PROFILE._repr_html_())
    assert [share for _, share in bars] == ["10.0", "40.0", "50.0", "60.0", "40.0"]
    lengths = np.array([int(length) for length, _ in bars])
    np.testing.assert_allclose(lengths / lengths.max(), [1 / 5, 4 / 5, 1, 1, 4 / 6], atol=0.01)


def test_profile_sorts_by_time_and_a_long_one_shows_its_slowest_steps():
    assert [step.layers[0] for step in PROFILE.by_time().steps] == ["d", "c", "a"]
    steps = [Step((f"s{i}",), ("Softmax",), "reference", i * 1e-3, 0, 8) for i in range(30)]
    slowest = str(pynn.Profile(steps, "portable", 1)).partition("slowest steps")[2]
    assert re.findall(r"\bs(\d+)", slowest) == [str(i) for i in range(29, 19, -1)]


def test_trace_lays_the_steps_end_to_end_in_microseconds():
    events = json.loads(json.dumps(PROFILE.to_chrome_trace()))["traceEvents"]
    assert [(event["ph"], event["ts"], event["dur"]) for event in events] == [
        ("X", 0, 1000),
        ("X", 1000, 4000),
        ("X", 5000, 5000),
    ]
    assert (events[0]["name"], events[0]["args"]["layers"]) == (
        "Convolution2d + Activation",
        ["a", "b"],
    )
