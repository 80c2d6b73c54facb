/* Describes a product: its arithmetic, its kernel and the layout of its weights. */
#include "operators/matrix/product.h"

#include "layers/matrix/dynamic_range.h"
#include "tensor/blocks.h"

/* Of a slice of small weights once widened: it stays in the first level of most caches. */
enum { WIDENED_SLICE_BYTES = 32 << 10 };

pynn_weight_format pynn_format_of(pynn_dtype dtype)
{
    return pynn_dtype_in(dtype, PYNN_4_BIT)   ? PYNN_WEIGHTS_4_BIT
           : pynn_dtype_in(dtype, PYNN_8_BIT) ? PYNN_WEIGHTS_8_BIT
           : dtype == PYNN_FLOAT16            ? PYNN_WEIGHTS_FLOAT16
           : dtype == PYNN_BFLOAT16           ? PYNN_WEIGHTS_BFLOAT16
                                              : PYNN_WEIGHTS_FLOAT32;
}

int32_t pynn_int8_zero_point(const pynn_tensor *weights, size_t channel)
{
    int32_t middle = weights->dtype == PYNN_UINT8 ? 128 : weights->dtype == PYNN_UINT4 ? 8 : 0;
    return pynn_zero_point(weights, (int32_t)channel) - middle;
}

static void size_integers(pynn_product *p)
{
    const pynn_integer_matrix *integer = p->kernels->integer;
    p->staged_size = integer->row_form == PYNN_FORM_INT16 ? 2 : 1;
    p->format = pynn_format_of(p->weights);
    if (p->format == PYNN_WEIGHTS_8_BIT && integer->multiply_words != NULL) {
        p->format = PYNN_WEIGHTS_16_BIT;
    }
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
    bool has_bytes = pynn_dtype_in(weights->dtype, PYNN_8_BIT | PYNN_4_BIT);
    product->weight_zero_point = pynn_int8_zero_point(weights, 0);
    product->zero_points_vary = !pynn_has_one_zero_point(weights);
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
    product->rounds_runs = pynn_rounds_runs(node);
    product->planes = 1;
    return (pynn_dtype_in(product->weights, PYNN_FLOATS) || has_bytes) &&
           product->output == PYNN_FLOAT32 && (bias == NULL || bias->dtype == PYNN_FLOAT32);
}

/* Whether each block lies within one channel, in whole groups. */
static bool blocks_suit(const pynn_tensor *weights, const pynn_blocks *blocks, ptrdiff_t depth_step,
                        size_t depth)
{
    const pynn_shape *shape = &weights->shape;
    int32_t axis = weights->quantization.axis;
    return pynn_shape_product(shape, axis + 1, shape->rank) == depth_step &&
           (size_t)shape->dims[axis] == depth &&
           (blocks->size % 8 == 0 || (size_t)blocks->size >= depth);
}

void pynn_product_keep_small(pynn_product *p, const pynn_tensor *weights, ptrdiff_t depth_step,
                             size_t depth)
{
    const pynn_blocks *blocks = pynn_tensor_blocks(weights);
    if (blocks != NULL && !blocks_suit(weights, blocks, depth_step, depth)) {
        return;
    }
    p->format = pynn_format_of(weights->dtype);
    p->blocks = (pynn_weight_blocks){INT32_MAX, PYNN_WEIGHTS_FLOAT32, p->zero_points_vary,
                                     pynn_zero_point(weights, 0)};
    if (blocks != NULL) {
        p->blocks = (pynn_weight_blocks){(size_t)blocks->size, pynn_format_of(blocks->scales.dtype),
                                         blocks->zero_points.data != NULL, blocks->zero_point};
    }
    /* Signed weights are packed less their least value, and their zero points plus 128. */
    if (p->blocks.has_zero_points) {
        p->blocks.zero_point = pynn_byte_dtype(weights->dtype) == PYNN_INT8 ? -128 : 0;
    }
    p->blocks.zero_point -= (int32_t)pynn_dtype_range(weights->dtype).low;
}

void pynn_product_keep_filters_small(pynn_product *product, const pynn_tensor *weights)
{
    if (pynn_elements(weights) > PYNN_MOST_WIDENED_WEIGHTS) {
        pynn_product_keep_small(product, weights, 0, 0);
    }
}

static bool fits_one_panel(const pynn_product *p, const pynn_matrix_tile *tile)
{
    return p->channels <= (size_t)tile->lanes * tile->vectors;
}

/* The vector multiplications that one row takes. */
static size_t steps_on(const pynn_product *p, const pynn_matrix_tile *tile)
{
    return pynn_divide_up(p->channels, tile->lanes) * p->segments *
           pynn_divide_up(p->depth, tile->group);
}

static void use_float_kernel(pynn_product *p, const pynn_float_product *kernel)
{
    p->tile = &kernel->tile;
    p->multiply_floats = kernel->multiply;
}

static void choose_float_kernel(pynn_product *p)
{
    enum { STEPS_TO_SUM_LANES = 10 };
    const pynn_float_matrix *real = p->kernels->real;
    bool is_small = p->format != PYNN_WEIGHTS_FLOAT32;
    p->tile = &real->tile;
    p->multiply_floats = real->multiply;
    if (!is_small && real->narrow != NULL && fits_one_panel(p, &real->narrow->tile) &&
        p->depth >= real->narrow->tile.group) {
        use_float_kernel(p, real->narrow);
    }
    if (!is_small && !p->avoids_dots && fits_one_panel(p, &real->dots->tile) &&
        steps_on(p, &real->dots->tile) + p->channels * STEPS_TO_SUM_LANES < steps_on(p, p->tile)) {
        use_float_kernel(p, real->dots);
    }
    p->tile = p->rounds_runs ? &p->kernels->integer->runs->tile : p->tile;
    p->group = is_small ? pynn_weight_formats[p->format].float_group : p->tile->group;
    p->name = is_small && !p->rounds_runs ? real->small_weights[p->format].name : p->tile->name;
}

static void choose_integer_kernel(pynn_product *p)
{
    enum { LEAST_NARROW_TERMS = 64 }; /* to repay its longer finish */
    const pynn_integer_matrix *integer = p->kernels->integer;
    const pynn_integer_product *narrow = integer->narrow;
    bool fits = narrow != NULL && fits_one_panel(p, &narrow->tile) &&
                p->segments * p->depth >= LEAST_NARROW_TERMS &&
                p->depth >= 2 * (size_t)narrow->tile.group;
    p->tile = fits ? &narrow->tile : &integer->tile;
    p->multiply_integers = p->format == PYNN_WEIGHTS_16_BIT ? integer->multiply_words
                           : fits                           ? narrow->multiply
                                                            : integer->multiply;
    p->group = p->tile->group;
    p->name = p->tile->name;
}

size_t pynn_product_segment_bytes(const pynn_product *p, size_t width, size_t depth)
{
    if (p->kind == PYNN_PRODUCT_FLOAT && p->format != PYNN_WEIGHTS_FLOAT32) {
        return pynn_segment_bytes(p->format, &p->blocks, width, depth);
    }
    return pynn_weight_bytes(p->format, width * pynn_round_up(depth, p->group));
}

static void divide_channels(pynn_product *p)
{
    /* Narrow tiles are the slowest, so 6 vectors are 3 and 3 rather than 4 and 2. But the kernels
     * of small weights have no tile between a full panel and one vector. */
    size_t vectors = pynn_divide_up(p->channels, p->tile->lanes);
    p->panels = pynn_divide_up(vectors, p->tile->vectors);
    bool is_small = p->kind == PYNN_PRODUCT_FLOAT && p->format != PYNN_WEIGHTS_FLOAT32;
    size_t across =
        is_small ? (size_t)pynn_min(vectors, p->tile->vectors) : pynn_divide_up(vectors, p->panels);
    p->panel_channels = across * p->tile->lanes;
}

static void slice_floats(pynn_product *p)
{
    bool is_small = p->format != PYNN_WEIGHTS_FLOAT32;
    size_t step_bytes = p->panel_channels * sizeof(float);
    size_t slice = (is_small ? WIDENED_SLICE_BYTES : PYNN_SLICE_BYTES) / step_bytes;
    p->slice_depth = pynn_round_up(pynn_divide_up(p->depth, pynn_divide_up(p->depth, slice)),
                                   is_small ? 8 : p->group);
    p->slice_segments = p->depth < slice ? slice / p->depth : 1;
    if (p->rounds_runs) {
        p->scratch_bytes = PYNN_ROUNDED_ROWS * (p->depth / PYNN_RUN) * sizeof(pynn_rounded_run);
    } else if (is_small) {
        p->scratch_bytes = (slice + 8) * step_bytes;
    }
}

/* Room to widen a panel: 4 bits to 8, or 8 to 16 if those stay in the cache. */
static size_t integer_scratch_bytes(const pynn_product *p)
{
    size_t bytes = 2 * p->segments * pynn_product_segment_bytes(p, p->panel_channels, p->depth);
    bool has_words = p->kernels->integer->multiply_words != NULL && bytes <= PYNN_SLICE_BYTES;
    return p->format == PYNN_WEIGHTS_4_BIT || (p->format == PYNN_WEIGHTS_8_BIT && has_words) ? bytes
                                                                                             : 0;
}

/* Places what an integer panel has for each channel, after the biases. */
static void lay_out_integers(pynn_product *p)
{
    const pynn_integer_matrix *integer = p->kernels->integer;
    size_t width = pynn_round_up(p->panel_channels, integer->tile.lanes);
    size_t scale_bytes = p->kind == PYNN_PRODUCT_BYTES     ? width * integer->scale_bytes
                         : p->kind == PYNN_PRODUCT_WORDS   ? width * sizeof(pynn_word_channel)
                         : p->kind == PYNN_PRODUCT_DYNAMIC ? width * 3 * sizeof(float)
                                                           : 0;
    p->scales_offset = pynn_round_up(width * sizeof(int32_t), PYNN_ALIGNMENT);
    p->factors_offset = p->scales_offset + pynn_round_up(scale_bytes, PYNN_ALIGNMENT);
    p->weights_offset = p->factors_offset + (p->zero_points_vary ? p->scales_offset : 0);
}

static size_t panel_bytes(const pynn_product *p, size_t panel)
{
    size_t segment_bytes = pynn_product_segment_bytes(p, pynn_panel_width(p, panel), p->depth);
    return p->weights_offset + pynn_round_up(p->segments * segment_bytes, PYNN_ALIGNMENT);
}

bool pynn_product_shape(pynn_product *p, size_t channels, size_t segments, size_t depth)
{
    p->channels = channels;
    p->segments = segments;
    p->depth = depth;
    if (p->kind == PYNN_PRODUCT_FLOAT) {
        choose_float_kernel(p);
        divide_channels(p);
        slice_floats(p);
        p->weights_offset = pynn_round_up(p->panel_channels * sizeof(float), PYNN_ALIGNMENT);
    } else {
        choose_integer_kernel(p);
        divide_channels(p);
        lay_out_integers(p);
        p->scratch_bytes = integer_scratch_bytes(p);
    }
    p->scratch_bytes = pynn_round_up(p->scratch_bytes, PYNN_ALIGNMENT);
    p->panel_bytes = panel_bytes(p, 0);
    p->packed_bytes = (p->panels - 1) * p->panel_bytes + panel_bytes(p, p->panels - 1);
    return !p->wide || segments * depth <= PYNN_MAX_WIDE_TERMS;
}

bool pynn_product_is_compact(const pynn_product *p, size_t count)
{
    size_t plain_bytes = p->channels * p->segments * p->depth * p->staged_size;
    return p->packed_bytes <= 32 * plain_bytes || count * p->packed_bytes <= 4 << 20;
}
