/* BUCKETIZE has no layer of its own. A value's bucket is the number of boundaries that it is not
 * below, which for NaN is all of them. */
#include "formats/tflite/mappers.h"
#include "layers/elementwise/comparison.h"
#include "layers/elementwise/unary.h"
#include "layers/reduction/reduce.h"
#include "layers/shape/reshape.h"

static pynn_status cast(pynn_tflite_operator *op, pynn_slot **value, pynn_dtype dtype)
{
    PYNN_TRY(pynn_tflite_apply(op, &pynn_type_cast, NULL, value, 1));
    return pynn_slot_declare(*value, &(pynn_tensor){dtype, PYNN_UNKNOWN_SHAPE}, op->error);
}

pynn_status pynn_tflite_map_bucketize(pynn_tflite_operator *op)
{
    pynn_fb_vector stored = pynn_fb_scalars(op->options, BUCKETIZE_BOUNDARIES, sizeof(float));
    if (stored.data == NULL) {
        return pynn_tflite_invalid(op, "it has no boundaries");
    }
    pynn_tensor boundaries = {PYNN_FLOAT32, {1, {stored.count}}, .data = (void *)stored.data};
    pynn_slot *values[2];
    PYNN_TRY(pynn_tflite_source(op, 0, &values[0]));
    PYNN_TRY(pynn_network_add_constant(op->graph->network, "boundaries", &boundaries,
                                       op->graph->reader->buffer, &values[1], op->error));
    /* As in C, integers are compared as float32, and float64 as itself. */
    int32_t type = pynn_tflite_operand_type(op, 0);
    if (type == TYPE_FLOAT64) {
        PYNN_TRY(cast(op, &values[1], PYNN_FLOAT64));
    } else if (type != TYPE_FLOAT32) {
        PYNN_TRY(cast(op, &values[0], PYNN_FLOAT32));
    }
    const int32_t last_axis = -1;
    PYNN_TRY(
        pynn_tflite_apply(op, &pynn_type_expand_dims, &(pynn_expand_dims){last_axis}, values, 1));
    PYNN_TRY(pynn_tflite_apply(op, &pynn_type_comparison, &(pynn_comparison){PYNN_COMPARE_LESS},
                               values, 2));
    PYNN_TRY(pynn_tflite_apply(op, &pynn_type_elementwise_unary,
                               &(pynn_unary){PYNN_UNARY_LOGICAL_NOT}, values, 1));
    PYNN_TRY(cast(op, values, PYNN_INT32));
    PYNN_TRY(pynn_tflite_apply(op, &pynn_type_reduce,
                               &(pynn_reduce){PYNN_REDUCE_SUM, {1, &last_axis}}, values, 1));
    return pynn_tflite_write_result(op, values[0]);
}
