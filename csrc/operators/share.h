/* What the operators that are bound by memory have in common: spreading their work over a team, and
 * naming it for a profile. */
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

/* A name such as "int8_softmax_avx2", which lasts as long as the plan. */
pynn_status pynn_name_operation(const pynn_offer *offer, const pynn_tensor *tensor, const char *job,
                                pynn_operation *operation, pynn_error *error);

#endif
