/* The list of what a format cannot express, which a writer gathers before it gives up. */
#ifndef PYNN_FORMATS_REFUSALS_H
#define PYNN_FORMATS_REFUSALS_H

#include "graph/layer_type.h"

/* Zeroed, it is empty. */
typedef struct {
    pynn_error lines; /* the message has one for each refusal that fits */
    int32_t count;
    int32_t unlisted;
} pynn_refusals;

void pynn_refuse_layer(pynn_refusals *refusals, const pynn_node *node, const char *reason);

/* For what is not a layer: `kind` is a word such as "variable". */
void pynn_refuse_part(pynn_refusals *refusals, const char *kind, const char *name,
                      const char *reason);

/* PYNN_OK if there is none. Otherwise the message says that the network cannot be saved as
 * `format`, and lists them. */
pynn_status pynn_report_refusals(const pynn_refusals *refusals, const char *format,
                                 pynn_error *error);

#endif
