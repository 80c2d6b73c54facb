#include "formats/refusals.h"

#include "layers/control/custom.h"
#include "layers/list.h"

#include <stdio.h>
#include <string.h>

/* Of the heading, one refusal and the closing count. */
enum { LONGEST_LINES = 520 };

void pynn_refuse_part(pynn_refusals *refusals, const char *kind, const char *name,
                      const char *reason)
{
    refusals->count++;
    if (strlen(refusals->lines.message) + LONGEST_LINES < sizeof refusals->lines.message) {
        pynn_error_append(&refusals->lines, "\n  %s '%.80s': %.200s", kind, name, reason);
    } else {
        refusals->unlisted++;
    }
}

void pynn_refuse_layer(pynn_refusals *refusals, const pynn_node *node, const char *reason)
{
    const char *type = node->type == &pynn_type_custom
                           ? ((const pynn_custom *)node->descriptor)->name
                           : node->type->name;
    char kind[100];
    (void)snprintf(kind, sizeof kind, "%.80s layer", type);
    pynn_error_add_operator(&refusals->lines, type);
    pynn_refuse_part(refusals, kind, node->name, reason);
}

pynn_status pynn_report_refusals(const pynn_refusals *refusals, const char *format,
                                 pynn_error *error)
{
    if (refusals->count == 0) {
        return PYNN_OK;
    }
    pynn_fail(error, PYNN_ERROR_UNSUPPORTED, "the network cannot be saved as %s:%s", format,
              refusals->lines.message);
    memcpy(error->operators, refusals->lines.operators, sizeof error->operators);
    return refusals->unlisted > 0 ? pynn_error_append(error, "\n  and %d more", refusals->unlisted)
                                  : PYNN_ERROR_UNSUPPORTED;
}
