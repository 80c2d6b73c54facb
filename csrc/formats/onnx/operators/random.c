/* Random numbers. A node draws afresh on each call, from a sequence that its seed determines, or
 * without one its place in the model. Resetting the model's state starts the sequence again. */
#include "layers/random/random.h"
#include "formats/onnx/compose.h"

#include <string.h>

static pynn_random_source source_of(pynn_onnx_op *op)
{
    int32_t *seed = pynn_onnx_alloc(op, 2, sizeof *seed);
    int32_t variable = (int32_t)op->network->root->variable_count;
    float given = pynn_onnx_float(op, "seed", 0);
    if (seed != NULL) {
        memcpy(seed, &given, sizeof given);
        seed[1] = pynn_onnx_has(op, "seed") ? 0 : variable + 1;
        pynn_onnx_check(op,
                        pynn_network_add_variable(op->network, &PYNN_RANDOM_POSITION, op->error));
    }
    return (pynn_random_source){{2, seed}, variable};
}

/* In the shape and type of the input, if there is one. */
static void map_random(pynn_onnx_op *op)
{
    pynn_random random = {op->mapping->variant, pynn_onnx_ints(op, "shape"),
                          .source = source_of(op)};
    bool uniform = random.distribution == PYNN_RANDOM_UNIFORM;
    random.offset = pynn_onnx_float(op, uniform ? "low" : "mean", 0);
    random.scale =
        uniform ? pynn_onnx_float(op, "high", 1) - random.offset : pynn_onnx_float(op, "scale", 1);
    pynn_slot *like = pynn_onnx_input(op, 0);
    pynn_slot *shape = like != NULL ? pynn_onnx_shape(op, like) : NULL;
    pynn_dtype dtype =
        pynn_onnx_dtype(op, "dtype", like != NULL ? pynn_onnx_info(op, like)->dtype : PYNN_FLOAT32);
    pynn_onnx_output(
        op, 0, pynn_onnx_typed_layer(op, &pynn_type_random, &random, PYNN_FROM(shape), dtype));
}

static void map_bernoulli(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_random random = {PYNN_RANDOM_UNIFORM, .scale = 1, .source = source_of(op)};
    pynn_slot *draws =
        pynn_onnx_layer(op, &pynn_type_random, &random, PYNN_FROM(pynn_onnx_shape(op, x)));
    pynn_slot *hits =
        pynn_onnx_compare(op, PYNN_COMPARE_LESS, draws, pynn_onnx_cast_like(op, x, draws));
    pynn_dtype dtype = pynn_onnx_dtype(op, "dtype", pynn_onnx_info(op, x)->dtype);
    pynn_onnx_output(op, 0, pynn_onnx_cast(op, hits, dtype));
}

static void map_multinomial(pynn_onnx_op *op)
{
    pynn_multinomial multinomial = {pynn_onnx_int(op, "sample_size", 1), source_of(op)};
    pynn_dtype dtype = pynn_onnx_dtype(op, "dtype", PYNN_INT32);
    pynn_onnx_output(op, 0,
                     pynn_onnx_typed_layer(op, &pynn_type_multinomial, &multinomial,
                                           pynn_onnx_inputs(op), dtype));
}

static bool is_zero(const pynn_tensor *value)
{
    return value != NULL && pynn_elements(value) == 1 && pynn_load_real(value, 0) == 0;
}

/* Outside training it drops nothing. Before opset 10 the mask has the input's type. */
static void map_dropout(pynn_onnx_op *op)
{
    enum { RATIO = 1, TRAINING_MODE };
    if (pynn_onnx_has_input(op, TRAINING_MODE) && !is_zero(pynn_onnx_constant(op, TRAINING_MODE)) &&
        !is_zero(pynn_onnx_constant(op, RATIO))) {
        pynn_onnx_refuse(op, "it may be in training mode; export the model after model.eval()");
    }
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_onnx_output(op, 0, x);
    if (pynn_onnx_wants(op, 1)) {
        pynn_slot *kept = pynn_onnx_scalar(op, x, 1);
        kept = op->opset < 10 ? kept : pynn_onnx_cast(op, kept, PYNN_BOOL);
        pynn_onnx_output(op, 1, pynn_onnx_fill(op, pynn_onnx_shape(op, x), kept));
    }
}

const pynn_onnx_mapping pynn_onnx_random_operators[] = {
    {"Bernoulli", map_bernoulli, 1, 1},
    {"Dropout", map_dropout, 1, 3},
    {"Multinomial", map_multinomial, 1, 1},
    {"RandomNormal", map_random, 0, 0, PYNN_RANDOM_NORMAL},
    {"RandomNormalLike", map_random, 1, 1, PYNN_RANDOM_NORMAL},
    {"RandomUniform", map_random, 0, 0, PYNN_RANDOM_UNIFORM},
    {"RandomUniformLike", map_random, 1, 1, PYNN_RANDOM_UNIFORM},
    {0},
};
