/* Attention: softmax(scale * query . keys + mask) . values, for each head of each batch. */
#ifndef PYNN_LAYERS_ATTENTION_ATTENTION_H
#define PYNN_LAYERS_ATTENTION_ATTENTION_H

#include "layers/list.h"

enum {
    PYNN_ATTENTION_QUERY,
    PYNN_ATTENTION_KEYS,
    PYNN_ATTENTION_VALUES,

    /* Broadcasts to (batch, heads, queries, keys). Real numbers are added to the scores, and false
     * hides a key. Beside key lengths it may cover fewer keys, and hides the rest. */
    PYNN_ATTENTION_MASK,

    /* Integers, one for each batch or one for all. Query i stands at position offset + i among the
     * keys, for `causal` and the windows. Keys from the key length on are never read. */
    PYNN_ATTENTION_OFFSETS,
    PYNN_ATTENTION_KEY_LENGTHS,

    /* For each head, one more score in every softmax, which has no value. */
    PYNN_ATTENTION_SINKS,
    PYNN_ATTENTION_INPUTS,
};

/* The order of the axes: Batch, Heads, Sequence, and the Depth of one head. */
typedef enum { PYNN_BHSD, PYNN_BSHD, PYNN_SBHD, PYNN_BHDS, PYNN_HEAD_LAYOUTS } pynn_head_layout;

enum { PYNN_BATCH_AXIS, PYNN_HEAD_AXIS, PYNN_SEQUENCE_AXIS, PYNN_DEPTH_AXIS, PYNN_HEAD_RANK };

/* Where each layout has those four. */
extern const int32_t pynn_head_axes[PYNN_HEAD_LAYOUTS][PYNN_HEAD_RANK];

/* The stage of the scores that a second output holds, as (batch, heads, queries, keys). */
typedef enum {
    PYNN_SCORES_NONE,
    PYNN_SCORES_SCALED,
    PYNN_SCORES_CAPPED,
    PYNN_SCORES_MASKED,
    PYNN_SCORES_WEIGHTS,
} pynn_attention_scores;

/* The result of a query that sees no key. */
typedef enum { PYNN_HIDDEN_ZERO, PYNN_HIDDEN_NAN } pynn_all_hidden;

/* Consecutive heads of the query share one head of the keys and values, if those have fewer. */
typedef struct {
    float scale; /* 0 for 1 / sqrt(depth) */
    bool causal;
    float softcap;       /* unless 0, a score s becomes softcap * tanh(s / softcap) */
    int32_t left_window; /* how many keys a query sees before its own position; -1 for all */
    int32_t right_window;
    pynn_head_layout query_layout;
    pynn_head_layout key_layout;
    pynn_head_layout value_layout;
    pynn_head_layout output_layout;
    pynn_all_hidden all_hidden;
    pynn_attention_scores scores;
} pynn_attention;

#define PYNN_ATTENTION_DEFAULTS .left_window = -1, .right_window = -1

/* A tensor's sizes and steps in elements, in the order BHSD. The step of a size of 1 is 0. */
typedef struct {
    int32_t sizes[PYNN_HEAD_RANK];
    size_t steps[PYNN_HEAD_RANK];
} pynn_heads;

/* Of a known shape. One of a lower rank counts as having leading 1s. */
pynn_heads pynn_heads_of(const pynn_shape *shape, pynn_head_layout layout);

static inline size_t pynn_heads_index(const pynn_heads *heads, size_t batch, size_t head,
                                      size_t position)
{
    return batch * heads->steps[PYNN_BATCH_AXIS] + head * heads->steps[PYNN_HEAD_AXIS] +
           position * heads->steps[PYNN_SEQUENCE_AXIS];
}

/* The factor on the product of a query and a key. */
double pynn_attention_scale(const pynn_node *node);

/* Keys `first` to `end - 1`. */
typedef struct {
    int32_t first;
    int32_t end;
} pynn_key_range;

/* The keys that `causal`, the windows and the key length leave to a query. Needs the values of the
 * offsets and key lengths. */
pynn_key_range pynn_visible_keys(const pynn_node *node, int32_t batch, int32_t query);

#endif
