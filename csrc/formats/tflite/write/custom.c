/* The layers that only a custom operator expresses, and Custom layers themselves. */
#include "layers/control/custom.h"
#include "formats/tflite/custom_options.h"
#include "formats/tflite/flexbuffer.h"
#include "formats/tflite/write/encoder.h"
#include "layers/spatial/indexed_pooling.h"

#include <string.h>

static bool is_builtin_name(const char *name)
{
    for (int32_t code = 0; code <= BUILTIN_STABLEHLO_CASE; code++) {
        const char *known = pynn_tflite_builtin(code)->name;
        if (known != NULL && strcmp(name, known) == 0) {
            return true;
        }
    }
    return strncmp(name, "BUILTIN_", strlen("BUILTIN_")) == 0;
}

/* A reader also makes a Custom layer of an operator that it cannot map, and then says why. */
static bool draft_users_own(const pynn_custom *d, pynn_tflite_draft *draft,
                            pynn_tflite_cause *cause)
{
    if (d->cause[0] != '\0' || is_builtin_name(d->name) || d->from_onnx) {
        return !pynn_tflite_explain(cause, "%s",
                                    d->cause[0] != '\0' ? d->cause : "pynn lacks this operator");
    }
    draft->opcode.custom = d->name;
    draft->custom_options = d->options;
    return true;
}

static bool draft_indexed_pooling(pynn_tflite_encoder *encoder, const pynn_node *node,
                                  pynn_tflite_draft *draft)
{
    const pynn_indexed_pooling *d = node->descriptor;
    bool unpools = node->type == &pynn_type_max_unpool;
    const pynn_tensor *indices =
        unpools ? node->inputs[PYNN_UNPOOL_INDICES] : node->outputs[PYNN_POOLED_INDICES];
    if (d->indexing != PYNN_INDEX_WINDOW || d->layout != PYNN_NHWC || d->size.count != 2 ||
        d->stride.count != 2 || d->dilation.count != 0 || d->padding.count != 0 ||
        d->padding_rule == PYNN_PADDING_SAME_LOWER || d->rounding != PYNN_POOL_FLOOR ||
        indices->dtype != PYNN_FLOAT32 || node->inputs[0]->dtype != PYNN_FLOAT32 ||
        (unpools && node->inputs[PYNN_UNPOOL_SHAPE] != NULL)) {
        return false;
    }
    int32_t *fields = pynn_tflite_alloc(encoder, MEDIAPIPE_POOL_FIELDS, sizeof *fields);
    if (fields != NULL) {
        fields[MEDIAPIPE_PADDING] =
            d->padding_rule == PYNN_PADDING_SAME ? MEDIAPIPE_SAME : MEDIAPIPE_VALID;
        fields[MEDIAPIPE_STRIDE_H] = d->stride.values[0];
        fields[MEDIAPIPE_STRIDE_W] = d->stride.values[1];
        fields[MEDIAPIPE_HEIGHT] = d->size.values[0];
        fields[MEDIAPIPE_WIDTH] = d->size.values[1];
        draft->custom_options = (pynn_bytes){MEDIAPIPE_POOL_FIELDS * sizeof *fields, fields};
    }
    return true;
}

bool pynn_tflite_draft_custom(pynn_tflite_encoder *encoder, const pynn_node *node,
                              pynn_tflite_draft *draft, pynn_tflite_cause *cause)
{
    draft->opcode = (pynn_tflite_opcode){BUILTIN_CUSTOM, 1, pynn_tflite_custom_name(node->type)};
    if (node->type == &pynn_type_custom) {
        return draft_users_own(node->descriptor, draft, cause);
    }
    pynn_flexbuffer_entry entries[PYNN_TFLITE_MOST_CUSTOM_OPTIONS];
    int32_t count = pynn_tflite_list_custom_options(node, entries);
    if (count > 0) {
        size_t size = pynn_flexbuffer_write(entries, count, NULL);
        uint8_t *bytes = pynn_tflite_alloc(encoder, size, 1);
        if (bytes != NULL) {
            draft->custom_options =
                (pynn_bytes){pynn_flexbuffer_write(entries, count, bytes), bytes};
        }
        return true;
    }
    bool pools =
        node->type == &pynn_type_max_pool_with_indices || node->type == &pynn_type_max_unpool;
    return (pools && draft_indexed_pooling(encoder, node, draft)) ||
           !pynn_tflite_explain(cause, pynn_node_ranks_known(node)
                                           ? "no operators of the format compute it in this form"
                                           : "the rank of an input is not known");
}
