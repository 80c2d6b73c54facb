/* The interface of a fast operator. An operator packs weights, cuts the work into tasks and calls
 * micro-kernels. It gives the reference kernels' integers exactly, and their floats within
 * rounding, NaN and infinity included. */
#ifndef PYNN_OPERATORS_OPERATOR_H
#define PYNN_OPERATORS_OPERATOR_H

#include "base/pool.h"
#include "graph/layer_type.h"
#include "kernels/backend.h"

enum { PYNN_MAX_FUSED = 16 };

/* The next layers of the schedule, offered to each operator in turn. All have passed their checks,
 * their shapes are known, none of their tensors is empty, and only constants have data. */
typedef struct {
    const pynn_node *nodes;
    int32_t count;   /* 1 to PYNN_MAX_FUSED */
    uint32_t closed; /* see pynn_offer_can_take */
    const pynn_backend *backend;
    int32_t threads; /* the most that a run will have; it may have fewer */
    pynn_convolution_method method;
    pynn_region *region; /* lasts as long as the plan */

    size_t *expanded_bytes; /* NULL, or what the plan's weights have grown by so far, for speed */

    /* For pynn_offer_pack. */
    struct pynn_weight_cache *cache;
    const pynn_layer *const *layers; /* both by node of the whole program */
    struct pynn_packed_use **packed;
    int32_t first_node;
    uint32_t cacheable;
} pynn_offer;

/* Whether the first `count` layers can be one step: nothing else reads the outputs of any but the
 * last of them. Always so for one layer. */
static inline bool pynn_offer_can_take(const pynn_offer *offer, int32_t count)
{
    return count <= offer->count && (offer->closed >> (count - 1) & 1) != 0;
}

/* Fills `packed`, which is not zeroed, from constants. */
typedef void pynn_packer(const void *argument, void *packed);

/* Memory that `packer` has filled for the offer's first layer, aligned to PYNN_ALIGNMENT. It is
 * filled once and shared by the plans for all input shapes, and by like layers of any model, so it
 * may depend on nothing but `packer`, `variant`, the back end and that one layer's descriptor,
 * types and constants. Only a run may read it. The constants stay readable, but perhaps from disk.
 */
const void *pynn_offer_pack(const pynn_offer *offer, uint32_t variant, size_t bytes,
                            pynn_packer *packer, const void *argument, pynn_error *error);

/* Carried state has room to grow: it lies in the corner of a larger array, of this shape. */
typedef struct {
    const void *data;
    pynn_shape shape;
} pynn_room;

/* One run of an operation. The nodes are those that it took, now with data for all that they read
 * from outside the step and for the last one's outputs. Data is aligned only to its element size,
 * and no byte outside a tensor may be read or written. */
typedef struct {
    const pynn_node *nodes;
    void *scratch; /* aligned to PYNN_ALIGNMENT, with arbitrary contents */
    pynn_team team;
    const pynn_room *rooms; /* for pynn_room_of */
    int32_t room_count;
} pynn_execution;

/* The shape that gives a tensor's strides. It is the tensor's own, except perhaps for those that an
 * operation names in `roomy_inputs` or by `grows`. */
static inline const pynn_shape *pynn_room_of(const pynn_execution *execution,
                                             const pynn_tensor *tensor)
{
    for (int32_t i = 0; i < execution->room_count; i++) {
        if (execution->rooms[i].data == tensor->data) {
            return &execution->rooms[i].shape;
        }
    }
    return &tensor->shape;
}

/* How an operator will run the layers that it took. Plans are shared between concurrent calls, so
 * `plan` is never written again, and holds no pointer to a node, a tensor or non-constant data. */
typedef struct {
    void (*run)(const void *plan, const pynn_execution *execution);
    const void *plan;
    const char *kernel; /* for profiles, such as "int8_gemm_7x16_avx512" */
    int32_t node_count; /* starts as 1 */
    size_t scratch_bytes;

    /* One of the offer's tensors, if output 0 may take its memory when nothing else needs it. */
    const pynn_tensor *overwrites;

    /* For a step of one layer that cannot take every value, such as an index. A run that this
     * refuses goes to the reference kernel, which computes the result or reports the fault. */
    bool (*accepts)(const void *plan, const pynn_node *node);

    struct pynn_tail *spacing; /* for pynn_space_rows; NULL if the output must be dense */

    /* A bit for each input of the first layer whose strides the run takes from pynn_room_of. */
    uint32_t roomy_inputs;

    /* Output 0 is input 0 with some elements replaced, or with more along `grown_axis`. If a run
     * finds that both have the same data, the old elements are in place, in pynn_room_of either. */
    bool grows;
    int32_t grown_axis;
} pynn_operation;

/* Before an operation first runs: makes it write the rows of output 0, along the last axis, `pitch`
 * elements apart, and nothing between them. */
void pynn_space_rows(struct pynn_tail *spacing, size_t pitch);

/* Whether every connected input and every output is. */
bool pynn_all_float32(const pynn_node *node);

/* A name such as "int8_softmax_avx2", which lasts as long as the plan. */
pynn_status pynn_name_operation(const pynn_offer *offer, const pynn_tensor *tensor, const char *job,
                                pynn_operation *operation, pynn_error *error);

/* Fills in `operation`, or declines by leaving its `run` NULL. */
typedef pynn_status pynn_operator(const pynn_offer *offer, pynn_operation *operation,
                                  pynn_error *error);

/* Asks the operators below in turn. */
pynn_operator pynn_choose_operator;

/* Each in the folder or file of its name. */
pynn_operator pynn_plan_convolution;
pynn_operator pynn_plan_transpose_convolution;
pynn_operator pynn_plan_fully_connected;
pynn_operator pynn_plan_batch_matmul;
pynn_operator pynn_plan_recurrent;
pynn_operator pynn_plan_recurrence;
pynn_operator pynn_plan_depthwise;
pynn_operator pynn_plan_pooling;
pynn_operator pynn_plan_indexed_pooling;
pynn_operator pynn_plan_scaled_average;
pynn_operator pynn_plan_dynamic_quantize;
pynn_operator pynn_plan_resize;
pynn_operator pynn_plan_interpolate;
pynn_operator pynn_plan_grid_sample;
pynn_operator pynn_plan_normalization;
pynn_operator pynn_plan_layer_normalization;
pynn_operator pynn_plan_group_normalization;
pynn_operator pynn_plan_attention;
pynn_operator pynn_plan_rotary_embedding;
pynn_operator pynn_plan_cache_update;
pynn_operator pynn_plan_update_slice;
pynn_operator pynn_plan_reduction;
pynn_operator pynn_plan_cumulative_sum;
pynn_operator pynn_plan_softmax;
pynn_operator pynn_plan_elementwise;
pynn_operator pynn_plan_logic_and_integers;
pynn_operator pynn_plan_movement;
pynn_operator pynn_plan_gather;
pynn_operator pynn_plan_gather_elements;
pynn_operator pynn_plan_fft;

#endif
