/* Spreading the work of an operator that is bound by memory over a team. */
#ifndef PYNN_OPERATORS_SHARE_H
#define PYNN_OPERATORS_SHARE_H

#include "operators/operator.h"

/* Does items `first` to `end - 1`. */
typedef void pynn_range_task(const void *plan, const pynn_execution *execution, size_t first,
                             size_t end, int32_t thread);

/* Does `count` items that each cost about as much as a pass over `item_bytes`: on the caller alone
 * if sharing them would not pay. */
void pynn_share_items(const void *plan, const pynn_execution *execution, size_t count,
                      size_t item_bytes, pynn_range_task *task);

#endif
