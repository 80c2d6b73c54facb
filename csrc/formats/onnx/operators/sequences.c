/* Sequences and optionals. Every sequence is built as a list (layers/control/tensor_list.h). But
 * where its tensors are known while reading, as they mostly are, its readers take those directly,
 * and the list's layers are dropped. */
#include "formats/onnx/compose.h"
#include "layers/control/tensor_list.h"
#include "layers/movement/concat.h"
#include "layers/movement/slice.h"

enum { MOST_LISTED = 1024 }; /* bounds the copying that a chain of insertions causes */

static const pynn_onnx_value *input_sequence(pynn_onnx_op *op)
{
    static const pynn_onnx_value none = {0};
    const pynn_onnx_value *value = pynn_onnx_input_value(op, 0);
    pynn_onnx_any_slot(op, pynn_onnx_input_value(op, 0));
    if (value->sequence.dtype == PYNN_DTYPE_UNKNOWN) {
        pynn_onnx_refuse(op, "its input must be a sequence that the model itself makes");
    }
    return pynn_onnx_ok(op) ? value : &none;
}

static pynn_slot *pack(pynn_onnx_op *op, pynn_slot *tensor)
{
    return pynn_onnx_layer(op, &pynn_type_pack_list, NULL, PYNN_FROM(tensor));
}

static pynn_slot *join(pynn_onnx_op *op, pynn_slot *list, const pynn_onnx_sequence *s,
                       pynn_list_axis along)
{
    pynn_slot *joined = pynn_onnx_layer(op, &pynn_type_join_list, &along, PYNN_FROM(list));
    int32_t rank = s->rank != PYNN_UNKNOWN ? s->rank + along.stacked : PYNN_UNKNOWN;
    if (joined != NULL) {
        pynn_tensor info = {s->dtype, pynn_shape_of_rank(rank)};
        pynn_onnx_check(op, pynn_slot_declare(joined, &info, op->error));
    }
    return joined;
}

static pynn_slot *offsets_of(pynn_onnx_op *op, pynn_slot *list)
{
    return pynn_onnx_layer(op, &pynn_type_list_offsets, NULL, PYNN_FROM(list));
}

/* The position that an input gives, as a vector of one. */
static pynn_slot *position_of(pynn_onnx_op *op, int32_t input)
{
    return pynn_onnx_has_input(op, input)
               ? pynn_onnx_reshape(op, pynn_onnx_input(op, input), PYNN_LIST(1))
               : pynn_onnx_vector(op, PYNN_LIST(-1));
}

/* Where the record at a position starts, or with `ends` where it ends. */
static pynn_slot *bound_of(pynn_onnx_op *op, pynn_slot *offsets, pynn_slot *position, bool ends)
{
    return pynn_onnx_gather(op, pynn_onnx_span(op, offsets, ends, ends ? INT32_MAX : -1), position,
                            0);
}

/* x[begin:end], where NULL is open. */
static pynn_slot *cut(pynn_onnx_op *op, pynn_slot *x, pynn_slot *begin, pynn_slot *end)
{
    pynn_strided_slice whole = {PYNN_LIST(0), PYNN_LIST(INT32_MAX)};
    return pynn_onnx_layer(op, &pynn_type_strided_slice, &whole, PYNN_FROM(x, begin, end));
}

/* The place among the listed tensors that an input gives, or PYNN_UNKNOWN. `spare` is 1 where it
 * may be the end. */
static int32_t listed_position(pynn_onnx_op *op, const pynn_onnx_sequence *s, int32_t input,
                               int32_t spare)
{
    const pynn_tensor *known = pynn_onnx_constant(op, input);
    int64_t position = s->count - 1 + spare;
    if (known != NULL && pynn_elements(known) == 1 && pynn_dtype_in(known->dtype, PYNN_INDICES)) {
        position = pynn_load_integer(known, 0);
        position += position < 0 ? s->count : 0;
    } else if (pynn_onnx_has_input(op, input)) {
        return PYNN_UNKNOWN;
    }
    return s->listed && position >= 0 && position < s->count + spare ? (int32_t)position
                                                                     : PYNN_UNKNOWN;
}

/* The sequence with `tensor` inserted at a position or, for NULL, the one there taken out. */
static pynn_onnx_sequence edit(pynn_onnx_op *op, const pynn_onnx_sequence *s, int32_t position,
                               pynn_slot *tensor)
{
    pynn_onnx_sequence edited = {s->dtype, s->rank, s->starts_empty && tensor == NULL};
    if (tensor != NULL) {
        const pynn_tensor *info = pynn_onnx_info(op, tensor);
        edited.dtype = info->dtype;
        edited.rank =
            s->starts_empty || s->rank == info->shape.rank ? info->shape.rank : PYNN_UNKNOWN;
        if (!s->starts_empty && s->dtype != info->dtype) {
            pynn_onnx_invalid(op, "a tensor of %s joins a sequence of %s",
                              pynn_dtype_name(info->dtype), pynn_dtype_name(s->dtype));
        }
    }
    if (position == PYNN_UNKNOWN || s->count >= MOST_LISTED || !pynn_onnx_ok(op) ||
        !pynn_onnx_check(op, pynn_onnx_expand(op->reader, s->count * sizeof(pynn_slot *)))) {
        return edited;
    }
    pynn_slot **items = pynn_onnx_alloc(op, s->count + 1, sizeof(pynn_slot *));
    for (int32_t i = 0; items != NULL && i <= s->count; i++) {
        if (i == position && tensor != NULL) {
            items[edited.count++] = tensor;
        }
        if (i < s->count && (i != position || tensor != NULL)) {
            items[edited.count++] = s->items[i];
        }
    }
    edited.listed = true;
    edited.items = items;
    return edited;
}

/* ---- Making sequences ---- */

static void map_empty(pynn_onnx_op *op)
{
    pynn_onnx_sequence s = {pynn_onnx_dtype(op, "dtype", PYNN_FLOAT32), PYNN_UNKNOWN,
                            .starts_empty = true, .listed = true};
    pynn_onnx_output_sequence(op, 0,
                              pynn_onnx_new_constant(op, &(pynn_tensor){PYNN_UINT8, {1, {0}}}), s);
}

static void map_construct(pynn_onnx_op *op)
{
    pynn_onnx_sources tensors = pynn_onnx_inputs(op);
    pynn_slot **lists = pynn_onnx_alloc(op, tensors.count, sizeof(pynn_slot *));
    pynn_onnx_sequence s = {.starts_empty = true};
    for (int32_t i = 0; lists != NULL && i < tensors.count; i++) {
        s = edit(op, &s, PYNN_UNKNOWN, tensors.slots[i]);
        lists[i] = pack(op, tensors.slots[i]);
    }
    s.listed = true;
    s.items = tensors.slots;
    s.count = tensors.count;
    pynn_onnx_output_sequence(op, 0, pynn_onnx_concat(op, (pynn_onnx_sources){lists, s.count}, 0),
                              s);
}

/* A scalar stands for parts of that size, of which the last may be smaller. */
static void map_split(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *split = pynn_onnx_cast(op, pynn_onnx_input(op, 1), PYNN_INT64);
    pynn_list_axis along = {pynn_onnx_int(op, "axis", 0),
                            split == NULL && !pynn_onnx_flag(op, "keepdims", true)};
    pynn_slot *sizes = split;
    if (split == NULL || pynn_onnx_require_rank(op, split) == 0) {
        pynn_slot *step = split != NULL ? split : pynn_onnx_integer(op, 1);
        pynn_slot *whole = pynn_onnx_size(op, x, along.axis);
        pynn_slot *starts = pynn_onnx_layer(op, &pynn_type_range, NULL,
                                            PYNN_FROM(pynn_onnx_integer(op, 0), whole, step));
        sizes = pynn_onnx_binary(op, PYNN_BINARY_MINIMUM, pynn_onnx_sub(op, whole, starts), step);
    }
    const pynn_tensor *info = pynn_onnx_info(op, x);
    pynn_onnx_sequence s = {
        info->dtype,        info->shape.rank - (info->shape.rank > 0 && along.stacked),
        .whole = x,         .sizes = sizes,
        .axis = along.axis, .stacked = along.stacked};
    pynn_onnx_output_sequence(
        op, 0, pynn_onnx_layer(op, &pynn_type_pack_list, &along, PYNN_FROM(x, sizes)), s);
}

static void map_insert(pynn_onnx_op *op)
{
    const pynn_onnx_value *from = input_sequence(op);
    pynn_slot *tensor = pynn_onnx_input(op, 1);
    pynn_slot *parts[] = {from->slot, pack(op, tensor), NULL};
    if (pynn_onnx_has_input(op, 2)) {
        /* There is one more offset than there are records, and -1 is before the last record. */
        pynn_slot *position = position_of(op, 2);
        pynn_slot *negative = pynn_onnx_test(op, PYNN_COMPARE_LESS, position, 0);
        position = pynn_onnx_sub(op, position, pynn_onnx_cast_like(op, negative, position));
        pynn_slot *at = pynn_onnx_gather(op, offsets_of(op, from->slot), position, 0);
        parts[0] = cut(op, from->slot, NULL, at);
        parts[2] = cut(op, from->slot, at, NULL);
    }
    pynn_slot *list = pynn_onnx_concat(op, (pynn_onnx_sources){parts, parts[2] != NULL ? 3 : 2}, 0);
    int32_t position = listed_position(op, &from->sequence, 2, 1);
    pynn_onnx_output_sequence(op, 0, list, edit(op, &from->sequence, position, tensor));
}

static void map_erase(pynn_onnx_op *op)
{
    const pynn_onnx_value *from = input_sequence(op);
    pynn_slot *offsets = offsets_of(op, from->slot);
    pynn_slot *position = position_of(op, 1);
    pynn_slot *before = cut(op, from->slot, NULL, bound_of(op, offsets, position, false));
    pynn_slot *after = cut(op, from->slot, bound_of(op, offsets, position, true), NULL);
    pynn_onnx_sequence s =
        edit(op, &from->sequence, listed_position(op, &from->sequence, 1, 0), NULL);
    pynn_onnx_output_sequence(op, 0, pynn_onnx_concat(op, PYNN_FROM(before, after), 0), s);
}

/* ---- Reading sequences ---- */

/* One of the parts into which SplitToSequence has cut a tensor. */
static pynn_slot *part_at(pynn_onnx_op *op, const pynn_onnx_sequence *s, pynn_slot *position)
{
    pynn_slot *ends = pynn_onnx_layer(op, &pynn_type_cumulative_sum, NULL, PYNN_FROM(s->sizes));
    pynn_slot *end = pynn_onnx_gather(op, ends, position, 0);
    pynn_slot *begin = pynn_onnx_sub(op, end, pynn_onnx_gather(op, s->sizes, position, 0));
    pynn_slot *part = pynn_onnx_slice_axis(op, s->whole, begin, end, s->axis);
    return s->stacked ? pynn_onnx_squeeze(op, part, s->axis) : part;
}

static void map_at(pynn_onnx_op *op)
{
    const pynn_onnx_value *from = input_sequence(op);
    const pynn_onnx_sequence *s = &from->sequence;
    int32_t listed = listed_position(op, s, 1, 0);
    if (listed != PYNN_UNKNOWN) {
        pynn_onnx_output(op, 0, s->items[listed]);
        return;
    }
    pynn_slot *position = position_of(op, 1);
    if (s->whole != NULL) {
        pynn_onnx_output(op, 0, part_at(op, s, position));
        return;
    }
    pynn_slot *offsets = offsets_of(op, from->slot);
    pynn_slot *begin = bound_of(op, offsets, position, false);
    pynn_slot *record = cut(op, from->slot, begin, bound_of(op, offsets, position, true));
    pynn_onnx_output(op, 0,
                     pynn_onnx_squeeze(op, join(op, record, s, (pynn_list_axis){0, true}), 0));
}

static void map_length(pynn_onnx_op *op)
{
    const pynn_onnx_value *from = input_sequence(op);
    const pynn_onnx_sequence *s = &from->sequence;
    if (s->listed) {
        pynn_onnx_output(op, 0, pynn_onnx_integer(op, s->count));
    } else if (s->whole != NULL) {
        pynn_onnx_output(op, 0, pynn_onnx_size(op, s->sizes, 0));
    } else {
        pynn_slot *bounds = pynn_onnx_size(op, offsets_of(op, from->slot), 0);
        pynn_onnx_output(op, 0, pynn_onnx_with(op, PYNN_BINARY_SUB, bounds, 1));
    }
}

static void map_concat(pynn_onnx_op *op)
{
    const pynn_onnx_value *from = input_sequence(op);
    const pynn_onnx_sequence *s = &from->sequence;
    pynn_onnx_require(op, "axis");
    pynn_list_axis along = {pynn_onnx_int(op, "axis", 0), pynn_onnx_flag(op, "new_axis", false)};
    pynn_onnx_sources parts = {s->items, s->count};
    if (!s->listed || s->count == 0) {
        pynn_onnx_output(op, 0, join(op, from->slot, s, along));
    } else if (along.stacked) {
        pynn_onnx_output(op, 0,
                         pynn_onnx_layer(op, &pynn_type_stack, &(pynn_stack){along.axis}, parts));
    } else {
        pynn_onnx_output(op, 0, pynn_onnx_concat(op, parts, along.axis));
    }
}

/* ---- Optionals, whose presence must be known while reading. One that is present is its value. */

static const char empty_optional[] = "empty optional";

static void map_identity(pynn_onnx_op *op)
{
    pynn_onnx_value none = {.foreign = empty_optional};
    pynn_onnx_pass_on(op, 0, pynn_onnx_has_input(op, 0) ? pynn_onnx_input_value(op, 0) : &none);
}

static void map_has_element(pynn_onnx_op *op)
{
    const pynn_onnx_value *value = pynn_onnx_input_value(op, 0);
    uint8_t present = value != NULL && value->foreign != empty_optional;
    pynn_onnx_output(op, 0,
                     pynn_onnx_add_constant(op, &(pynn_tensor){PYNN_BOOL, .data = &present}));
}

const pynn_onnx_mapping pynn_onnx_sequences_operators[] = {
    {"ConcatFromSequence", map_concat, 1, 1},
    {"Identity", map_identity, 1, 1},
    {"Optional", map_identity, 0, 1},
    {"OptionalGetElement", map_identity, 1, 1},
    {"OptionalHasElement", map_has_element, 0, 1},
    {"SequenceAt", map_at, 2, 2},
    {"SequenceConstruct", map_construct, 1, PYNN_ONNX_MANY},
    {"SequenceEmpty", map_empty},
    {"SequenceErase", map_erase, 1, 2},
    {"SequenceInsert", map_insert, 2, 3},
    {"SequenceLength", map_length, 1, 1},
    {"SplitToSequence", map_split, 1, 2, .flags = PYNN_ONNX_UNFOLDED},
    {0},
};
