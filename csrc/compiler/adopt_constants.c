/* The last step of preparing: the model takes over the constants that the passes have left. */
#include "base/buffer.h"
#include "compiler/prepare.h"
#include "layers/list.h"

/* The caller's network outlives compiling, with weights that the passes have read or replaced. */
static pynn_status release_replaced(const pynn_prepared *prepared, const pynn_network *original,
                                    pynn_region *scratch, pynn_error *error)
{
    pynn_constants kept = prepared->constants;
    pynn_constants given;
    PYNN_TRY(pynn_list_constants(original, scratch, &given, error));
    for (pynn_buffer **buffer = given.buffers; buffer < given.buffers + given.count; buffer++) {
        if (prepared->weights.spills && !pynn_constants_include(kept, *buffer)) {
            pynn_buffer_spill(*buffer);
        }
        pynn_buffer_page_out(*buffer, pynn_buffer_data(*buffer), pynn_buffer_size(*buffer));
    }
    return PYNN_OK;
}

/* The bytes of the largest constant that Gather reads, unless another kind of layer reads it too.
 * Such an embedding table is never packed. */
static size_t embedding_bytes(const pynn_program *program)
{
    const void *table = NULL;
    size_t bytes = 0;
    const pynn_node *end = program->nodes + program->node_count;
    for (const pynn_node *node = program->nodes; node < end; node++) {
        if (node->type == &pynn_type_gather && node->inputs[0]->data != NULL &&
            pynn_tensor_bytes(node->inputs[0]) > bytes) {
            table = node->inputs[0]->data;
            bytes = pynn_tensor_bytes(node->inputs[0]);
        }
    }
    for (const pynn_node *node = program->nodes; bytes > 0 && node < end; node++) {
        for (int32_t i = 0; node->type != &pynn_type_gather && i < node->input_count; i++) {
            if (node->inputs[i] != NULL && node->inputs[i]->data == table) {
                return 0;
            }
        }
    }
    return bytes;
}

pynn_status pynn_adopt_constants(pynn_prepared *prepared, const pynn_network *original,
                                 pynn_error *error)
{
    PYNN_TRY(
        pynn_list_constants(prepared->network, &prepared->region, &prepared->constants, error));
    size_t bytes = prepared->constants.bytes;
    pynn_weight_cache *cache = &prepared->weights;
    cache->budget = &prepared->budget;
    cache->spills = prepared->backend != NULL && bytes >= PYNN_SMALLEST_SPILLED_MODEL;
    /* To expect too much would leave the end of a huge page unused. */
    size_t table = embedding_bytes(&prepared->units[prepared->entry].program);
    size_t weights = bytes > table ? bytes - table : 0;
    cache->slabs.expected = weights + weights / 32; /* panels are padded */
    pynn_region scratch = {0};
    pynn_status status = release_replaced(prepared, original, &scratch, error);
    pynn_region_release(&scratch);
    PYNN_TRY(status);
    return pynn_budget_charge(&prepared->budget, pynn_constants_held(prepared->constants), error);
}
