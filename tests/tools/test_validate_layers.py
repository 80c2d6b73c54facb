"""`pynn validate depthwise`, `convolution` and `fully-connected`."""

import json

import numpy as np
import pytest

import pynn
from pynn import validate
from pynn._analysis import compute_library_names

TYPES = ["F32", "F16", "QASYMM8"]
LAYERS = [
    "depthwise --channels=3",
    "convolution --channels=3 --OFM=4",
    "fully-connected --width=20 --num_outputs=9",
]


def correlate(image, weights, bias, stride, dilation, padding):
    """NCHW by OIHW, from the definition."""
    padded = np.pad(image, ((0, 0), (0, 0), *padding))
    reach = [(taps - 1) * d + 1 for taps, d in zip(weights.shape[2:], dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, (2, 3))
    taps = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    return np.einsum("nchwyx,ocyx->nohw", taps, weights) + bias[:, None, None]


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("kind", TYPES)
def test_an_awkward_depthwise_layer_passes_on_a_fast_kernel(tool, kind, layout):
    status, out, _ = tool(
        "validate depthwise --width=33 --height=17 --channels=19 --batch=2 --depth_multiplier=2 "
        f"--stride_x=2 --padding_mode=Same --type={kind} --layout={layout} --threads=2"
    )
    assert status == 0
    assert out.splitlines()[:9] == [
        "Threads : 2",
        f"Target : {pynn.backends()[0]}",
        f"Data type : {kind}",
        "Input dimensions(X,Y, Channels, Batch) : (33,17,19,2)",
        "Weight dimensions(X,Y, Channels(same as input)) : (3,3,19)",
        "Padding(top, bottom, left, right) (stride x, stride y) : (1,1,1,1) (2,1)",
        "Padding Mode: Same",
        "Convolution Method: Default",
        "Depth multiplier: 2",
    ]
    assert "Warning" not in out
    assert f"PASSED: {2 * 17 * 17 * 38} of" in out


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("layer", LAYERS)
def test_one_wrong_element_fails(tool, break_back_ends, layer, kind):
    assert tool(f"validate {layer} --type={kind}")[0] == 0
    break_back_ends("output")
    status, out, _ = tool(f"validate {layer} --type={kind}")
    assert status == 1
    assert "FAILED" in out
    assert tool(f"validate {layer} --type={kind} --abs_tolerance=1")[0] == 0
    assert tool(f"validate {layer} --type={kind} --tolerance_num=0.2")[0] == 0


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("layer", ["depthwise", "convolution", "fully-connected"])
def test_a_wrong_reference_image_fails(tool, layer, kind):
    function = getattr(validate, layer.replace("-", "_"))
    image = function(type=kind, batch=5, output_scale=0.05, output_offset=128).expected
    line = f"validate {layer} --type={kind} --batch=5 --output_scale=0.05 --output_offset=128"
    np.save("right.npy", image)
    image.flat[3] += 1
    np.save("wrong.npy", image)
    assert tool(f"{line} --reference_image=right.npy")[0] == 0
    assert tool(f"{line} --reference_image=wrong.npy")[0] == 1


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("layer", ["depthwise", "convolution"])
def test_files_are_channels_first_and_the_reference_follows_the_layout(tool, layer, layout):
    random = np.random.default_rng(0)
    image, bias = random.normal(size=(1, 3, 8, 11)), random.normal(size=6)
    weights = dense = random.normal(size=(6, 3, 2, 3))
    if layer == "depthwise":
        weights = weights[:, 0]
        dense = weights[:, None] * np.repeat(np.eye(3), 2, axis=0)[:, :, None, None]
    expected = correlate(image, dense, bias, (2, 1), (1, 2), ((1, 0), (2, 3))).clip(0, 6)
    np.save("image.npy", np.asfortranarray(image[0]))
    np.save("weights.npy", weights[None])
    np.save("bias.npy", bias)
    np.save("expected.npy", expected if layout == "NCHW" else expected.transpose(0, 2, 3, 1))
    status, out, err = tool(
        f"validate {layer} --{'OFM=6' if layer == 'convolution' else 'depth-multiplier=2'} "
        f"--width=11 --height=8 --channels=3 --weights_height=2 --layout={layout} --stride_y=2 "
        "--dilation_x=2 --padding_mode=manual --padding_top=1 --padding_left=2 --padding_right=3 "
        "--activation=RELU6 --input_image=image.npy --weights_npy=weights.npy "
        "--bias_image=bias.npy --reference_image=expected.npy"
    )
    assert status == 0, out + err


def test_integer_files_are_stored_values():
    report = validate.fully_connected(
        type="uint8",
        num_outputs=2,
        input_image=np.uint8([11, 12, 13]),
        input_offset=10,
        weights_npy=np.uint8([[1, 1, 1], [4, 0, 2]]),
        bias_image=np.int32([100, -4]),
        output_scale=2,
    )
    assert report.output.tolist() == [[53, 3]]


def test_valid_keeps_the_strides_and_same_pads_more_at_the_end():
    assert validate.convolution(stride_x=2, stride_y=3).output.shape == (1, 3, 4, 1)
    same = validate.convolution(width=8, stride_x=2, weights_height=4, padding_mode="Same")
    assert same.output.shape == (1, 9, 4, 1)
    assert same.parameters["padding_and_stride"] == ((1, 2, 0, 1), (2, 1))
    assert validate.convolution(padding_top=2).parameters["padding_mode"] == "Manual"
    assert "Manual" in validate.convolution(padding_top=2, padding_mode="Valid").warnings[0]


def test_data_follows_the_seed_and_the_ranges():
    first, again, other = (validate.depthwise(seed=seed).output for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    ranges = {"input_range_low": -3, "input_range_high": -2, "weights_range_low": 1}
    output = validate.depthwise(**ranges).output  # nine taps and the bias
    assert -30 <= output.min() < output.max() <= -20


@pytest.mark.parametrize("kind", ["QASYMM8", "QASYMM8_SIGNED"])
def test_chosen_scales_spread_the_outputs_over_their_type(kind):
    output = validate.convolution(type=kind, channels=32, OFM=32).output
    assert len(np.unique(output)) > 150


def test_outputs_that_check_little_are_warned_of():
    assert "all equal" in str(validate.depthwise(input_range_low=0, input_range_high=0))
    assert "saturated" in str(validate.depthwise(type="QASYMM8", channels=8, output_scale=1e-4))
    assert "with itself" in str(validate.depthwise(target="reference"))


def test_the_method_selects_the_kernel():
    def kernel(function, method):
        report = function(channels=8, convolution_method=method)
        assert report
        return report.kernel

    assert "winograd" in kernel(validate.convolution, "Winograd")
    assert "gemm" in kernel(validate.convolution, "GEMM")
    assert "3x3" in kernel(validate.depthwise, "Optimized3x3")
    assert "3x3" not in kernel(validate.depthwise, "GEMV")


@pytest.mark.parametrize(
    ("options", "status", "reason"),
    [
        ("convolution --convolution_method=Winograd --stride_x=2", 1, "Winograd method needs"),
        ("convolution --convolution_method=Direct", 0, "same kernel as GEMM"),
        ("depthwise --convolution_method=Optimized3x3 --weights_width=5", 1, "3x3 method needs"),
        ("depthwise --convolution_method=GEMV --type=QASYMM8", 0, "one kernel for all"),
        ("depthwise --target=CL", 1, "is a GPU"),
        ("depthwise --target=mmx", 1, ", ".join(pynn.backends())),
        ("depthwise --chanels=3", 2, "--chanels"),
        ("depthwise --channel=3", 2, "--channel"),
        ("convolution --depth_multiplier=2", 2, "--depth_multiplier"),
        ("fully-connected --example_args=--width=4,--num_output=2", 2, "--num_output"),
        ("depthwise --type=F64", 2, "F32, F16, QASYMM8"),
        ("depthwise --width=0", 2, "at least 1"),
        ("depthwise --abs_tolerance=nan", 2, "finite"),
        ("depthwise --input_range_low=2", 1, "no range"),
        ("depthwise --input_image=absent.npy", 1, "No such file"),
    ],
)
def test_what_cannot_be_done_is_said(tool, options, status, reason):
    outcome = tool(f"validate {options}")
    assert outcome[0] == status
    assert reason in outcome[1] + outcome[2]


def test_wrong_keywords_and_arrays_are_refused(tmp_path):
    with pytest.raises(TypeError, match="did you mean 'channels'"):
        validate.depthwise(chanels=3)
    with pytest.raises(pynn.InputError, match=r"\(1, 1, 9, 9\), found \(9, 9, 1\)"):
        validate.depthwise(input_image=np.zeros((9, 9, 1)))
    with pytest.raises(pynn.InputError, match="do not fit uint8"):
        validate.depthwise(type="QASYMM8", input_image=np.full((9, 9), 256))
    (tmp_path / "text.npy").write_text("1 2 3")
    with pytest.raises(pynn.InputError, match="not a readable"):
        validate.depthwise(bias_image=tmp_path / "text.npy")


def test_neon_is_the_best_of_arms_back_ends_and_refused_elsewhere(monkeypatch):
    monkeypatch.setattr(
        compute_library_names, "backends", lambda: ("neon-dot", "neon", "reference")
    )
    assert [compute_library_names.backend_of(name) for name in ("NEON", "neon")] == [
        "neon-dot",
        "neon",
    ]
    monkeypatch.setattr(compute_library_names, "backends", lambda: ("avx2", "reference"))
    with pytest.raises(pynn.InputError, match="choose from avx2, reference"):
        compute_library_names.backend_of("NEON")


def test_json_is_the_report_however_the_options_are_spelt(tool):
    out = tool("validate convolution --example_args=--ofm=2,--type=qasymm8 --stride-x 2 --json")[1]
    assert json.loads(out) == validate.convolution(OFM=2, type="uint8", stride_x=2).to_dict()
