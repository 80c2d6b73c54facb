/* What each operator of the format becomes. */
#include "formats/tflite/mappers.h"
#include "formats/tflite/read.h"
#include "layers/elementwise/activation.h"
#include "layers/elementwise/binary.h"
#include "layers/elementwise/comparison.h"
#include "layers/elementwise/unary.h"
#include "layers/random/random.h"
#include "layers/reduction/arg_min_max.h"
#include "layers/reduction/reduce.h"
#include "layers/reduction/segment_reduce.h"
#include "layers/spatial/pooling.h"

#include <string.h>

#define AS(mapper, layer) pynn_tflite_map_##mapper, &pynn_type_##layer
#define LACKING NULL
#define ORDER(...)                                                                                 \
    .order = {PYNN_COUNT_OF(((int32_t[]){__VA_ARGS__})), (const int32_t[]){__VA_ARGS__}}

enum {
    WIDE_SCALES = PYNN_TFLITE_WIDE_SCALES,
    HYBRID = PYNN_TFLITE_HYBRID,
    WEIGHTED = WIDE_SCALES | HYBRID,
    RAW = PYNN_TFLITE_RAW,
    HANDLES = PYNN_TFLITE_HANDLES,
    CALLS = PYNN_TFLITE_CALLS,
};

static const pynn_tflite_mapping builtins[] = {
#define OPERATOR(code, name, ...) [code] = {#name, __VA_ARGS__},
#include "formats/tflite/builtins.def"
#undef OPERATOR
};

static const pynn_tflite_mapping customs[] = {
    {"TFLite_Detection_PostProcess", AS(detection, detection_post_process), 3},
    {"Convolution2DTransposeBias", AS(transpose_bias, transpose_convolution2d), 3},
    {"MaxPoolingWithArgmax2D", AS(indexed_pooling, max_pool_with_indices), 1},
    {"MaxUnpooling2D", AS(indexed_pooling, max_unpool), 2},
    {"AudioSpectrogram", AS(spectrogram, audio_spectrogram), 1},
    {"Mfcc", AS(mfcc, mfcc), 2},
    {"aeq.hadamard_rotation", AS(hadamard, hadamard), 1},
    {"odml.scaled_dot_product_attention", AS(attention, attention), 3},
    {"NumericVerify", AS(numeric_verify, subtraction), 2},
};

static const pynn_tflite_mapping unknown = {0};

const pynn_tflite_mapping *pynn_tflite_builtin(int32_t code)
{
    return code >= 0 && (size_t)code < PYNN_COUNT_OF(builtins) ? &builtins[code] : &unknown;
}

const pynn_tflite_mapping *pynn_tflite_custom(const char *name)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(customs); i++) {
        if (strcmp(name, customs[i].name) == 0) {
            return &customs[i];
        }
    }
    return &unknown;
}

const char *pynn_tflite_custom_name(const pynn_layer_type *type)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(customs); i++) {
        if (customs[i].type == type) {
            return customs[i].name;
        }
    }
    return NULL;
}

pynn_tflite_support pynn_tflite_supported(size_t index)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(builtins); i++) {
        if (builtins[i].map != NULL && index-- == 0) {
            return (pynn_tflite_support){builtins[i].name, builtins[i].type};
        }
    }
    const pynn_tflite_mapping *custom = index < PYNN_COUNT_OF(customs) ? &customs[index] : &unknown;
    return (pynn_tflite_support){custom->name, custom->type};
}
