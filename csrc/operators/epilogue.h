/* The elementwise layers that follow a producer, applied to each tile of its output while that is
 * still in cache: activations, additions and products with any broadcasting, PReLU, and the like.
 *
 *     PYNN_TRY(pynn_epilogue_plan(offer, 1, &plan->epilogue, error));
 *     operation->node_count = 1 + pynn_epilogue_count(plan->epilogue);
 *
 * The producer then writes its own result, in its own type and quantization, to output 0 of the
 * last node taken, and calls pynn_epilogue_apply once on each finished part. That tensor has the
 * shape and the element size of the producer's. It must not overwrite another. */
#ifndef PYNN_OPERATORS_EPILOGUE_H
#define PYNN_OPERATORS_EPILOGUE_H

#include "operators/operator.h"

typedef struct pynn_chain pynn_epilogue;

/* Takes as many layers as it can from node `first` on, given that the node before is the last of
 * the producer's own. The result is NULL if it takes none. */
pynn_status pynn_epilogue_plan(const pynn_offer *offer, int32_t first,
                               const pynn_epilogue **epilogue, pynn_error *error);

/* The layers taken: 0 for NULL. */
int32_t pynn_epilogue_count(const pynn_epilogue *epilogue);

/* While planning: says that the output's rows, which are longer than 1, lie `pitch` elements apart.
 * Does nothing for NULL. */
void pynn_epilogue_space_rows(pynn_epilogue *epilogue, size_t pitch);

/* Finishes a tile in place. The output is seen as a matrix with one row for each index of all its
 * axes but the last, and one channel for each index of the last. `nodes` are the execution's, from
 * its first. Does nothing for NULL, and may be called from many threads on separate tiles.
 *
 * A call costs some tens of nanoseconds, so a tile is best a few thousand elements; whole rows are
 * faster than parts of rows. */
void pynn_epilogue_apply(const pynn_epilogue *epilogue, const pynn_node *nodes, size_t first_row,
                         size_t rows, size_t first_channel, size_t channels);

#endif
