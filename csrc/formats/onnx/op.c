/* A mapper's failures, and its node's inputs and outputs. */
#include "formats/onnx/op.h"

#include "tensor/elements.h"

/* ---- Failing ---- */

#define DEFINE_FAILURE(function, failure)                                                          \
    void function(pynn_onnx_op *op, const char *format, ...)                                       \
    {                                                                                              \
        if (pynn_onnx_ok(op)) {                                                                    \
            va_list arguments;                                                                     \
            va_start(arguments, format);                                                           \
            op->status = pynn_vfail(op->error, failure, format, arguments);                        \
            va_end(arguments);                                                                     \
        }                                                                                          \
    }

DEFINE_FAILURE(pynn_onnx_refuse, PYNN_ERROR_UNSUPPORTED)
DEFINE_FAILURE(pynn_onnx_invalid, PYNN_ERROR_FORMAT)

bool pynn_onnx_check(pynn_onnx_op *op, pynn_status status)
{
    op->status = status != PYNN_OK ? status : op->status;
    return pynn_onnx_ok(op);
}

void *pynn_onnx_alloc(pynn_onnx_op *op, size_t count, size_t size)
{
    if (!pynn_onnx_ok(op)) {
        return NULL;
    }
    void *memory = pynn_region_alloc(&op->reader->region, count, size, op->error);
    op->status = memory != NULL ? PYNN_OK : pynn_failure(op->error);
    return memory;
}

/* ---- Inputs ---- */

pynn_onnx_value *pynn_onnx_input_value(const pynn_onnx_op *op, int32_t input)
{
    return input >= 0 && input < op->node->inputs.count ? op->node->inputs.items[input] : NULL;
}

/* NULL if the input is omitted or cannot be used. */
static pynn_onnx_value *load_input(pynn_onnx_op *op, int32_t input)
{
    pynn_onnx_value *value = pynn_onnx_input_value(op, input);
    if (value == NULL || !pynn_onnx_ok(op) ||
        !pynn_onnx_check(op, pynn_onnx_load(op->reader, value))) {
        return NULL;
    }
    if (value->foreign != NULL) {
        pynn_onnx_refuse(op, "input %d has the type %s", input, value->foreign);
        return NULL;
    }
    return value;
}

pynn_slot *pynn_onnx_input(pynn_onnx_op *op, int32_t input)
{
    pynn_onnx_value *value = load_input(op, input);
    pynn_slot *slot = NULL;
    if (value != NULL) {
        pynn_onnx_check(op, pynn_onnx_slot(op->reader, value, op->network, &slot));
    }
    return slot;
}

const pynn_tensor *pynn_onnx_constant(pynn_onnx_op *op, int32_t input)
{
    const pynn_onnx_value *value = load_input(op, input);
    return value != NULL && value->constant.data != NULL ? &value->constant : NULL;
}

const pynn_tensor *pynn_onnx_require_constant(pynn_onnx_op *op, int32_t input)
{
    const pynn_tensor *constant = pynn_onnx_constant(op, input);
    if (constant == NULL && pynn_onnx_has_input(op, input)) {
        pynn_onnx_refuse(op, "input %d ('%.200s') must be a constant", input,
                         pynn_onnx_input_value(op, input)->name);
    }
    return constant;
}

pynn_slot *pynn_onnx_parameter(pynn_onnx_op *op, int32_t input, pynn_ints *list)
{
    const pynn_tensor *constant = pynn_onnx_constant(op, input);
    if (constant == NULL || !pynn_dtype_in(constant->dtype, PYNN_INTEGERS) ||
        pynn_elements(constant) > 2 * PYNN_MAX_RANK) {
        return pynn_onnx_input(op, input);
    }
    int32_t count = pynn_elements(constant);
    int32_t *values = pynn_onnx_alloc(op, count, sizeof *values);
    *list = (pynn_ints){values != NULL ? count : 0, values};
    for (int32_t i = 0; values != NULL && i < count; i++) {
        values[i] = (int32_t)pynn_clamp(pynn_load_integer(constant, i), INT32_MIN, INT32_MAX);
    }
    return NULL;
}

const pynn_tensor *pynn_onnx_info(pynn_onnx_op *op, const pynn_slot *slot)
{
    static const pynn_tensor unknown = {.shape.rank = PYNN_UNKNOWN};
    const pynn_tensor *info = &unknown;
    if (slot != NULL && pynn_onnx_ok(op)) {
        pynn_onnx_check(op, pynn_slot_info((pynn_slot *)slot, &info, op->error));
    }
    return pynn_onnx_ok(op) ? info : &unknown;
}

int32_t pynn_onnx_rank(pynn_onnx_op *op, const pynn_slot *slot)
{
    return pynn_onnx_info(op, slot)->shape.rank;
}

int32_t pynn_onnx_require_rank(pynn_onnx_op *op, const pynn_slot *slot)
{
    int32_t rank = pynn_onnx_rank(op, slot);
    if (rank == PYNN_UNKNOWN) {
        pynn_onnx_refuse(op, "the rank of '%.200s' must be known when the model is read",
                         slot != NULL ? slot->name : "");
        return 0;
    }
    return rank;
}

/* ---- Outputs ---- */

static pynn_onnx_value *output_value(const pynn_onnx_op *op, int32_t output)
{
    return output < op->node->outputs.count ? op->node->outputs.items[output] : NULL;
}

bool pynn_onnx_wants(const pynn_onnx_op *op, int32_t output)
{
    return output_value(op, output) != NULL && output_value(op, output)->uses > 0;
}

void pynn_onnx_output(pynn_onnx_op *op, int32_t output, pynn_slot *slot)
{
    pynn_onnx_value *value = output_value(op, output);
    if (value != NULL && pynn_onnx_ok(op)) {
        value->slot = slot;
    }
}

/* ---- Values of any type ---- */

pynn_slot *pynn_onnx_any_slot(pynn_onnx_op *op, pynn_onnx_value *value)
{
    pynn_slot *slot = NULL;
    if (value == NULL) {
        pynn_onnx_invalid(op, "an input is omitted");
    } else if (pynn_onnx_ok(op) &&
               pynn_onnx_check(op, pynn_onnx_slot(op->reader, value, op->network, &slot)) &&
               value->foreign != NULL && value->sequence.dtype == PYNN_DTYPE_UNKNOWN) {
        pynn_onnx_refuse(op, "'%.200s' has the type %s", value->name, value->foreign);
    }
    return pynn_onnx_ok(op) ? slot : NULL;
}

void pynn_onnx_output_sequence(pynn_onnx_op *op, int32_t output, pynn_slot *list,
                               pynn_onnx_sequence sequence)
{
    pynn_onnx_pass_on(
        op, output, &(pynn_onnx_value){.slot = list, .foreign = "sequence", .sequence = sequence});
}

void pynn_onnx_pass_on(pynn_onnx_op *op, int32_t output, pynn_onnx_value *value)
{
    pynn_slot *slot;
    if (output_value(op, output) != NULL && pynn_onnx_ok(op) &&
        pynn_onnx_check(op, pynn_onnx_slot(op->reader, value, op->network, &slot))) {
        pynn_onnx_assign(output_value(op, output), value);
    }
}
