#include "layers/control/tensor_list.h"

#include "base/integers.h"
#include "layers/common/rearrange.h"
#include "tensor/elements.h"

#include <string.h>

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_list_axis, axis, INT),
    PYNN_FIELD(pynn_list_axis, stacked, BOOL),
    {0},
};

typedef struct {
    int32_t size; /* in bytes, with the elements that follow */
    pynn_shape shape;
} header;

/* Copies `rows` runs of bytes, from and to places that lie these many bytes apart. */
static void copy_rows(void *to, size_t to_step, const void *from, size_t from_step, size_t rows,
                      size_t bytes)
{
    for (size_t row = 0; bytes > 0 && row < rows; row++) {
        memcpy((char *)to + row * to_step, (const char *)from + row * from_step, bytes);
    }
}

/* ---- PackList ---- */

static pynn_status infer_pack(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_tensor *input = node->inputs[0];
    const pynn_tensor *sizes = node->inputs[PYNN_PARAMETER_INPUT];
    int32_t count = sizes != NULL ? pynn_elements(sizes) : 1;
    outputs[0] = pynn_shape_of_rank(1);
    if (count == PYNN_UNKNOWN || !pynn_shape_is_known(&input->shape) ||
        input->dtype == PYNN_DTYPE_UNKNOWN) {
        return PYNN_OK;
    }
    return pynn_narrow_size(node, (int64_t)(count * sizeof(header) + pynn_tensor_bytes(input)),
                            &outputs[0].dims[0], error);
}

static void infer_pack_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    (void)output;
    pynn_take_type(info, NULL, PYNN_UINT8);
}

static pynn_status check_pack(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype(node, PYNN_PARAMETER_INPUT, PYNN_INTEGERS, error));
    return pynn_expect_output_dtype(node, 0, PYNN_DTYPE(PYNN_UINT8), error);
}

static pynn_status pack_parts(const pynn_node *node, pynn_error *error)
{
    const pynn_list_axis *d = node->descriptor;
    const pynn_tensor *input = node->inputs[0];
    const pynn_tensor *sizes = node->inputs[PYNN_PARAMETER_INPUT];
    int32_t axis;
    PYNN_TRY(pynn_resolve_axis(node, d->axis, input->shape.rank, &axis, error));
    size_t rows = (size_t)pynn_shape_product(&input->shape, 0, axis);
    size_t slice = pynn_shape_product(&input->shape, axis + 1, input->shape.rank) *
                   pynn_dtype_size(input->dtype);
    int64_t whole = input->shape.dims[axis];
    int64_t done = 0;
    char *next = node->outputs[0]->data;
    for (int32_t i = 0; i < pynn_elements(sizes); i++) {
        int64_t size = pynn_load_integer(sizes, i);
        if (size < 0 || size > whole - done || (d->stacked && size != 1)) {
            return pynn_node_bad_value(node, error, "size %d does not fit axis %d of %s", i, axis,
                                       pynn_shape_text(&input->shape).text);
        }
        header h = {(int32_t)(sizeof h + rows * size * slice), input->shape};
        h.shape.dims[axis] = (int32_t)size;
        if (d->stacked) {
            pynn_remove_axis(&h.shape, axis);
        }
        memcpy(next, &h, sizeof h);
        copy_rows(next + sizeof h, size * slice, (const char *)input->data + done * slice,
                  whole * slice, rows, size * slice);
        next += h.size;
        done += size;
    }
    return done == whole ? PYNN_OK
                         : pynn_node_bad_value(node, error, "the sizes do not cover axis %d of %s",
                                               axis, pynn_shape_text(&input->shape).text);
}

static pynn_status run_pack(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    if (node->inputs[PYNN_PARAMETER_INPUT] != NULL) {
        return pack_parts(node, error);
    }
    header h = {pynn_elements(node->outputs[0]), node->inputs[0]->shape};
    char *record = memcpy(node->outputs[0]->data, &h, sizeof h);
    copy_rows(record + sizeof h, 0, node->inputs[0]->data, 0, 1, h.size - sizeof h);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_pack_list = {
    .name = "PackList",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = fields,
    .descriptor_size = sizeof(pynn_list_axis),
    .inputs = (const pynn_input[]){{"input"}, {"sizes", PYNN_OPTIONAL}, {0}},
    .output_count = 1,
    .infer = infer_pack,
    .infer_type = infer_pack_type,
    .check = check_pack,
    .run = run_pack,
};

/* ---- Reading lists, whose bytes may be anything ---- */

static pynn_status refuse_list(const pynn_node *node, pynn_error *error)
{
    return pynn_node_bad_value(node, error, "the input is not a list of such tensors");
}

static pynn_status read_header(const pynn_node *node, int32_t at, header *h, pynn_error *error)
{
    const pynn_tensor *list = node->inputs[0];
    int32_t rest = pynn_elements(list) - at;
    *h = (header){0};
    if (rest >= (int32_t)sizeof *h) {
        memcpy(h, (const char *)list->data + at, sizeof *h);
    }
    bool valid = h->size >= (int32_t)sizeof *h && h->size <= rest &&
                 pynn_shape_check(&h->shape, error) == PYNN_OK && pynn_shape_is_known(&h->shape);
    return valid ? PYNN_OK : refuse_list(node, error);
}

/* ---- ListOffsets ---- */

static pynn_status infer_offsets(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_tensor *list = node->inputs[0];
    int32_t count = list->data != NULL || pynn_elements(list) == 0 ? 1 : PYNN_UNKNOWN;
    header h;
    for (int32_t at = 0; list->data != NULL && at < pynn_elements(list); at += h.size, count++) {
        PYNN_TRY(read_header(node, at, &h, error));
    }
    outputs[0] = (pynn_shape){1, {count}};
    return PYNN_OK;
}

static void infer_offsets_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    (void)output;
    pynn_take_type(info, NULL, PYNN_INT64);
}

static pynn_status check_offsets(const pynn_node *node, pynn_error *error)
{
    return pynn_expect_output_dtype(node, 0, PYNN_INDICES, error);
}

static pynn_status run_offsets(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    pynn_store_integer(node->outputs[0], 0, 0);
    for (int32_t i = 1, at = 0; i < pynn_elements(node->outputs[0]); i++) {
        header h;
        PYNN_TRY(read_header(node, at, &h, error));
        at += h.size;
        pynn_store_integer(node->outputs[0], i, at);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_list_offsets = {
    .name = "ListOffsets",
    .dtypes = PYNN_DTYPE(PYNN_UINT8),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = infer_offsets,
    .infer_type = infer_offsets_type,
    .check = check_offsets,
    .run = run_offsets,
};

/* ---- JoinList ---- */

/* A record's shape as a part of the output, and the axis of that. */
static pynn_status read_part(const pynn_node *node, int32_t at, header *h, int32_t *axis,
                             pynn_error *error)
{
    const pynn_list_axis *d = node->descriptor;
    PYNN_TRY(read_header(node, at, h, error));
    if (pynn_tensor_bytes(&(pynn_tensor){node->outputs[0]->dtype, h->shape}) + sizeof *h !=
        (size_t)h->size) {
        return refuse_list(node, error);
    }
    PYNN_TRY(pynn_resolve_axis(node, d->axis, h->shape.rank + d->stacked, axis, error));
    return d->stacked ? pynn_insert_axis(node, &h->shape, *axis, 1, error) : PYNN_OK;
}

static pynn_status infer_join(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_tensor *list = node->inputs[0];
    header h;
    for (int32_t at = 0; list->data != NULL && at < pynn_elements(list); at += h.size) {
        int32_t axis;
        PYNN_TRY(read_part(node, at, &h, &axis, error));
        pynn_shape others = h.shape;
        others.dims[axis] = PYNN_UNKNOWN;
        if (at == 0) {
            outputs[0] = h.shape;
        } else if (pynn_shape_merge(&others, &outputs[0], NULL)) {
            PYNN_TRY(pynn_size_plus(node, &outputs[0].dims[axis], h.shape.dims[axis], error));
        } else {
            return pynn_node_bad_value(node, error, "%s cannot be joined to %s along axis %d",
                                       pynn_shape_text(&h.shape).text,
                                       pynn_shape_text(&outputs[0]).text, axis);
        }
    }
    return PYNN_OK;
}

static pynn_status run_join(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    const pynn_tensor *list = node->inputs[0];
    const pynn_tensor *output = node->outputs[0];
    if (pynn_elements(list) == 0) {
        return pynn_node_bad_value(node, error, "the list is empty");
    }
    size_t done = 0;
    header h;
    for (int32_t at = 0; at < pynn_elements(list); at += h.size) {
        int32_t axis;
        PYNN_TRY(read_part(node, at, &h, &axis, error));
        size_t rows = (size_t)pynn_max(pynn_shape_product(&h.shape, 0, axis), 1);
        size_t step = pynn_tensor_bytes(output) / rows;
        size_t bytes = (h.size - sizeof h) / rows;
        if (done + bytes > step) {
            return refuse_list(node, error); /* another thread has changed the caller's input */
        }
        copy_rows((char *)output->data + done, step, (const char *)list->data + at + sizeof h,
                  bytes, rows, bytes);
        done += bytes;
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_join_list = {
    .name = "JoinList",
    .dtypes = PYNN_DTYPE(PYNN_UINT8),
    .fields = fields,
    .descriptor_size = sizeof(pynn_list_axis),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = infer_join,
    .infer_type = pynn_infer_float32,
    .run = run_join,
};
