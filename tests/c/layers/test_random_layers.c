/* For every layer type, on seeded random descriptors, shapes and types: either compiling refuses,
 * or each back end writes every element of the inferred shapes and no byte beyond them, with the
 * same integers and nearly the same floats. Inference from partly known shapes must not contradict
 * any of that.
 *
 * Most random layers are invalid, so a trial redraws whatever part the refusal names. */
#include "base/integers.h"
#include "graph/network.h"
#include "layers/list.h"
#include "support/check.h"
#include "tensor/elements.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_INPUTS = 32, MOST_OUTPUTS = 8, MOST_FIELDS = 32, DRAWS = 400 };
enum { ENOUGH = 25, MOST_TRIALS = 60, TRIALS_FOR_ONE = 3000 };

typedef struct {
    bool present;
    bool constant;
    pynn_tensor tensor;
    float scale;
    int32_t zero_point;
} random_input;

typedef struct {
    const pynn_layer_type *type;
    int32_t sizes[2]; /* that most dimensions have, so that they tend to agree */
    pynn_dtype dtype;
    int32_t input_count;
    random_input inputs[MOST_INPUTS];
    size_t field_count;
    pynn_setting settings[MOST_FIELDS];
    int32_t ints[MOST_FIELDS][2 * PYNN_MAX_RANK];
} trial;

static bool one_in(int32_t n)
{
    return random_integer(1, n) == 1;
}

static pynn_dtype random_dtype(pynn_dtypes allowed)
{
    pynn_dtype dtype;
    do {
        dtype = (pynn_dtype)random_integer(PYNN_FLOAT32, PYNN_BOOL);
    } while (!pynn_dtype_in(dtype, allowed != 0 ? allowed : PYNN_ANY_DTYPE));
    return dtype;
}

static int32_t random_number(const trial *t)
{
    return one_in(40)  ? (one_in(2) ? INT32_MAX : INT32_MIN)
           : one_in(3) ? t->sizes[0]
                       : random_integer(-1, 3);
}

static void draw_encoding(random_input *input, pynn_dtype dtype)
{
    input->tensor = (pynn_tensor){dtype};
    if (pynn_dtype_in(dtype, PYNN_QUANTIZED)) {
        input->scale =
            one_in(2) ? 1.0F / (float)(1 << random_integer(0, 12)) : random_real(0.001F, 0.2F);
        input->zero_point = dtype == PYNN_INT16 || one_in(2) ? 0 : random_integer(0, 127);
        input->tensor.quantization = (pynn_quantization){1, 0, &input->scale, &input->zero_point};
    }
}

static void draw_input(trial *t, int32_t i, bool often_absent)
{
    random_input *input = &t->inputs[i];
    pynn_node node = {.type = t->type};
    *input = (random_input){.present = pynn_node_input(&node, i)->need != PYNN_OPTIONAL ||
                                       !often_absent || one_in(4),
                            .constant = i > 0 && !one_in(3)};
    pynn_tensor *tensor = &input->tensor;
    draw_encoding(input, i == 0 || one_in(2) ? t->dtype : one_in(2) ? PYNN_INT32 : random_dtype(0));
    tensor->shape.rank = random_integer(0, 5);
    for (int32_t axis = 0; axis < tensor->shape.rank; axis++) {
        tensor->shape.dims[axis] = one_in(60)   ? 0
                                   : one_in(12) ? random_integer(1, 4)
                                                : t->sizes[one_in(2)];
    }
}

static void draw_field(trial *t, size_t f)
{
    const pynn_field *field = &t->type->fields[f];
    pynn_setting *setting = &t->settings[f];
    *setting = (pynn_setting){field->name, random_number(t), .ints = t->ints[f]};
    for (size_t i = 0; i < PYNN_COUNT_OF(t->ints[f]); i++) {
        t->ints[f][i] = random_number(t);
    }
    int32_t choices = 0;
    switch (field->kind) {
    case PYNN_FIELD_BOOL:
        setting->number = one_in(3);
        break;
    case PYNN_FIELD_FLOAT:
        setting->number = one_in(3) ? 0 : random_real(-0.2F, 2);
        break;
    case PYNN_FIELD_CHOICE:
        while (field->choices[choices] != NULL) {
            choices++;
        }
        setting->text = field->choices[random_integer(0, choices - 1)];
        break;
    case PYNN_FIELD_SPATIAL:
        setting->count = (size_t)field->axes;
        break;
    case PYNN_FIELD_PADDING:
        setting->text = one_in(2) ? "same" : NULL;
        setting->count = 2 * (size_t)field->axes;
        break;
    default:
        setting->count =
            (size_t)(one_in(2) ? t->inputs[0].tensor.shape.rank : random_integer(0, 3));
        setting->count *= field->kind == PYNN_FIELD_PAIRS ? 2 : field->kind == PYNN_FIELD_INTS;
    }
}

static void draw_all(trial *t)
{
    t->sizes[0] = random_integer(1, 4);
    t->sizes[1] = one_in(2) ? t->sizes[0] : random_integer(1, 4);
    t->dtype = one_in(3) && pynn_dtype_in(PYNN_FLOAT32, t->type->dtypes)
                   ? PYNN_FLOAT32
                   : random_dtype(t->type->dtypes);
    for (t->input_count = 0; pynn_layer_type_input(t->type, (size_t)t->input_count) != NULL;) {
        t->input_count++;
    }
    t->input_count += (t->type->flags & PYNN_VARIADIC) != 0 ? random_integer(0, 2) : 0;
    for (int32_t i = 0; i < t->input_count; i++) {
        draw_input(t, i, true);
    }
    for (t->field_count = 0; pynn_layer_type_field(t->type, t->field_count) != NULL;) {
        draw_field(t, t->field_count++);
    }
}

/* Gives an input the shape or type that a refusal says was expected. */
static bool take_hint(trial *t, const char *refusal)
{
    const char *slot = strstr(refusal, ": input ");
    const char *hint = strstr(refusal, ", expected ");
    long i = slot != NULL ? strtol(slot + strlen(": input "), NULL, 10) : -1;
    if (hint == NULL || i < 0 || !t->inputs[i].present) {
        return false;
    }
    hint += strlen(", expected ");
    random_input *input = &t->inputs[i];
    pynn_tensor wanted = input->tensor;
    for (pynn_dtype dtype = PYNN_FLOAT32; dtype < PYNN_DTYPE_COUNT; dtype++) {
        const char *name = pynn_dtype_name(dtype);
        wanted.dtype = strncmp(hint, name, strlen(name)) == 0 ? dtype : wanted.dtype;
    }
    if (*hint == '(') {
        for (wanted.shape.rank = 0; hint != NULL && hint[1] != ')'; hint = strchr(hint + 1, ',')) {
            int32_t size = (int32_t)strtol(hint + 1, NULL, 10);
            wanted.shape.dims[wanted.shape.rank++] = size > 0 && size < 20 ? size : 4;
        }
    } else if (wanted.dtype == input->tensor.dtype) {
        return false;
    }
    draw_encoding(input, wanted.dtype);
    input->tensor.shape = wanted.shape;
    return true;
}

static void redraw(trial *t, const char *refusal)
{
    if (!one_in(10) && take_hint(t, refusal)) {
        return;
    }
    for (int32_t i = t->input_count - 1; i > 0 && !one_in(60); i--) {
        if (strstr(refusal, pynn_node_input(&(pynn_node){t->type}, i)->name) != NULL &&
            !one_in(4)) {
            draw_input(t, i, one_in(2));
            return;
        }
    }
    int32_t part = random_integer(0, t->input_count + (int32_t)t->field_count - 1);
    if (strstr(refusal, "input 0") != NULL || part < t->input_count) {
        draw_input(t, strstr(refusal, "input 0") != NULL ? 0 : part, true);
    } else {
        draw_field(t, (size_t)(part - t->input_count));
    }
}

static void fill(const trial *t, pynn_tensor *tensor)
{
    tensor->data = guarded_alloc(pynn_tensor_bytes(tensor));
    for (int32_t i = 0, count = pynn_elements(tensor); i < count; i++) {
        if (pynn_is_quantized(tensor)) {
            pynn_store_integer(tensor, i, random_integer(-128, 255));
        } else if (pynn_dtype_in(tensor->dtype, PYNN_INTEGERS | PYNN_DTYPE(PYNN_BOOL))) {
            pynn_store_integer(tensor, i,
                               count > 4 ? random_integer(0, t->sizes[0] - 1) : random_number(t));
        } else {
            pynn_store_real(tensor, i, random_real(-2, 2));
        }
    }
}

/* `blurred` makes some of the inputs' dimensions unknown. */
static pynn_status build(const trial *t, bool blurred, pynn_network *network, pynn_layer **layer,
                         pynn_error *error)
{
    PYNN_TRY(pynn_network_add_layer(network, t->type, t->settings, t->field_count, t->input_count,
                                    "", layer, error));
    if (pynn_layer_output_count(*layer) > MOST_OUTPUTS) {
        return pynn_fail(error, PYNN_ERROR_LIMIT, "too many outputs for this test");
    }
    for (int32_t i = 0; i < t->input_count; i++) {
        pynn_tensor tensor = t->inputs[i].tensor;
        pynn_slot *slot = NULL;
        if (t->inputs[i].present && t->inputs[i].constant) {
            PYNN_TRY(pynn_network_add_constant(network, "", &tensor, NULL, &slot, error));
        } else if (t->inputs[i].present) {
            for (int32_t axis = 0; blurred && axis < tensor.shape.rank; axis++) {
                tensor.shape.dims[axis] = one_in(2) ? PYNN_UNKNOWN : tensor.shape.dims[axis];
            }
            PYNN_TRY(pynn_network_add_input(network, "", &tensor, &slot, error));
        }
        PYNN_TRY(pynn_layer_connect(*layer, i, slot, error));
    }
    for (int32_t i = 0; i < pynn_layer_output_count(*layer); i++) {
        PYNN_TRY(pynn_network_add_output(network, "", pynn_layer_output(*layer, i), error));
    }
    return PYNN_OK;
}

static pynn_status compile(const trial *t, bool blurred, const char *backend, pynn_model **model,
                           pynn_error *error)
{
    pynn_network *network;
    pynn_layer *layer;
    *model = NULL;
    PYNN_TRY(pynn_network_create(PYNN_INFER_AND_VALIDATE, &network, error));
    pynn_options options = {.threads = 1, .backend = backend, .memory_limit = 1 << 22};
    pynn_status status = build(t, blurred, network, &layer, error);
    status = status == PYNN_OK ? pynn_model_compile(network, &options, model, error) : status;
    pynn_network_destroy(network);
    return status;
}

/* Sums in another order differ by some roundings of their largest term, for which the largest
 * element stands. */
static void check_floats(const trial *t, const char *backend, const pynn_tensor *found,
                         const pynn_tensor *expected)
{
    double largest = 1;
    for (int32_t i = 0; i < pynn_elements(expected); i++) {
        double value = fabs(pynn_load_real(expected, i));
        largest = isfinite(value) ? fmax(largest, value) : largest;
    }
    double rounding = expected->dtype == PYNN_BFLOAT16  ? 0x1p-7
                      : expected->dtype == PYNN_FLOAT16 ? 0x1p-10
                                                        : 0x1p-17;
    for (int32_t i = 0; i < pynn_elements(expected); i++) {
        double a = pynn_load_real(found, i);
        double b = pynn_load_real(expected, i);
        CHECK(a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= 2 * rounding * largest,
              "%s on %s gives the %s %g, expected %g", t->type->name, backend,
              pynn_dtype_name(expected->dtype), a, b);
    }
}

/* An element that the kernel skips keeps the filler, and so differs between two fillers. */
static void check_backend(const trial *t, const char *backend, bool blurred,
                          const pynn_tensor *inputs, const pynn_tensor *expected)
{
    pynn_error error;
    pynn_model *model;
    CHECK(compile(t, blurred, backend, &model, &error) == PYNN_OK, "on %s: %s", backend,
          error.message);
    size_t count = pynn_model_output_count(model);
    pynn_tensor outputs[2][MOST_OUTPUTS];
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < count; i++) {
            CHECK(pynn_shape_merge(&pynn_model_output(model, i)->tensor.shape, &expected[i].shape,
                                   NULL),
                  "%s: the inferred shape is not the written one", t->type->name);
            size_t bytes = pynn_tensor_bytes(&expected[i]);
            outputs[pass][i] = expected[i];
            outputs[pass][i].data = memset(guarded_alloc(bytes), pass == 0 ? 0x5a : 0xa5, bytes);
        }
        CHECK(pynn_model_run(model, inputs, outputs[pass], NULL, &error) == PYNN_OK, "on %s: %s",
              backend, error.message);
    }
    for (size_t i = 0; i < count; i++) {
        size_t bytes = pynn_tensor_bytes(&expected[i]);
        bool exact = pynn_dtype_in(t->dtype, PYNN_INTEGERS) &&
                     pynn_dtype_in(expected[i].dtype, PYNN_INTEGERS);
        CHECK(memcmp(outputs[0][i].data, outputs[1][i].data, bytes) == 0,
              "%s on %s leaves part of output %zu unwritten", t->type->name, backend, i);
        CHECK(!exact || memcmp(outputs[0][i].data, expected[i].data, bytes) == 0,
              "%s on %s gives other %s", t->type->name, backend,
              pynn_dtype_name(expected[i].dtype));
        if (pynn_dtype_in(expected[i].dtype, PYNN_FLOATS | PYNN_DTYPE(PYNN_FLOAT64))) {
            check_floats(t, backend, &outputs[0][i], &expected[i]);
        }
        guarded_free(outputs[0][i].data, bytes);
        guarded_free(outputs[1][i].data, bytes);
    }
    pynn_model_destroy(model);
}

static pynn_status run_everywhere(const trial *t, pynn_error *error)
{
    pynn_model *model;
    PYNN_TRY(compile(t, false, "reference", &model, error));
    pynn_tensor inputs[MOST_INPUTS];
    pynn_tensor outputs[MOST_OUTPUTS] = {0};
    for (int32_t i = 0, count = 0; i < t->input_count; i++) {
        if (t->inputs[i].present && !t->inputs[i].constant) {
            inputs[count++] = t->inputs[i].tensor;
        }
    }
    pynn_status status = pynn_model_run(model, inputs, outputs, NULL, error);
    for (size_t b = 0; status == PYNN_OK && pynn_backend_name(b) != NULL; b++) {
        check_backend(t, pynn_backend_name(b), one_in(2), inputs, outputs);
    }
    for (size_t i = 0; i < MOST_OUTPUTS; i++) {
        pynn_free(outputs[i].data);
    }
    pynn_model_destroy(model);
    return status;
}

static bool attempt(trial *t)
{
    draw_all(t);
    for (int draw = 0; draw < DRAWS; draw++) {
        pynn_error error;
        for (int32_t i = 0; i < t->input_count; i++) {
            if (t->inputs[i].present && t->inputs[i].tensor.data == NULL) {
                fill(t, &t->inputs[i].tensor);
            }
        }
        bool ran = run_everywhere(t, &error) == PYNN_OK;
        trial before = *t;
        bool last = ran || draw + 1 == DRAWS;
        if (!last) {
            redraw(t, error.message);
        }
        for (int32_t i = 0; i < t->input_count; i++) {
            const pynn_tensor *old = &before.inputs[i].tensor;
            if (old->data != NULL && (last || t->inputs[i].tensor.data == NULL)) {
                guarded_free(old->data, pynn_tensor_bytes(old));
            }
        }
        if (ran) {
            return true;
        }
    }
    return false;
}

/* Control flow, state and custom operators need more than one layer, and have tests of their own.
 */
static bool stands_alone(const pynn_layer_type *type)
{
    return type->run != NULL && type != &pynn_type_custom &&
           ((type->flags & PYNN_SIDE_EFFECTS) == 0 || type == &pynn_type_unique);
}

int main(void)
{
    for (size_t i = 0; pynn_layer_type_at(i) != NULL; i++) {
        trial t = {pynn_layer_type_at(i)};
        /* Chance hits neither QuantizedLstm's scales nor the bytes of a list, so these two are
         * always refused. */
        bool prescribed = t.type == &pynn_type_quantized_lstm || t.type == &pynn_type_join_list;
        int ran = 0;
        for (int n = 0; stands_alone(t.type) && ran < ENOUGH &&
                        n < (ran > 0 || prescribed ? MOST_TRIALS : TRIALS_FOR_ONE);
             n++) {
            ran += attempt(&t);
        }
        CHECK(ran > 0 || !stands_alone(t.type) || prescribed, "no random %s ran", t.type->name);
    }
    return 0;
}
