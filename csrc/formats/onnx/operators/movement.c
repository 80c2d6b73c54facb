/* The operators that move data. */
#include "formats/onnx/compose.h"
#include "layers/movement/blocks.h"
#include "layers/movement/concat.h"
#include "layers/movement/pad.h"
#include "layers/movement/reorder.h"
#include "layers/movement/slice.h"
#include "layers/movement/split.h"
#include "layers/movement/tile.h"

static void map_transpose(pynn_onnx_op *op)
{
    pynn_ints order = pynn_onnx_ints(op, "perm");
    pynn_onnx_output(op, 0, pynn_onnx_transpose(op, pynn_onnx_input(op, 0), order));
}

static void map_concat(pynn_onnx_op *op)
{
    pynn_onnx_require(op, "axis");
    pynn_onnx_emit(op, &pynn_type_concat, &(pynn_concat){pynn_onnx_int(op, "axis", 0)});
}

static void map_split(pynn_onnx_op *op)
{
    int32_t count = op->node->outputs.count;
    pynn_split split = {count, pynn_onnx_int(op, "axis", 0), pynn_onnx_ints(op, "split"),
                        .uneven = pynn_onnx_has(op, "num_outputs")};
    if (pynn_onnx_int(op, "num_outputs", count) != count) {
        pynn_onnx_invalid(op, "num_outputs is not the number of its outputs, %d", count);
    }
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *sizes = pynn_onnx_parameter(op, 1, &split.sizes);
    pynn_slot *first = pynn_onnx_layer(op, &pynn_type_split, &split, PYNN_FROM(x, NULL, sizes));
    for (int32_t i = 0; i < count; i++) {
        pynn_onnx_output(op, i, pynn_onnx_sibling(first, i));
    }
}

static void map_expand(pynn_onnx_op *op)
{
    pynn_broadcast_to expand = {.both_ways = true};
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *shape = pynn_onnx_parameter(op, 1, &expand.shape);
    pynn_onnx_output(op, 0,
                     pynn_onnx_layer(op, &pynn_type_broadcast_to, &expand, PYNN_FROM(x, shape)));
}

static void map_tile(pynn_onnx_op *op)
{
    pynn_tile tile = {0};
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *multiples = pynn_onnx_parameter(op, 1, &tile.multiples);
    pynn_onnx_output(op, 0, pynn_onnx_layer(op, &pynn_type_tile, &tile, PYNN_FROM(x, multiples)));
}

static void map_blocks(pynn_onnx_op *op)
{
    static const char *const modes[] = {"DCR", "CRD", NULL};
    pynn_onnx_require(op, "blocksize");
    pynn_depth_blocks blocks = {pynn_onnx_int(op, "blocksize", 1), PYNN_NCHW,
                                .by_channel = pynn_onnx_choice(op, "mode", modes, 0) != 0};
    pynn_onnx_emit(op, op->mapping->type, &blocks);
}

static void map_reverse_sequence(pynn_onnx_op *op)
{
    pynn_reverse_sequence axes = {pynn_onnx_int(op, "time_axis", 0),
                                  pynn_onnx_int(op, "batch_axis", 1)};
    pynn_onnx_emit(op, &pynn_type_reverse_sequence, &axes);
}

/* ---- Slice ---- */

enum { STARTS = 1, ENDS, SLICED_AXES, STEPS };
enum { UNLISTED = -1, MOST_ENTRIES = 2 * PYNN_MAX_RANK };

/* StridedSlice has an entry for every axis. Each is one of ONNX's, or else is left open. */
typedef struct {
    int32_t listed; /* by ONNX */
    int32_t count;
    int32_t sources[MOST_ENTRIES + 1];
    int32_t open_mask;
    int32_t ellipsis_mask;
} slice_entries;

/* Without a rank, axes that count from the end follow an ellipsis. */
static slice_entries match_axes(pynn_onnx_op *op, pynn_ints axes, int32_t rank)
{
    int32_t limit = rank != PYNN_UNKNOWN ? rank : PYNN_MAX_RANK;
    int32_t leading = rank != PYNN_UNKNOWN ? rank : 0;
    int32_t trailing = 0;
    for (int32_t i = 0; i < axes.count; i++) {
        if (axes.values[i] < -limit || axes.values[i] >= limit) {
            pynn_onnx_invalid(op, "axis %d is out of range for rank %d", axes.values[i], limit);
            return (slice_entries){0};
        }
        leading = (int32_t)pynn_max(leading, axes.values[i] + 1);
        trailing = rank != PYNN_UNKNOWN ? 0 : (int32_t)pynn_max(trailing, -axes.values[i]);
    }
    slice_entries e = {axes.count, leading + (trailing > 0) + trailing,
                       .ellipsis_mask = (trailing > 0) << leading};
    e.open_mask = (1 << e.count) - 1;
    for (int32_t i = 0; i < e.count; i++) {
        e.sources[i] = UNLISTED;
    }
    for (int32_t i = 0; i < axes.count; i++) {
        int32_t entry = axes.values[i] + (axes.values[i] < 0 ? e.count : 0);
        if (e.sources[entry] != UNLISTED) {
            pynn_onnx_invalid(op, "axis %d is listed twice", axes.values[i]);
        }
        e.sources[entry] = i;
        e.open_mask &= ~(1 << entry);
    }
    return e;
}

/* Brings one of ONNX's lists into the order of the entries: `*list` itself, or else the result. */
static pynn_slot *spread(pynn_onnx_op *op, const slice_entries *e, int32_t input, int32_t filler,
                         pynn_ints *list)
{
    pynn_slot *computed = pynn_onnx_parameter(op, input, list);
    int32_t count = computed != NULL ? pynn_elements(pynn_onnx_info(op, computed)) : list->count;
    if (pynn_dims_differ(count, e->listed)) {
        pynn_onnx_invalid(op, "input %d has %d value(s) for %d axes", input, count, e->listed);
    }
    if (computed != NULL) {
        /* An index of UNLISTED picks the filler. */
        pynn_slot *last =
            pynn_onnx_cast_like(op, pynn_onnx_vector(op, PYNN_LIST(filler)), computed);
        pynn_slot *values = pynn_onnx_concat(op, PYNN_FROM(computed, last), 0);
        return pynn_onnx_gather(op, values, pynn_onnx_vector(op, (pynn_ints){e->count, e->sources}),
                                0);
    }
    int32_t *values = pynn_onnx_alloc(op, e->count, sizeof *values);
    for (int32_t i = 0; values != NULL && i < e->count; i++) {
        values[i] = e->sources[i] != UNLISTED ? list->values[e->sources[i]] : filler;
    }
    *list = (pynn_ints){e->count, values};
    return NULL;
}

/* With computed axes, each list is scattered over the defaults of all axes. */
static pynn_slot *spread_computed(pynn_onnx_op *op, pynn_slot *x, int32_t input, int32_t filler)
{
    if (!pynn_onnx_has_input(op, input)) {
        return NULL;
    }
    pynn_slot *rank = pynn_onnx_shape(op, pynn_onnx_shape(op, x));
    pynn_slot *defaults = pynn_onnx_fill(op, rank, pynn_onnx_integer(op, filler));
    pynn_slot *values = pynn_onnx_cast(op, pynn_onnx_input(op, input), PYNN_INT64);
    return pynn_onnx_replace_rows(op, defaults, pynn_onnx_input(op, SLICED_AXES), values);
}

/* Such axes can be put in order only by the rank. */
static bool has_both_signs(pynn_ints axes)
{
    int32_t negative = 0;
    for (int32_t i = 0; i < axes.count; i++) {
        negative += axes.values[i] < 0;
    }
    return negative > 0 && negative < axes.count;
}

static void map_slice(pynn_onnx_op *op)
{
    pynn_strided_slice slice = {pynn_onnx_ints(op, "starts"), pynn_onnx_ints(op, "ends")};
    pynn_slot *sources[] = {pynn_onnx_input(op, 0), NULL, NULL, NULL};
    pynn_ints axes = pynn_onnx_ints(op, "axes");
    bool computed = pynn_onnx_parameter(op, SLICED_AXES, &axes) != NULL;
    if (!computed && axes.count == 0) {
        pynn_slot *starts = pynn_onnx_parameter(op, STARTS, &slice.begin);
        int32_t count =
            starts != NULL ? pynn_elements(pynn_onnx_info(op, starts)) : slice.begin.count;
        axes = pynn_axis_range(0, (int32_t)pynn_min(count, PYNN_MAX_RANK));
    }
    if (computed || (pynn_onnx_rank(op, sources[0]) == PYNN_UNKNOWN && has_both_signs(axes))) {
        sources[PYNN_STRIDED_SLICE_BEGIN] = spread_computed(op, sources[0], STARTS, 0);
        sources[PYNN_STRIDED_SLICE_END] = spread_computed(op, sources[0], ENDS, INT32_MAX);
        sources[PYNN_STRIDED_SLICE_STRIDE] = spread_computed(op, sources[0], STEPS, 1);
    } else if (axes.count == PYNN_UNKNOWN) {
        sources[PYNN_STRIDED_SLICE_BEGIN] = pynn_onnx_input(op, STARTS);
        sources[PYNN_STRIDED_SLICE_END] = pynn_onnx_input(op, ENDS);
        sources[PYNN_STRIDED_SLICE_STRIDE] = pynn_onnx_input(op, STEPS);
    } else {
        slice_entries e = match_axes(op, axes, pynn_onnx_rank(op, sources[0]));
        slice.begin_mask = slice.end_mask = e.open_mask;
        slice.ellipsis_mask = e.ellipsis_mask;
        sources[PYNN_STRIDED_SLICE_BEGIN] = spread(op, &e, STARTS, 0, &slice.begin);
        sources[PYNN_STRIDED_SLICE_END] = spread(op, &e, ENDS, 0, &slice.end);
        if (pynn_onnx_has_input(op, STEPS)) {
            sources[PYNN_STRIDED_SLICE_STRIDE] = spread(op, &e, STEPS, 1, &slice.stride);
        }
    }
    pynn_onnx_output(op, 0,
                     pynn_onnx_layer(op, &pynn_type_strided_slice, &slice,
                                     (pynn_onnx_sources){sources, PYNN_COUNT_OF(sources)}));
}

/* ---- Pad ---- */

enum { PADS = 1, PAD_VALUE, PADDED_AXES };

/* Takes off what negative margins ask for. `margins` has a row of two for each axis. */
static pynn_slot *crop(pynn_onnx_op *op, pynn_slot *x, pynn_slot *margins)
{
    pynn_slot *cuts = pynn_onnx_with(op, PYNN_BINARY_MINIMUM, margins, 0);
    pynn_slot *before = pynn_onnx_gather(op, cuts, pynn_onnx_integer(op, 0), 1);
    pynn_slot *after = pynn_onnx_gather(op, cuts, pynn_onnx_integer(op, 1), 1);
    pynn_slot *begin = pynn_onnx_unary(op, PYNN_UNARY_NEG, before);
    pynn_slot *is_cut = pynn_onnx_test(op, PYNN_COMPARE_LESS, after, 0);
    pynn_slot *end = pynn_onnx_select(op, is_cut, after, pynn_onnx_scalar(op, after, INT32_MAX));
    return pynn_onnx_layer(op, &pynn_type_strided_slice, NULL, PYNN_FROM(x, begin, end));
}

/* `pads` lists all beginnings and then all ends, of the `axes` if that is not NULL. */
static pynn_slot *pad_or_crop(pynn_onnx_op *op, const pynn_pad *pad, pynn_slot *x, pynn_slot *pads,
                              pynn_slot *axes, pynn_slot *value)
{
    pynn_slot *margins =
        pynn_onnx_transpose(op, pynn_onnx_reshape(op, pads, PYNN_LIST(2, -1)), PYNN_LIST(1, 0));
    if (axes != NULL) {
        int32_t rank = pynn_onnx_rank(op, x);
        pynn_slot *rows = rank != PYNN_UNKNOWN ? pynn_onnx_vector(op, PYNN_LIST(rank))
                                               : pynn_onnx_shape(op, pynn_onnx_shape(op, x));
        pynn_slot *shape =
            pynn_onnx_concat(op, PYNN_FROM(rows, pynn_onnx_vector(op, PYNN_LIST(2))), 0);
        pynn_slot *zeros = pynn_onnx_fill(op, shape, pynn_onnx_scalar(op, pads, 0));
        margins = pynn_onnx_replace_rows(op, zeros, axes, margins);
    }
    const pynn_tensor *known = pynn_onnx_info(op, pads);
    bool may_crop = known->data == NULL || !pynn_dtype_in(known->dtype, PYNN_INTEGERS);
    for (int32_t i = 0; !may_crop && i < pynn_min(pynn_elements(known), MOST_ENTRIES); i++) {
        may_crop = pynn_load_integer(known, i) < 0;
    }
    /* What is cropped is not mirrored, but a crop may reach into the other side's constants. */
    bool crops_first = may_crop && pad->mode != PYNN_PAD_CONSTANT;
    x = crops_first ? crop(op, x, margins) : x;
    pynn_slot *added = may_crop ? pynn_onnx_with(op, PYNN_BINARY_MAXIMUM, margins, 0) : margins;
    x = pynn_onnx_layer(op, &pynn_type_pad, pad, PYNN_FROM(x, added, value));
    return may_crop && !crops_first ? crop(op, x, margins) : x;
}

static void map_pad(pynn_onnx_op *op)
{
    static const char *const names[] = {"constant", "reflect", "edge", "wrap", NULL};
    static const pynn_pad_mode modes[] = {PYNN_PAD_CONSTANT, PYNN_PAD_REFLECT, PYNN_PAD_EDGE,
                                          PYNN_PAD_WRAP};
    pynn_pad pad = {.value = pynn_onnx_float(op, "value", 0),
                    .mode = modes[pynn_onnx_choice(op, "mode", names, 0)]};
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *pads = pynn_onnx_input(op, PADS);
    if (pads == NULL && pynn_onnx_require(op, "pads")) {
        pads = pynn_onnx_vector(op, pynn_onnx_ints(op, "pads"));
    }
    const pynn_tensor *known = pynn_onnx_constant(op, PAD_VALUE);
    pynn_slot *value = NULL;
    if (known != NULL && pynn_dtype_in(known->dtype, PYNN_FLOATS) && pynn_elements(known) == 1) {
        pad.value = (float)pynn_load_real(known, 0);
    } else if (known == NULL || pynn_elements(known) > 0) {
        value = pynn_onnx_input(op, PAD_VALUE);
    }
    pynn_onnx_output(op, 0,
                     pad_or_crop(op, &pad, x, pads, pynn_onnx_input(op, PADDED_AXES), value));
}

static void map_center_crop_pad(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *sizes = pynn_onnx_shape(op, x);
    pynn_slot *axes = NULL;
    if (pynn_onnx_has(op, "axes")) {
        axes = pynn_onnx_vector(op, pynn_onnx_ints(op, "axes"));
        sizes = pynn_onnx_gather(op, sizes, axes, 0);
    }
    pynn_slot *added =
        pynn_onnx_sub(op, pynn_onnx_cast(op, pynn_onnx_input(op, 1), PYNN_INT64), sizes);
    pynn_slot *before = pynn_onnx_with(op, PYNN_BINARY_DIV, added, 2);
    pynn_slot *pads = pynn_onnx_concat(op, PYNN_FROM(before, pynn_onnx_sub(op, added, before)), 0);
    pynn_onnx_output(op, 0, pad_or_crop(op, &(pynn_pad){0}, x, pads, axes, NULL));
}

const pynn_onnx_mapping pynn_onnx_movement_operators[] = {
    {"CenterCropPad", map_center_crop_pad, 2, 2},
    {"Concat", map_concat, 1, PYNN_ONNX_MANY},
    {"DepthToSpace", map_blocks, 1, 1, .type = &pynn_type_depth_to_space},
    {"DynamicSlice", map_slice, 3, 4},
    {"Expand", map_expand, 2, 2},
    {"Pad", map_pad, 1, 4},
    {"ReverseSequence", map_reverse_sequence, 2, 2},
    {"Slice", map_slice, 1, 5},
    {"SpaceToDepth", map_blocks, 1, 1, .type = &pynn_type_space_to_depth},
    {"Split", map_split, 1, 2},
    {"Tile", map_tile, 2, 2},
    {"Transpose", map_transpose, 1, 1},
    {"com.microsoft.Pad", map_pad, 2, 3},
    {0},
};
