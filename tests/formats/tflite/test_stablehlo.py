"""StableHLO's indexing, padding, windows and case, with DILATE and REDUCE_WINDOW."""

import numpy as np
import pytest
from support.tflite_builder import LiteRT, ModelBuilder, Scale, options
from support.tflite_cases import Case, Draw, Fed, Result, Stored, assert_close, ints, number, run

import pynn

BODIES = ["STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM"]


def with_body(name, inputs, settings, body, shape=(), scale=None):
    """A model of one operator whose subgraph 1 combines two elements."""
    model = ModelBuilder()
    main, graph = model.main, model.subgraph()
    dtype = inputs[0].dtype.name
    pair = [graph.input((), dtype), graph.input((), dtype)]
    if body is None:
        graph.outputs.append(pair[1])
    else:
        graph.add(body, pair, [graph.output((), dtype)])
    operands = [main.input(value.shape, value.dtype.name, scale) for value in inputs]
    main.add(name, operands, [main.output(shape, dtype, scale)], settings)
    return model.build()


def assert_as_litert(file, inputs):
    assert_close(run(pynn.load(file), *inputs), LiteRT(file, reference=False)(*inputs))


@pytest.mark.parametrize("index_type", ["int32", "int64"])
@pytest.mark.parametrize(
    ("indices", "vector_axis", "offsets", "collapsed", "indexed", "sizes"),
    [
        ((2, 3, 2), 2, [2, 3], [0], [1, 0], [1, 2, 2]),
        ((2, 5), 0, [0, 2], [1], [2, 1], [3, 1, 1]),
        ((4, 1), 1, [1, 2, 3], [], [1], [2, 3, 2]),
    ],
)
def test_gather_moves_boxes_to_fit(
    indices, vector_axis, offsets, collapsed, indexed, sizes, index_type
):
    d = Draw()
    settings = options(
        "StablehloGather",
        offset_dims=offsets,
        collapsed_slice_dims=collapsed,
        start_index_map=indexed,
        index_vector_dim=vector_axis,
        slice_sizes=sizes,
    )
    starts = Fed(d.rng.integers(-1, 6, indices).astype(index_type))
    result = Result(shape=(1,) * (len(indices) - 1 + len(offsets)))
    assert_as_litert(
        *Case([d.fed((3, 4, 2)), starts], [result], settings).build("STABLEHLO_GATHER")
    )


SCATTER = options(
    "StablehloScatter",
    update_window_dims=[2, 3],
    inserted_window_dims=[0],
    scatter_dims_to_operand_dims=[1, 0],
    index_vector_dim=2,
    update_computation_subgraph_index=1,
)


def scatter_inputs(d):
    return [d.values((3, 4, 2)), d.rng.integers(-1, 5, (2, 3, 2)), d.values((2, 3, 2, 2))]


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("body", [None, *BODIES])
def test_scatter_combines_by_its_body_and_leaves_out_what_is_outside(body, dtype):
    inputs = scatter_inputs(Draw(dtype))
    assert_as_litert(with_body("STABLEHLO_SCATTER", inputs, SCATTER, body), inputs)


def test_a_scatter_with_another_body_or_quantized_sums_is_refused():
    with pytest.raises(pynn.UnsupportedError, match=r"STABLEHLO_SCATTER.*its body"):
        pynn.load(with_body("STABLEHLO_SCATTER", scatter_inputs(Draw()), SCATTER, "SUB"))
    inputs = scatter_inputs(Draw("int8"))
    with pytest.raises(pynn.UnsupportedError, match="adds or multiplies quantized"):
        pynn.load(
            with_body("STABLEHLO_SCATTER", inputs, SCATTER, "STABLEHLO_ADD", scale=Scale(0.5))
        )


@pytest.mark.parametrize(
    ("low", "high", "interior"),
    [([1, 0], [0, 2], [0, 0]), ([-1, 2], [1, -3], [2, 1]), ([0, 0], [0, 0], [0, 0])],
)
def test_pad_spreads_pads_and_crops(low, high, interior):
    settings = options(
        "StablehloPad", edge_padding_low=low, edge_padding_high=high, interior_padding=interior
    )
    case = Case([Draw().fed((3, 4)), number(7, "float32")], [Result()], settings)
    assert_as_litert(*case.build("STABLEHLO_PAD"))


@pytest.mark.parametrize("body", BODIES)
def test_reduce_window_pads_and_dilates_with_its_first_value(body):
    settings = options(
        "StablehloReduceWindow",
        window_dimensions=[2, 3],
        window_strides=[2, 1],
        base_dilations=[2, 1],
        window_dilations=[3, 2],
        padding=[2, 1, -1, 2],
        body_subgraph_index=1,
    )
    inputs = [Draw().values((4, 7)), np.array(0.5, np.float32)]
    assert_as_litert(with_body("STABLEHLO_REDUCE_WINDOW", inputs, settings, body), inputs)


@pytest.mark.parametrize(
    ("function", "dtype", "start"),
    [
        (1, "int32", 2),
        (2, "float32", 1),
        (3, "int64", 1),
        (4, "float32", 0),
        (5, "bool", 1),
        (6, "bool", 0),
    ],
)
def test_the_builtin_reduce_window_has_six_functions(function, dtype, start):
    lists = [Stored(np.array(values, np.int64)) for values in ([1, 2, 2], [1, 2, 1], [1, 1, 2])]
    operands = [Draw(dtype).fed((2, 5, 6)), number(start, dtype), *lists]
    case = Case(operands, [Result(dtype)], options("ReduceWindow", reduce_function=function))
    assert_as_litert(*case.build("REDUCE_WINDOW"))


@pytest.mark.parametrize("fed", [False, True])
def test_dilate_fills_the_gaps(fed):
    case = Case([Draw().fed((2, 1, 3)), ints(3, 2, 2), number(9, "float32")], [Result()])
    assert_as_litert(*case.build("DILATE", feed_parameters=fed))


def test_and_takes_truth_values():
    d = Draw("bool")
    assert_as_litert(*Case([d.fed((9,)), d.fed((9,))], [d.result()]).build("STABLEHLO_AND"))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_case_runs_one_branch_and_the_last_for_any_other_index(count):
    model = ModelBuilder()
    for branch in range(count):
        graph = model.subgraph()
        graph.add(
            "ADD", [graph.input((2,)), graph.constant(np.float32(branch))], [graph.output((2,))]
        )
    main = model.main
    settings = options("StablehloCase", branch_subgraph_indices=list(range(1, count + 1)))
    main.add(
        "STABLEHLO_CASE", [main.input((), "int32"), main.input((2,))], [main.output((2,))], settings
    )
    loaded = pynn.load(model.build())
    for index in range(-2, count + 2):
        chosen = index if 0 <= index < count else count - 1
        assert loaded(np.int32(index), np.array([0, 10], np.float32)).tolist() == [
            chosen,
            10 + chosen,
        ]
