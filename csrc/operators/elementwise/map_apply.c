#include "operators/elementwise/map_apply.h"

#include <string.h>

enum {
    WIDEST_BLOCK = 64, /* the elements that the kernels' main loops take at a time */
    PATTERN_BYTES = 2048,
};

/* How many rows it takes to fill whole blocks, or as near to that as is worth it. */
static size_t rows_to_join(const pynn_map_call *call)
{
    size_t joined = WIDEST_BLOCK >> __builtin_ctzll(call->columns | WIDEST_BLOCK);
    while (joined > 1 && (call->rows < 4 * joined || joined * call->a_stride > PATTERN_BYTES)) {
        joined /= 2;
    }
    return joined;
}

/* For dense rows that all share one short row of b: repeats that to the length of `joined` rows. */
static void apply_with_pattern(const pynn_map *map, pynn_map_call call, size_t joined)
{
    _Alignas(PYNN_ALIGNMENT) char pattern[PATTERN_BYTES];
    memcpy(pattern, call.b, call.a_stride);
    for (size_t filled = call.a_stride; filled < joined * call.a_stride; filled *= 2) {
        memcpy(pattern + filled, pattern, filled);
    }
    call.b = pattern;
    pynn_map_call wide = call;
    wide.rows /= joined;
    wide.columns *= joined;
    wide.a_stride *= joined;
    wide.output_stride *= joined;
    map->kernel(&wide, &map->parameters);

    call.columns *= call.rows % joined;
    call.rows = 1;
    if (call.columns > 0) {
        call.a = (const char *)call.a + wide.rows * wide.a_stride;
        call.output = (char *)call.output + wide.rows * wide.output_stride;
        map->kernel(&call, &map->parameters);
    }
}

void pynn_map_apply(const pynn_map *map, const pynn_map_call *call, size_t input_size,
                    size_t output_size)
{
    size_t row_bytes = call->columns * input_size;
    if (call->a_stride == row_bytes && call->output_stride == call->columns * output_size) {
        if (call->b == NULL || call->b_stride == (call->b_repeats ? 0 : row_bytes)) {
            pynn_map_call flat = *call;
            flat.columns *= flat.rows;
            flat.rows = 1;
            map->kernel(&flat, &map->parameters);
            return;
        }
        size_t joined = call->b_stride == 0 ? rows_to_join(call) : 1;
        if (joined > 1) {
            apply_with_pattern(map, *call, joined);
            return;
        }
    }
    map->kernel(call, &map->parameters);
}

pynn_map_call pynn_float_call(const pynn_node *node, size_t first, size_t width, size_t rows,
                              size_t columns)
{
    return (pynn_map_call){
        .rows = rows,
        .columns = columns,
        .a = (const float *)node->inputs[0]->data + first,
        .a_stride = width * sizeof(float),
        .output = (float *)node->outputs[0]->data + first,
        .output_stride = width * sizeof(float),
    };
}
