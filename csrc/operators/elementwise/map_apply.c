#include "operators/elementwise/map_apply.h"

#include <string.h>

enum {
    WIDEST_BLOCK = 64, /* the elements that the kernels' main loops take at a time */
    PATTERN_BYTES = 2048,
};

/* How many rows it takes to fill whole blocks, or as near to that as is worth it. */
static size_t rows_to_join(const pynn_map_tile *tile)
{
    size_t joined = WIDEST_BLOCK >> __builtin_ctzll(tile->columns | WIDEST_BLOCK);
    while (joined > 1 && (tile->rows < 4 * joined || joined * tile->a_stride > PATTERN_BYTES)) {
        joined /= 2;
    }
    return joined;
}

/* For dense rows that all share one short row of b: repeats that to the length of `joined` rows. */
static void apply_with_pattern(const pynn_map *map, pynn_map_tile tile, size_t joined)
{
    _Alignas(PYNN_ALIGNMENT) char pattern[PATTERN_BYTES];
    memcpy(pattern, tile.b, tile.a_stride);
    for (size_t filled = tile.a_stride; filled < joined * tile.a_stride; filled *= 2) {
        memcpy(pattern + filled, pattern, filled);
    }
    tile.b = pattern;
    pynn_map_tile wide = tile;
    wide.rows /= joined;
    wide.columns *= joined;
    wide.a_stride *= joined;
    wide.output_stride *= joined;
    map->kernel(&wide, &map->parameters);

    tile.columns *= tile.rows % joined;
    tile.rows = 1;
    if (tile.columns > 0) {
        tile.a = (const char *)tile.a + wide.rows * wide.a_stride;
        tile.output = (char *)tile.output + wide.rows * wide.output_stride;
        map->kernel(&tile, &map->parameters);
    }
}

void pynn_map_apply(const pynn_map *map, const pynn_map_tile *tile, size_t input_size,
                    size_t output_size)
{
    size_t row_bytes = tile->columns * input_size;
    if (tile->a_stride == row_bytes && tile->output_stride == tile->columns * output_size) {
        if (tile->b == NULL || tile->b_stride == (tile->b_repeats ? 0 : row_bytes)) {
            pynn_map_tile flat = *tile;
            flat.columns *= flat.rows;
            flat.rows = 1;
            map->kernel(&flat, &map->parameters);
            return;
        }
        size_t joined = tile->b_stride == 0 ? rows_to_join(tile) : 1;
        if (joined > 1) {
            apply_with_pattern(map, *tile, joined);
            return;
        }
    }
    map->kernel(tile, &map->parameters);
}

pynn_map_tile pynn_float_tile(const pynn_node *node, size_t first, size_t width, size_t rows,
                              size_t columns)
{
    return (pynn_map_tile){
        .rows = rows,
        .columns = columns,
        .a = (const float *)node->inputs[0]->data + first,
        .a_stride = width * sizeof(float),
        .output = (float *)node->outputs[0]->data + first,
        .output_stride = width * sizeof(float),
    };
}
