/* Describes a product: its arithmetic, its kernel and the layout of its weights. */
#include "operators/matrix/product.h"

#include "layers/matrix/dynamic_range.h"

static void size_integers(pynn_product *p)
{
    const pynn_integer_matrix *integer = p->kernels->integer;
    p->staged_size = integer->row_form == PYNN_FORM_INT16 ? 2 : 1;
    p->weight_size = integer->weight_form == PYNN_FORM_INT16 ? 2 : 1;
    p->planes = p->input_size;
}

/* The input is quantized to the type that the kernels are likeliest to read in place. */
static void describe_dynamic(pynn_product *p)
{
    p->kind = PYNN_PRODUCT_DYNAMIC;
    p->input = p->kernels->integer->row_form == PYNN_FORM_UINT8 ? PYNN_UINT8 : PYNN_INT8;
    p->input_size = 1;
    size_integers(p);
}

static bool describe_integers(const pynn_node *node, pynn_clamp_kind activation, pynn_product *p)
{
    size_integers(p);
    p->input_zero_point = pynn_zero_point(node->inputs[PYNN_DATA], 0);

    if (!pynn_dtype_in(p->output, PYNN_QUANTIZED)) {
        p->wide = p->output == PYNN_INT64;
        p->kind = p->wide || p->planes > 1 ? PYNN_PRODUCT_WORDS : PYNN_PRODUCT_SUMS;
        return p->wide || (p->output == PYNN_INT32 && activation == PYNN_CLAMP_NONE);
    }
    p->kind = p->planes == 1 && p->output_size == 1 ? PYNN_PRODUCT_BYTES : PYNN_PRODUCT_WORDS;
    p->range = pynn_byte_output_of(node, activation, p->float_product);
    p->wide = pynn_weighted_is_wide(node);
    return true;
}

bool pynn_product_of(const pynn_matrix_kernels *kernels, const pynn_node *node,
                     pynn_clamp_kind activation, bool float_product, pynn_product *product)
{
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    *product = (pynn_product){
        .kernels = kernels,
        .input = node->inputs[PYNN_DATA]->dtype,
        .weights = node->inputs[PYNN_WEIGHTS]->dtype,
        .output = node->outputs[0]->dtype,
        .float_product = float_product,
    };
    product->input_size = pynn_dtype_size(product->input);
    product->output_size = pynn_dtype_size(product->output);

    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    bool has_bytes = pynn_dtype_in(weights->dtype, PYNN_8_BIT) && pynn_has_one_zero_point(weights);
    product->weight_zero_point =
        pynn_zero_point(weights, 0) - (weights->dtype == PYNN_UINT8 ? 128 : 0);
    if (product->input != PYNN_FLOAT32) {
        return has_bytes && pynn_dtype_in(product->input, PYNN_QUANTIZED) &&
               describe_integers(node, activation, product);
    }
    product->bounds = pynn_clamp_bounds(activation);
    if (pynn_is_dynamic_range(node)) {
        describe_dynamic(product);
        return has_bytes && product->output == PYNN_FLOAT32 &&
               pynn_dynamic_range_flag(node) != NULL;
    }
    product->kind = PYNN_PRODUCT_FLOAT;
    product->staged_size = sizeof(float);
    product->weight_size = sizeof(float);
    product->planes = 1;
    return (product->weights == PYNN_FLOAT32 || has_bytes) && product->output == PYNN_FLOAT32 &&
           (bias == NULL || bias->dtype == PYNN_FLOAT32);
}

void pynn_product_expect_rows(pynn_product *product, size_t rows)
{
    enum { MOST_ROWS_FOR_SMALL_WEIGHTS = 6 };
    if (product->kind == PYNN_PRODUCT_FLOAT && product->weights != PYNN_FLOAT32 &&
        product->weight_zero_point == 0 && rows <= MOST_ROWS_FOR_SMALL_WEIGHTS) {
        product->weight_size = 1;
    }
}

static void choose_float_kernel(pynn_product *p, size_t channels, size_t depth)
{
    const pynn_float_matrix *real = p->kernels->real;
    const pynn_float_product *narrow = real->narrow;
    bool fits = narrow != NULL && depth >= narrow->tile.group &&
                channels <= (size_t)narrow->tile.lanes * narrow->tile.vectors;
    const pynn_float_product *special = p->weight_size == 1 ? real->small_weights
                                        : fits              ? narrow
                                                            : NULL;
    p->tile = special != NULL ? &special->tile : &real->tile;
    p->multiply_floats = special != NULL ? special->multiply : real->multiply;
}

static void choose_integer_kernel(pynn_product *p, size_t channels, size_t segments, size_t depth)
{
    enum { LEAST_NARROW_TERMS = 64 }; /* to repay its longer finish */
    const pynn_integer_matrix *integer = p->kernels->integer;
    const pynn_integer_product *narrow = integer->narrow;
    bool fits = narrow != NULL && channels <= (size_t)narrow->tile.lanes * narrow->tile.vectors &&
                segments * depth >= LEAST_NARROW_TERMS && depth >= 2 * (size_t)narrow->tile.group;
    p->tile = fits ? &narrow->tile : &integer->tile;
    p->multiply_integers = fits ? narrow->multiply : integer->multiply;
}

bool pynn_product_shape(pynn_product *p, size_t channels, size_t segments, size_t depth)
{
    size_t scale_size = 0;
    size_t scale_lanes = 1;
    if (p->kind == PYNN_PRODUCT_FLOAT) {
        choose_float_kernel(p, channels, depth);
        scale_size = p->weight_size == 1 ? sizeof(float) : 0;
    } else {
        const pynn_integer_matrix *integer = p->kernels->integer;
        choose_integer_kernel(p, channels, segments, depth);
        scale_lanes = integer->tile.lanes;
        scale_size = p->kind == PYNN_PRODUCT_BYTES   ? integer->scale_bytes
                     : p->kind == PYNN_PRODUCT_WORDS ? sizeof(pynn_word_channel)
                                                     : 0;
    }
    /* Narrow tiles are the slowest, so 6 vectors are 3 and 3 rather than 4 and 2. */
    size_t vectors = pynn_divide_up(channels, p->tile->lanes);
    p->panels = pynn_divide_up(vectors, p->tile->vectors);
    p->panel_channels = pynn_divide_up(vectors, p->panels) * p->tile->lanes;
    p->channels = channels;
    p->segments = segments;
    p->depth = depth;
    size_t slice = PYNN_SLICE_BYTES / (p->panel_channels * sizeof(float));
    p->slice_depth =
        pynn_round_up(pynn_divide_up(depth, pynn_divide_up(depth, slice)), p->tile->group);
    p->slice_segments = depth < slice ? slice / depth : 1;

    size_t channel_bytes = segments * pynn_round_up(depth, p->tile->group) * p->weight_size;
    size_t last_width = pynn_round_up(pynn_panel_channels(p, p->panels - 1), p->tile->lanes);
    size_t scale_width = pynn_round_up(p->panel_channels, scale_lanes);
    p->scales_offset = pynn_round_up(scale_width * sizeof(int32_t), PYNN_ALIGNMENT);
    size_t scale_bytes =
        p->kind == PYNN_PRODUCT_DYNAMIC ? sizeof(pynn_dynamic_channels) : scale_width * scale_size;
    p->weights_offset = p->scales_offset + pynn_round_up(scale_bytes, PYNN_ALIGNMENT);
    p->panel_bytes =
        p->weights_offset + pynn_round_up(p->panel_channels * channel_bytes, PYNN_ALIGNMENT);
    p->packed_bytes = (p->panels - 1) * p->panel_bytes + p->weights_offset +
                      pynn_round_up(last_width * channel_bytes, PYNN_ALIGNMENT);
    return !p->wide || segments * depth <= PYNN_MAX_WIDE_TERMS;
}

bool pynn_product_is_compact(const pynn_product *p, size_t count)
{
    size_t plain_bytes = p->channels * p->segments * p->depth * p->weight_size;
    return p->packed_bytes <= 32 * plain_bytes || count * p->packed_bytes <= 4 << 20;
}
