/* Equal values keep their order, and NaN counts as the largest. */
#include "layers/reduction/top_k.h"

#include "layers/common/copy.h"
#include "layers/common/expect.h"
#include "layers/common/lines.h"
#include "layers/common/parameter.h"
#include "layers/common/values.h"

#include <math.h>

enum { VALUES, INDICES };

static const pynn_field fields[] = {PYNN_FIELD(pynn_top_k, k, INT), {0}};

static const pynn_top_k defaults = {.k = 1};

static const pynn_input inputs[] = {{"input"}, {"k", PYNN_OPTIONAL}, {0}};

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_top_k *d = node->descriptor;
    pynn_shape shape = node->inputs[0]->shape;
    int32_t last = 0;
    pynn_number k;
    PYNN_TRY(pynn_resolve_axis(node, -1, shape.rank, &last, error));
    PYNN_TRY(pynn_read_number(node, PYNN_PARAMETER_INPUT, d->k, &k, error));
    if (k.value < 0 || (shape.dims[last] != PYNN_UNKNOWN && k.value > shape.dims[last])) {
        return pynn_node_invalid(node, error, "k is %d, expected 0 to the last size of %s", k.value,
                                 pynn_shape_text(&shape).text);
    }
    shape.dims[last] = k.known ? k.value : PYNN_UNKNOWN;
    outputs[VALUES] = shape;
    outputs[INDICES] = shape;
    return PYNN_OK;
}

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    if (output == INDICES) {
        pynn_take_type(info, NULL, PYNN_INT32);
    }
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_shape *shape = &node->inputs[0]->shape;
    bool short_rows = shape->dims[shape->rank - 1] <= INT16_MAX + 1;
    PYNN_TRY(pynn_expect_dtype(node, PYNN_PARAMETER_INPUT, PYNN_INTEGERS, error));
    PYNN_TRY(pynn_expect_output_dtype(node, VALUES, PYNN_DTYPE(node->inputs[0]->dtype), error));
    return pynn_expect_output_dtype(
        node, INDICES, PYNN_INDICES | (short_rows ? PYNN_DTYPE(PYNN_INT16) : 0), error);
}

/* Whether element `a` comes before element `b` in the result. */
static bool precedes(const pynn_tensor *input, int32_t a, int32_t b)
{
    const float *floats = input->data;
    if (input->dtype == PYNN_FLOAT32 && islessgreater(floats[a], floats[b])) {
        return floats[a] > floats[b];
    }
    if (pynn_stored_above(input, b, a)) {
        return false;
    }
    if (pynn_stored_above(input, a, b)) {
        return true;
    }
    bool a_is_nan = isnan(pynn_load_real(input, a));
    bool b_is_nan = isnan(pynn_load_real(input, b));
    return a_is_nan != b_is_nan ? a_is_nan : a < b;
}

/* Puts `element` in the place of entry `hole` of a heap that has its last element on top. */
static void sift(const pynn_tensor *input, int32_t *heap, int32_t size, int64_t hole,
                 int32_t element)
{
    for (int64_t child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
        child += child + 1 < size && precedes(input, heap[child], heap[child + 1]);
        if (!precedes(input, element, heap[child])) {
            break;
        }
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = element;
}

/* Passes over the elements from `at` on that are plainly no greater than element `bar`. Most are,
 * so the common types get a loop of their own. */
static int32_t skip_lesser(const pynn_tensor *input, int32_t at, int32_t end, int32_t bar)
{
    if (input->dtype == PYNN_FLOAT32) {
        const float *values = input->data;
        while (at < end && values[at] <= values[bar]) {
            at++;
        }
    } else if (pynn_dtype_in(input->dtype, PYNN_8_BIT)) {
        const uint8_t *values = input->data;
        int32_t sign = input->dtype == PYNN_INT8 ? 0x80 : 0;
        while (at < end && (values[at] ^ sign) <= (values[bar] ^ sign)) {
            at++;
        }
    }
    return at;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_tensor *input = node->inputs[0];
    int32_t last = input->shape.rank - 1;
    int32_t k = node->outputs[VALUES]->shape.dims[last];
    pynn_lines lines = pynn_lines_of(&input->shape, last);
    int32_t *heap = pynn_scratch(context, k, sizeof *heap, error);
    PYNN_TRY_POINTER(heap, error);
    for (int32_t line = 0; line < lines.count; line++) {
        PYNN_TRY(pynn_poll(context, error));
        int32_t first = line * lines.length;
        for (int32_t i = k - 1; i >= 0; i--) {
            sift(input, heap, k, i, first + i);
        }
        int32_t end = first + lines.length;
        for (int32_t at = first + k; (at = skip_lesser(input, at, end, heap[0])) < end; at++) {
            if (precedes(input, at, heap[0])) {
                sift(input, heap, k, 0, at);
            }
        }
        for (int32_t i = k - 1; i >= 0; i--) {
            pynn_copy_run(input, heap[0], node->outputs[VALUES], line * k + i, 1);
            pynn_store_integer(node->outputs[INDICES], line * k + i, heap[0] - first);
            sift(input, heap, i, 0, heap[i]);
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_top_k = {
    .name = "TopK",
    .dtypes = PYNN_NUMBERS,
    .fields = fields,
    .defaults = &defaults,
    .descriptor_size = sizeof(pynn_top_k),
    .inputs = inputs,
    .output_count = 2,
    .infer = infer,
    .infer_type = infer_type,
    .check = check,
    .run = run,
};
