/* Where. It lists the marked elements without a branch on each, and then finds their coordinates.
 */
#include "layers/indexing/where.h"
#include "base/integers.h"
#include "operators/movement/indexing.h"

#include <string.h>

/* Moves `coordinates` on by `distance` elements. It divides only on leaving a row. */
static inline void advance(const pynn_shape *shape, uint32_t *coordinates, uint32_t distance)
{
    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        uint32_t size = (uint32_t)shape->dims[axis];
        coordinates[axis] += distance;
        if (coordinates[axis] < size) {
            break;
        }
        distance = coordinates[axis] / size;
        coordinates[axis] %= size;
    }
}

static void run(const void *plan, const pynn_execution *execution)
{
    (void)plan;
    const pynn_tensor *input = execution->nodes->inputs[0];
    const pynn_tensor *output = execution->nodes->outputs[0];
    pynn_shape shape = input->shape;
    uint32_t elements = (uint32_t)pynn_elements(input);
    uint32_t coordinates[PYNN_MAX_RANK] = {0};
    uint32_t previous = 0;
    int64_t *row = output->data;
    /* This bound holds even if another thread changes the caller's input meanwhile. */
    size_t room = (size_t)output->shape.dims[0];
    for (uint32_t first = 0; first < elements && room > 0; first += PYNN_MARKS) {
        uint8_t marks[PYNN_MARKS];
        uint8_t found[PYNN_MARKS];
        size_t count = 0;
        pynn_mark_nonzero(input, first, marks);
        for (uint32_t i = 0; i < PYNN_MARKS; i += sizeof(uint64_t)) {
            uint64_t any;
            memcpy(&any, marks + i, sizeof any);
            for (uint32_t k = i; any != 0 && k < i + sizeof any; k++) {
                found[count] = (uint8_t)k;
                count += marks[k];
            }
        }
        count = pynn_min(count, room);
        room -= count;
        for (size_t i = 0; i < count; i++) {
            advance(&shape, coordinates, first + found[i] - previous);
            previous = first + found[i];
            for (int32_t axis = 0; axis < shape.rank; axis++) {
                *row++ = coordinates[axis];
            }
        }
    }
}

pynn_status pynn_plan_where(const pynn_offer *offer, pynn_operation *operation, pynn_error *error)
{
    (void)error;
    const pynn_node *node = offer->nodes;
    if (node->type == &pynn_type_where && node->outputs[0]->dtype == PYNN_INT64) {
        *operation = (pynn_operation){run, NULL, "list_nonzero", .node_count = 1};
    }
    return PYNN_OK;
}
