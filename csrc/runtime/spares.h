/* The memory in which a model's calls work: arenas, and tensors whose shapes come late. A block
 * belongs to no plan. One that is given back waits for the next taker, which spares the page faults
 * of fresh memory, until a few calls have done without it. */
#ifndef PYNN_RUNTIME_SPARES_H
#define PYNN_RUNTIME_SPARES_H

#include "base/memory.h"

/* Starts zeroed but for `budget`. Any number of threads may use it at once. */
typedef struct {
    pynn_budget *budget;
    struct pynn_spare *idle; /* under pynn_lock */
    atomic_size_t bytes;     /* of all blocks, idle or not */
    atomic_size_t calls;     /* that have begun */
} pynn_spares;

/* Memory with arbitrary contents, aligned to PYNN_ALIGNMENT. */
void *pynn_spares_take(pynn_spares *spares, size_t bytes, pynn_error *error);
void pynn_spares_give(pynn_spares *spares, void *memory);

/* The bytes that `memory` was taken with. */
size_t pynn_spares_taken(void *memory);
size_t pynn_spares_idle_bytes(pynn_spares *spares);

/* Around each call of the model. The second frees the blocks that are no longer needed. */
void pynn_spares_begin_call(pynn_spares *spares);
void pynn_spares_end_call(pynn_spares *spares);

/* Frees every idle block. */
void pynn_spares_clear(pynn_spares *spares);

#endif
