/* The depthwise, pooling and resizing kernels of every back end against the reference kernels, as
 * one-layer models on guarded buffers. Sizes lie at, below and above every set's tile edges. */
#include "graph/network.h"
#include "layers/matrix/convolution.h"
#include "layers/spatial/pooling.h"
#include "layers/spatial/resize.h"
#include "support/check.h"
#include "tensor/elements.h"

#include <math.h>
#include <string.h>

enum { MOST_CHANNELS = 257 };

static const int32_t channel_counts[] = {1,  3,  4,  5,  7,  8,  9,  15,  16,  17,  24,
                                         31, 32, 33, 63, 64, 65, 68, 127, 128, 256, 257};
static const pynn_dtype dtypes[] = {PYNN_FLOAT32, PYNN_FLOAT16, PYNN_INT8, PYNN_UINT8, PYNN_INT16};

typedef struct {
    pynn_tensor tensor;
    float scales[2 * MOST_CHANNELS];
    int32_t zero_points[2 * MOST_CHANNELS];
} random_tensor;

static bool is_real(pynn_dtype dtype)
{
    return pynn_dtype_in(dtype, PYNN_FLOATS);
}

/* With `scales` above 1, the last axis has one for each index. */
static void describe(random_tensor *t, pynn_dtype dtype, pynn_shape shape, int32_t scales,
                     float scale, bool symmetric)
{
    t->tensor = (pynn_tensor){dtype, shape};
    if (is_real(dtype)) {
        return;
    }
    t->tensor.quantization = (pynn_quantization){scales, shape.rank - 1, t->scales, t->zero_points};
    pynn_range range = pynn_dtype_range(dtype);
    for (int32_t i = 0; i < scales; i++) {
        int32_t zero = (int32_t)pynn_clamp(random_integer(-150, 280), range.low, range.high);
        t->scales[i] = scale * random_real(0.5F, 1);
        t->zero_points[i] = symmetric || dtype == PYNN_INT16 ? 0 : zero;
    }
}

static void fill(pynn_tensor *tensor, bool non_finite)
{
    tensor->data = guarded_alloc(pynn_tensor_bytes(tensor));
    pynn_range range =
        tensor->dtype == PYNN_INT32 ? (pynn_range){-5000, 5000} : pynn_dtype_range(tensor->dtype);
    int32_t count = pynn_elements(tensor);
    for (int32_t i = 0; i < count; i++) {
        if (is_real(tensor->dtype)) {
            pynn_store_real(tensor, i, random_real(-2, 2));
        } else {
            pynn_store_integer(tensor, i, random_integer((int32_t)range.low, (int32_t)range.high));
        }
    }
    if (non_finite && is_real(tensor->dtype)) {
        static const float values[] = {NAN, -NAN, INFINITY, -INFINITY};
        pynn_store_real(tensor, random_integer(0, count - 1), values[random_integer(0, 3)]);
    }
}

static void note_kernel(void *user, const pynn_step_report *step)
{
    *(bool *)user |= strcmp(step->kernel, "reference") == 0;
}

static pynn_tensor run_on(pynn_network *network, const char *backend, const pynn_tensor *input)
{
    pynn_error error;
    pynn_model *model;
    pynn_options options = {.threads = random_integer(1, 2), .backend = backend};
    CHECK_OK(pynn_model_compile(network, &options, &model, &error));
    pynn_tensor output = pynn_model_output(model, 0)->tensor;
    output.quantization.count = 0;
    output.data = guarded_alloc(pynn_tensor_bytes(&output));
    bool fell_back = false;
    pynn_run_options watch = {.on_step = note_kernel, .user = &fell_back};
    CHECK_OK(pynn_model_run(model, input, &output, &watch, &error));
    CHECK(fell_back == (strcmp(backend, "reference") == 0),
          "%s ran the wrong kind of kernel on %s %s", backend, pynn_dtype_name(input->dtype),
          pynn_shape_text(&input->shape).text);
    pynn_model_destroy(model);
    return output;
}

/* `tensors` are the input and then the constants. */
static void compare(const pynn_layer_type *type, const void *descriptor, pynn_tensor *tensors,
                    int32_t count, const pynn_tensor *result)
{
    pynn_error error;
    pynn_network *network;
    pynn_layer *layer;
    pynn_slot *sources[3];
    CHECK_OK(pynn_network_create(PYNN_INFER_AND_VALIDATE, &network, &error));
    CHECK_OK(pynn_network_add_input(network, "input", tensors, sources, &error));
    for (int32_t i = 0; i < count; i++) {
        fill(&tensors[i], i == 0 && type != &pynn_type_resize);
        if (i > 0) {
            CHECK_OK(
                pynn_network_add_constant(network, "", &tensors[i], NULL, &sources[i], &error));
        }
    }
    CHECK_OK(pynn_network_add(network, type, descriptor, sources, count, "", &layer, &error));
    if (result != NULL) {
        CHECK_OK(pynn_slot_declare(layer->outputs, result, &error));
    }
    CHECK_OK(pynn_network_add_output(network, "output", layer->outputs, &error));

    pynn_tensor expected = run_on(network, "reference", tensors);
    double tolerance = expected.dtype == PYNN_FLOAT16 ? 2e-3 : is_real(expected.dtype) ? 2e-5 : 0;
    for (size_t b = 0; pynn_backend_name(b + 1) != NULL; b++) {
        pynn_tensor found = run_on(network, pynn_backend_name(b), tensors);
        for (int32_t i = 0, n = pynn_elements(&expected); i < n; i++) {
            double x = pynn_load_real(&found, i);
            double y = pynn_load_real(&expected, i);
            CHECK(x == y || (isnan(x) && isnan(y)) ||
                      fabs(x - y) <= tolerance * fmin(1 + fabs(y), 100),
                  "%s of %s %s on %s: element %d is %g, expected %g", type->name,
                  pynn_dtype_name(tensors->dtype), pynn_shape_text(&tensors->shape).text,
                  pynn_backend_name(b), i, x, y);
        }
        guarded_free(found.data, pynn_tensor_bytes(&found));
    }
    guarded_free(expected.data, pynn_tensor_bytes(&expected));
    for (int32_t i = 0; i < count; i++) {
        guarded_free(tensors[i].data, pynn_tensor_bytes(&tensors[i]));
    }
    pynn_network_destroy(network);
}

/* Pads at random, and returns an input size that the window fits. */
static int32_t random_extent(int32_t span, int32_t most_padding, int32_t most_extra,
                             int32_t amounts[2])
{
    amounts[0] = random_integer(0, most_padding);
    amounts[1] = random_integer(0, most_padding);
    return (int32_t)pynn_max(span - amounts[0] - amounts[1], 1) + random_integer(0, most_extra);
}

static void check_depthwise(pynn_dtype dtype, int32_t channels, int32_t form)
{
    static const int32_t sizes[][2] = {{3, 3}, {3, 3}, {5, 5}, {1, 4}, {7, 2}};
    const int32_t *size = sizes[form % 5];
    int32_t stride = form % 5 < 3 ? 1 + form / 5 % 2 : random_integer(1, 3);
    pynn_convolution d = {
        .stride = {form % 5 == 0 ? stride : random_integer(1, 3), stride},
        .dilation = {1, 1},
        .activation = (pynn_clamp_kind)random_integer(0, 3),
    };
    if (form % 5 == 1) {
        d.dilation[0] = random_integer(1, 5);
        d.dilation[1] = random_integer(1, 3);
    }
    int32_t height = random_extent((size[0] - 1) * d.dilation[0] + 1, 2, 4, d.padding.amounts[0]);
    int32_t width = random_extent((size[1] - 1) * d.dilation[1] + 1, 2, channels > 60 ? 9 : 20,
                                  d.padding.amounts[1]);
    int32_t outputs = channels * (channels < 10 ? random_integer(1, 3) : 1);
    random_tensor input;
    random_tensor weights;
    random_tensor output;
    bool per_channel = dtype != PYNN_UINT8 && random_integer(0, 3) > 0;
    describe(&input, dtype, (pynn_shape){4, {random_integer(1, 2), height, width, channels}}, 1,
             0.05F, false);
    describe(&weights, dtype == PYNN_INT16 ? PYNN_INT8 : dtype,
             (pynn_shape){4, {1, size[0], size[1], outputs}}, per_channel ? outputs : 1, 0.02F,
             per_channel);
    describe(&output, dtype, PYNN_UNKNOWN_SHAPE, 1, random_integer(0, 7) > 0 ? 0.3F : 0.0005F,
             false);
    pynn_tensor tensors[] = {
        input.tensor, weights.tensor, {is_real(dtype) ? dtype : PYNN_INT32, {1, {outputs}}}};
    compare(&pynn_type_depthwise_convolution2d, &d, tensors, random_integer(2, 3), &output.tensor);
}

static void check_pooling(pynn_dtype dtype, int32_t channels, int32_t form)
{
    const int32_t sizes[][2] = {{2, 2}, {3, 3}, {random_integer(1, 3), 3}, {4, 5}, {17, 18}};
    const int32_t *size = sizes[form % 5 == 4 && channels % 16 != 1 ? 3 : form % 5];
    pynn_pooling d = {
        .kind = form / 5 % 2 ? PYNN_POOL_AVERAGE : PYNN_POOL_MAX,
        .size = {size[0], size[1]},
        .stride = {random_integer(1, 2), form % 5 == 1 ? 1 : random_integer(1, 3)},
        .padding_method = (pynn_pool_padding_method)random_integer(0, 1),
        .activation = (pynn_clamp_kind)random_integer(0, 3),
    };
    int32_t height = random_extent(size[0], size[0] > 1, 4, d.padding.amounts[0]);
    int32_t width = random_extent(size[1], size[1] > 2 ? 2 : 1, 6, d.padding.amounts[1]);
    random_tensor input;
    describe(&input, dtype, (pynn_shape){4, {random_integer(1, 2), height, width, channels}}, 1,
             0.05F, false);
    compare(&pynn_type_pooling2d, &d, &input.tensor, 1, NULL);
}

static void check_resize(pynn_dtype dtype, int32_t channels, int32_t form)
{
    pynn_resize d = {
        .size = {random_integer(1, 6), random_integer(1, 9)},
        .method = form == 3 ? PYNN_RESIZE_NEAREST : PYNN_RESIZE_BILINEAR,
        .align_corners = form == 1,
        .half_pixel_centers = form == 2,
    };
    random_tensor input;
    describe(&input, dtype,
             (pynn_shape){4, {2, random_integer(1, 4), random_integer(1, 5), channels}}, 1, 0.05F,
             false);
    compare(&pynn_type_resize, &d, &input.tensor, 1, NULL);
}

int main(void)
{
    for (size_t t = 0; t < PYNN_COUNT_OF(dtypes); t++) {
        for (size_t c = 0; c < PYNN_COUNT_OF(channel_counts); c++) {
            for (int32_t form = 0; form < 10; form++) {
                if (channel_counts[c] < 100) {
                    check_depthwise(dtypes[t], channel_counts[c], form);
                }
                check_pooling(dtypes[t], channel_counts[c], form);
                if (form < 4 && channel_counts[c] < 40 && pynn_dtype_size(dtypes[t]) != 2) {
                    check_resize(dtypes[t], channel_counts[c], form);
                }
            }
        }
    }
    return 0;
}
