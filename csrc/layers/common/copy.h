/* The strided copy behind every layer that only moves data.
 *
 * Bytes are copied as they are, with two exceptions. Between tensors of one type that are both
 * quantized, but differently, elements are rescaled in float32 as TFLite's CONCATENATION does.
 * Between types, their real values are converted. */
#ifndef PYNN_LAYERS_COMMON_COPY_H
#define PYNN_LAYERS_COMMON_COPY_H

#include "graph/layer_type.h"

/* One loop of a copy: `size` turns, with steps in elements of the source and the target. */
typedef struct {
    int32_t size;
    int64_t from_step;
    int64_t to_step;
} pynn_loop;

/* Nested loops, outermost first, that start from two elements. With no loops it copies one. */
typedef struct {
    int64_t from;
    int64_t to;
    int32_t depth;
    pynn_loop loops[2 * PYNN_MAX_RANK];
} pynn_walk;

/* Adds a loop inside the others, merged with the last one if the two form a single run. */
void pynn_walk_add(pynn_walk *walk, int32_t size, int64_t from_step, int64_t to_step);

/* Takes copies in order to do them later. NULL stands for doing each at once. */
typedef struct pynn_mover {
    /* The walk is not empty. `from` is a tensor of the layer, or else a scalar that lasts only for
     * the call. */
    void (*take)(struct pynn_mover *mover, const pynn_tensor *from, const pynn_tensor *to,
                 const pynn_walk *walk);
} pynn_mover;

/* The tensors may be the same one, if no element is both read and written. */
void pynn_move(pynn_mover *mover, const pynn_tensor *from, const pynn_tensor *to,
               const pynn_walk *walk);

/* All of `part` into or out of the box that starts at `origin` in `whole`, which has its rank. */
void pynn_move_into(pynn_mover *mover, const pynn_tensor *part, const pynn_tensor *whole,
                    const int32_t *origin);
void pynn_move_out_of(pynn_mover *mover, const pynn_tensor *whole, const int32_t *origin,
                      const pynn_tensor *part);

/* A real 0 to every element. */
void pynn_move_zeros(pynn_mover *mover, const pynn_tensor *to);

/* `count` consecutive elements. */
void pynn_copy_run(const pynn_tensor *from, int64_t from_index, const pynn_tensor *to,
                   int64_t to_index, int32_t count);

/* Room for one element of any type. */
typedef union {
    int64_t integer;
    double real;
} pynn_element;

/* A scalar with the type and per-tensor quantization of `like`, stored in `element`. */
pynn_tensor pynn_scalar_like(const pynn_tensor *like, pynn_element *element);

/* Sets every element of `to` to the first of `value`, or to a real 0 if that is NULL. */
void pynn_copy_everywhere(const pynn_tensor *value, const pynn_tensor *to);

#endif
