/* Packing weights into the panels of a product. */
#ifndef PYNN_OPERATORS_MATRIX_PACK_H
#define PYNN_OPERATORS_MATRIX_PACK_H

#include "operators/matrix/product.h"

/* Where a matrix lies in a layer's weights, counted in elements. The segments form a grid, as a
 * filter's taps do. */
typedef struct {
    ptrdiff_t start;
    ptrdiff_t channel_step;
    ptrdiff_t depth_step;
    size_t segment_columns;
    ptrdiff_t segment_row_step;
    ptrdiff_t segment_column_step;
    size_t first_channel;  /* for the bias and the scales */
    size_t plane_segments; /* of one grid, where there is a stack of them; or 0 */
    ptrdiff_t segment_plane_step;
} pynn_weight_view;

/* Fills one panel of `packed` from a layer with pynn_weighted_inputs. */
void pynn_pack_panel(const pynn_product *product, const pynn_node *node,
                     const pynn_weight_view *view, size_t panel, void *packed);

/* Fills just the weights of a panel. */
void pynn_pack_weights(const pynn_product *product, const pynn_tensor *weights,
                       const pynn_weight_view *view, size_t panel, uint8_t *to);

/* Fills just the biases and scales of a panel, for `count` channels. Integers need the sum of each
 * one's weights less their zero point. */
void pynn_pack_channels(const pynn_product *product, const pynn_node *node, size_t first,
                        size_t count, const int32_t *sums, void *panel);

/* Fills every panel. */
void pynn_pack_matrix(const pynn_product *product, const pynn_node *node,
                      const pynn_weight_view *view, void *packed);

#endif
