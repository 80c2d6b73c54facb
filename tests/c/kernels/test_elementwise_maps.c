/* Every elementwise map of every back end, against plain arithmetic. */
#include "base/half.h"
#include "support/lanes.h"

#include <math.h>

enum { ROWS = 3 };

static double clamp(double x, double low, double high)
{
    return x < low ? low : x > high ? high : x;
}

static double expected_unary(pynn_unary_map map, const pynn_map_parameters *p, double x)
{
    double inner = sqrt(2 / M_PI) * (x + 0.044715 * x * x * x);
    const double results[PYNN_UNARY_MAPS] = {
        [PYNN_MAP_CLAMP] = clamp(x, p->low, p->high),
        [PYNN_MAP_LINEAR] = p->alpha * x + p->beta,
        [PYNN_MAP_LEAKY_RELU] = x < 0 ? p->alpha * x : x,
        [PYNN_MAP_ELU] = x < 0 ? p->alpha * expm1(x) : x,
        [PYNN_MAP_SOFTPLUS] = x > 40 ? x : log1p(exp(x)),
        [PYNN_MAP_SIGMOID] = 1 / (1 + exp(-x)),
        [PYNN_MAP_SWISH] = x / (1 + exp(-x)),
        [PYNN_MAP_TANH] = p->alpha * tanh(p->beta * x),
        [PYNN_MAP_HARD_SWISH] = x * clamp(x + 3, 0, 6) / 6,
        [PYNN_MAP_GELU] = x * erfc(-x / sqrt(2)) / 2,
        [PYNN_MAP_GELU_TANH] = x * (1 + tanh(inner)) / 2,
        [PYNN_MAP_ABS] = fabs(x),
        [PYNN_MAP_NEGATE] = -x,
        [PYNN_MAP_SQUARE] = x * x,
        [PYNN_MAP_CUBE] = x * x * x,
        [PYNN_MAP_SQRT] = sqrt(x),
        [PYNN_MAP_RSQRT] = 1 / sqrt(x),
        [PYNN_MAP_EXP] = exp(x),
        [PYNN_MAP_LOG] = log(x),
        [PYNN_MAP_SIN] = sin(x),
        [PYNN_MAP_COS] = cos(x),
        [PYNN_MAP_TAN] = tan(x),
        [PYNN_MAP_ASIN] = asin(x),
        [PYNN_MAP_ACOS] = acos(x),
        [PYNN_MAP_ATAN] = atan(x),
        [PYNN_MAP_SINH] = sinh(x),
        [PYNN_MAP_COSH] = cosh(x),
        [PYNN_MAP_ASINH] = asinh(x),
        [PYNN_MAP_ACOSH] = acosh(x),
        [PYNN_MAP_ATANH] = atanh(x),
        [PYNN_MAP_ERF] = erf(x),
        [PYNN_MAP_EXPM1] = expm1(x),
        [PYNN_MAP_LOG1P] = log1p(x),
        [PYNN_MAP_SIGN] = isnan(x) ? x : (x > 0) - (x < 0),
        [PYNN_MAP_FLOOR] = floor(x),
        [PYNN_MAP_CEIL] = ceil(x),
        [PYNN_MAP_ROUND] = rint(x),
    };
    return (float)results[map];
}

static void test_unary(const pynn_elementwise_kernels *kernels, pynn_unary_map map, size_t width)
{
    lane_matrix a = lane_matrix_new(PYNN_LANE_F32, ROWS, width);
    lane_matrix output = lane_matrix_new(PYNN_LANE_F32, ROWS, width);
    lane_add_special_values(&a, 3);
    pynn_map_parameters p = {.alpha = 0.75F, .beta = 1.5F, .low = -1, .high = 6};
    pynn_map_call call = lane_call(&a, NULL, &output);
    kernels->unary[map](&call, &p);

    /* A few functions are only as accurate as their terms, which may cancel. */
    bool cancels = map == PYNN_MAP_LINEAR || map == PYNN_MAP_GELU || map == PYNN_MAP_GELU_TANH;
    double relative = map >= PYNN_MAP_FLOOR ? 0 : 1e-6;
    double absolute = cancels ? 2e-7 : map == PYNN_MAP_EXP ? 1e-44 : 1e-35;
    for (size_t i = 0; i < ROWS * width; i++) {
        double x = lane_get(&a, i / width, i % width);
        double found = lane_get(&output, i / width, i % width);
        double expected = expected_unary(map, &p, x);
        CHECK(lane_close(found, expected, relative, absolute),
              "%s map %d of %.9g: %.9g, expected %.9g", kernels->name, map, x, found, expected);
    }
    lane_matrix_free(&a);
    lane_matrix_free(&output);
}

static double round_to(pynn_lane_type type, double value)
{
    return type == PYNN_LANE_F16 ? pynn_half_to_float(pynn_float_to_half((float)value))
                                 : (float)value;
}

static double expected_real(pynn_binary_map map, const pynn_map_parameters *p, float x, float y)
{
    const float results[PYNN_BINARY_MAPS] = {
        [PYNN_MAP_SUM] = (p->negate[0] ? -x : x) + (p->negate[1] ? -y : y),
        [PYNN_MAP_PRODUCT] = x * y,
        [PYNN_MAP_SQUARED_DIFFERENCE] = (x - y) * (x - y),
        [PYNN_MAP_MAXIMUM] = x > y ? x : y,
        [PYNN_MAP_MINIMUM] = x < y ? x : y,
        [PYNN_MAP_PRELU] = x < 0 ? x * y : x,
        [PYNN_MAP_QUOTIENT] = x / y,
        [PYNN_MAP_REVERSE_QUOTIENT] = y / x,
        [PYNN_MAP_REVERSE_MAXIMUM] = y > x ? y : x,
        [PYNN_MAP_REVERSE_MINIMUM] = y < x ? y : x,
        [PYNN_MAP_POWER] = (float)pow(x, y),
        [PYNN_MAP_REVERSE_POWER] = (float)pow(y, x),
    };
    return clamp(results[map], p->low, p->high);
}

static double stored(const pynn_map_parameters *p, double value)
{
    return clamp(value + p->output_zero_point, p->min, p->max);
}

static double expected_to_even(pynn_binary_map map, const pynn_map_parameters *p, int32_t x,
                               int32_t y)
{
    float terms[] = {(float)x * p->scales[0], (float)y * p->scales[1]};
    float real = map == PYNN_MAP_SUM ? terms[0] + terms[1] : terms[0] * terms[1];
    return stored(p, (int32_t)rintf(real / p->alpha));
}

static double expected_integer(pynn_binary_map map, const pynn_map_parameters *p, int32_t a,
                               int32_t b)
{
    int32_t x = a - p->zero_points[0];
    int32_t y = b - p->zero_points[1];
    if (p->to_even) {
        return expected_to_even(map, p, x, y);
    }
    int32_t common_x = pynn_rescale(x * (1 << p->left_shift), p->inputs[0]);
    int32_t common_y = pynn_rescale(y * (1 << p->left_shift), p->inputs[1]);
    switch (map) {
    case PYNN_MAP_SUM:
        return stored(p, pynn_rescale((p->negate[0] ? -common_x : common_x) +
                                          (p->negate[1] ? -common_y : common_y),
                                      p->output));
    case PYNN_MAP_PRODUCT:
    case PYNN_MAP_FITTED_PRODUCT:
        return stored(p, pynn_rescale(x * y, p->output));
    case PYNN_MAP_SQUARED_DIFFERENCE:
        return stored(p, pynn_rescale((common_x - common_y) * (common_x - common_y), p->output));
    case PYNN_MAP_PRELU:
        return stored(p, x < 0 ? pynn_rescale(x * y, p->output) : pynn_rescale(x, p->inputs[0]));
    default:
        return clamp(map == PYNN_MAP_MAXIMUM ? fmax(a, b) : fmin(a, b), p->min, p->max);
    }
}

/* Half of these are powers of two, which make many ties. */
static pynn_multiplier random_multiplier(int32_t least_shift, int32_t most_shift)
{
    return (pynn_multiplier){random_integer(0, 1) ? 1 << 30 : random_integer(1 << 30, INT32_MAX),
                             random_integer(least_shift, most_shift)};
}

static int32_t random_zero_point(pynn_lane_type type)
{
    return pynn_lane_size(type) == 1 ? random_integer(lane_smallest(type), lane_largest(type)) : 0;
}

static pynn_map_parameters random_parameters(pynn_lane_type from, pynn_lane_type to)
{
    bool clamped = random_integer(0, 1);
    int32_t negated = random_integer(0, 2);
    return (pynn_map_parameters){
        .alpha = random_integer(0, 1) ? 1 : random_real(0.001F, 0.1F),
        .low = clamped ? -1 : -INFINITY,
        .high = clamped ? 6 : INFINITY,
        .negate = {negated == 0, negated == 1},
        .zero_points = {random_zero_point(from), random_zero_point(from)},
        .output_zero_point = random_zero_point(to),
        .min = lane_smallest(to) + 9 * clamped,
        .max = lane_largest(to) - 5 * clamped,
        .inputs = {random_multiplier(-2, 0), random_multiplier(-2, 0)},
        .output = random_multiplier(-9, 2),
    };
}

static pynn_map_parameters binary_parameters(pynn_lane_type type, pynn_binary_map map)
{
    pynn_map_parameters p = random_parameters(type, type);
    bool bytes = pynn_lane_size(type) == 1;
    if (map == PYNN_MAP_REAL_PRODUCT || (map == PYNN_MAP_SUM && bytes && random_integer(0, 1))) {
        /* Scales of few bits make many ties. */
        p.to_even = true;
        p.alpha = (float)random_integer(1, 12) / 8;
        for (int i = 0; i < 2; i++) {
            p.scales[i] = (float)random_integer(1, 12) / (p.negate[i] ? -32.0F : 32.0F);
        }
        pynn_estimate_sum(&p);
    } else if (map == PYNN_MAP_SUM) {
        p.left_shift = bytes ? 20 : 15;
        p.output = random_multiplier(-p.left_shift - 2, -p.left_shift + 6);
        pynn_estimate_sum(&p);
    } else if (map == PYNN_MAP_SQUARED_DIFFERENCE) {
        p.left_shift = 7;
        p.inputs[0] = random_multiplier(-2, -1);
        p.inputs[1] = random_multiplier(-2, -1);
        p.output = random_multiplier(-20, -12);
    } else if (map == PYNN_MAP_FITTED_PRODUCT) {
        for (int tries = 0; !pynn_fit_product(&p); tries++) {
            CHECK(tries < 20, "hardly any product can be fitted");
            p.output = random_multiplier(-9, 0);
        }
    } else if (!bytes) {
        p.output = random_multiplier(-16, -10);
    }
    return p;
}

static void check_binary(const pynn_elementwise_kernels *kernels, pynn_binary_map map,
                         const lane_matrix *a, const lane_matrix *b)
{
    lane_matrix output = lane_matrix_new(a->type, a->rows, a->columns);
    pynn_map_parameters p = binary_parameters(a->type, map);
    pynn_map_call call = lane_call(a, b, &output);
    kernels->binary[a->type][map](&call, &p);
    for (size_t row = 0; row < a->rows; row++) {
        for (size_t i = 0; i < a->columns; i++) {
            double x = lane_get(a, row, i);
            double y = lane_get(b, row % b->rows, i % b->columns);
            double found = lane_get(&output, row, i);
            double expected = pynn_lane_is_float(a->type)
                                  ? expected_real(map, &p, (float)x, (float)y)
                                  : expected_integer(map, &p, (int32_t)x, (int32_t)y);
            /* Only a power is not exact. Its error grows with the exponent. */
            double exponent = fmin(fabs(map == PYNN_MAP_POWER ? y : x), 300);
            bool exact = map != PYNN_MAP_POWER && map != PYNN_MAP_REVERSE_POWER;
            CHECK(
                lane_close(found, expected, exact ? 0 : 5e-7 + 1e-7 * exponent, exact ? 0 : 1e-44),
                "%s type %d map %d of %g and %g: %g, expected %g", kernels->name, a->type, map, x,
                y, found, expected);
        }
    }
    lane_matrix_free(&output);
}

static void test_binary(const pynn_elementwise_kernels *kernels, pynn_lane_type type, size_t width)
{
    const size_t shapes[][2] = {{ROWS, width}, {1, width}, {ROWS, 1}};
    for (size_t i = 0; i < PYNN_COUNT_OF(shapes); i++) {
        lane_matrix a = lane_matrix_new(type, ROWS, width);
        lane_matrix b = lane_matrix_new(type, shapes[i][0], shapes[i][1]);
        lane_add_special_values(&a, 4);
        lane_add_special_values(&b, 4);
        for (pynn_binary_map map = 0; map < PYNN_BINARY_MAPS; map++) {
            if (kernels->binary[type][map] != NULL) {
                check_binary(kernels, map, &a, &b);
            }
        }
        lane_matrix_free(&a);
        lane_matrix_free(&b);
    }
}

static void test_shortcuts_are_exact_for_every_pair(const pynn_elementwise_kernels *kernels,
                                                    pynn_lane_type type)
{
    lane_matrix a = lane_matrix_new(type, 256, 256);
    lane_matrix b = lane_matrix_new(type, 256, 1);
    for (size_t i = 0; i <= UINT16_MAX; i++) {
        lane_set(&a, i >> 8, i & 255, (double)(i & 255));
        lane_set(&b, i >> 8, 0, (double)(i >> 8));
    }
    for (int i = 0; i < 6; i++) {
        check_binary(kernels, PYNN_MAP_SUM, &a, &b);
        check_binary(kernels, PYNN_MAP_FITTED_PRODUCT, &a, &b);
        check_binary(kernels, PYNN_MAP_REAL_PRODUCT, &a, &b);
    }
    lane_matrix_free(&a);
    lane_matrix_free(&b);
}

static double expected_conversion(pynn_lane_type from, pynn_lane_type to,
                                  const pynn_map_parameters *p, double x)
{
    if (pynn_lane_is_float(to)) {
        return round_to(to, pynn_lane_is_float(from) ? x : (x - p->zero_points[0]) * p->alpha);
    }
    if (pynn_lane_is_float(from)) {
        return stored(p, isnan(x) ? 0 : roundf((float)x / p->alpha));
    }
    return stored(p, pynn_rescale((int32_t)x - p->zero_points[0], p->output));
}

static void test_conversion(const pynn_elementwise_kernels *kernels, pynn_lane_type from,
                            pynn_lane_type to, size_t width)
{
    lane_matrix a = lane_matrix_new(from, ROWS, width);
    lane_matrix output = lane_matrix_new(to, ROWS, width);
    lane_add_special_values(&a, 3);
    pynn_map_parameters p = random_parameters(from, to);
    if (from == PYNN_LANE_I32) {
        p.output = random_multiplier(-31, 9);
    }
    pynn_map_call call = lane_call(&a, NULL, &output);
    kernels->convert[from][to](&call, &p);
    for (size_t i = 0; i < ROWS * width; i++) {
        double x = lane_get(&a, i / width, i % width);
        double found = lane_get(&output, i / width, i % width);
        double expected = expected_conversion(from, to, &p, x);
        CHECK(lane_close(found, expected, 0, 0), "%s type %d to %d of %.9g: %g, expected %g",
              kernels->name, from, to, x, found, expected);
    }
    lane_matrix_free(&a);
    lane_matrix_free(&output);
}

static void test_lookup(const pynn_elementwise_kernels *kernels, const lane_matrix *table,
                        size_t width)
{
    lane_matrix a = lane_matrix_new(table->type, ROWS, width);
    lane_matrix output = lane_matrix_new(table->type, ROWS, width);
    pynn_map_call call = lane_call(&a, NULL, &output);
    pynn_map_kernel *kernel = table->type == PYNN_LANE_U8 ? kernels->lookup_8 : kernels->lookup_16;
    kernel(&call, &(pynn_map_parameters){.table = table->data});
    for (size_t i = 0; i < ROWS * width; i++) {
        uint16_t index = (uint16_t)(int32_t)lane_get(&a, i / width, i % width);
        CHECK(lane_get(&output, i / width, i % width) == lane_get(table, 0, index), "%s entry %d",
              kernels->name, index);
    }
    lane_matrix_free(&a);
    lane_matrix_free(&output);
}

static void test_magnitude(const pynn_elementwise_kernels *kernels, size_t width)
{
    lane_matrix a = lane_matrix_new(PYNN_LANE_F32, ROWS, 2 * width);
    lane_matrix output = lane_matrix_new(PYNN_LANE_F32, ROWS, width);
    lane_add_special_values(&a, 2);
    pynn_map_call call = lane_call(&a, NULL, &output);
    call.columns = width;
    kernels->magnitude(&call, NULL);
    for (size_t i = 0; i < ROWS * width; i++) {
        size_t row = i / width;
        double expected =
            hypot(lane_get(&a, row, i % width * 2), lane_get(&a, row, i % width * 2 + 1));
        double found = lane_get(&output, row, i % width);
        CHECK(lane_close(found, expected, 1e-7, 1e-44), "%s: %g, expected %g", kernels->name, found,
              expected);
    }
    lane_matrix_free(&a);
    lane_matrix_free(&output);
}

static void test_width(const pynn_elementwise_kernels *kernels, size_t width)
{
    test_magnitude(kernels, width);
    for (pynn_unary_map map = 0; map < PYNN_UNARY_MAPS; map++) {
        test_unary(kernels, map, width);
    }
    for (pynn_lane_type from = 0; from < PYNN_LANE_TYPES; from++) {
        test_binary(kernels, from, width);
        for (pynn_lane_type to = 0; to < PYNN_LANE_TYPES; to++) {
            if (kernels->convert[from][to] != NULL) {
                test_conversion(kernels, from, to, width);
            }
        }
    }
}

int main(void)
{
    lane_matrix tables[] = {lane_matrix_new(PYNN_LANE_U8, 1, 1 << 8),
                            lane_matrix_new(PYNN_LANE_I16, 1, 1 << 16)};
    const pynn_elementwise_kernels *kernels = NULL;
    for (size_t i = 0; pynn_backend_at(i) != NULL; i++) {
        if (pynn_backend_at(i)->elementwise == kernels) {
            continue;
        }
        kernels = pynn_backend_at(i)->elementwise;
        for (size_t j = 0; j < LANE_WIDTH_COUNT; j++) {
            test_width(kernels, lane_widths[j]);
            test_lookup(kernels, &tables[0], lane_widths[j]);
            test_lookup(kernels, &tables[1], lane_widths[j]);
        }
        test_shortcuts_are_exact_for_every_pair(kernels, PYNN_LANE_I8);
        test_shortcuts_are_exact_for_every_pair(kernels, PYNN_LANE_U8);
    }
    lane_matrix_free(&tables[0]);
    lane_matrix_free(&tables[1]);
    return 0;
}
