/* The operator for float32 Attention. The scores never exist as a whole, and keys and values are
 * read where they lie. A *row* is one query of one head. The rows of all the heads that share keys
 * are done together, numbered with the head varying fastest. */
#ifndef PYNN_OPERATORS_ATTENTION_ATTENTION_H
#define PYNN_OPERATORS_ATTENTION_ATTENTION_H

#include "kernels/transformer.h"
#include "layers/attention/attention.h"
#include "operators/operator.h"

/* The keys that a row has to look at. */
typedef struct {
    int32_t first;
    int32_t end;
    bool masked; /* the mask changes some of their scores */
} pynn_key_span;

/* One run. */
typedef struct {
    const pynn_transformer_kernels *kernels;
    const pynn_node *node;
    const pynn_attention *descriptor;
    pynn_team team;
    pynn_heads query;
    pynn_heads keys;
    pynn_heads values;
    pynn_heads mask;
    pynn_heads output;
    float scale;
    size_t depth;
    size_t value_depth;
    size_t key_count;
    size_t shared_heads;
    size_t groups;     /* batches times shared heads */
    size_t group_size; /* the heads that share keys */
    size_t rows;       /* of a group */
    size_t tasks;      /* if the method needs to know */

    /* In the scratch memory. */
    pynn_key_span *mask_spans; /* for each row of the mask */
    float *shared;
    float *private; /* `private_floats` for each thread */
    size_t private_floats;
} pynn_attention_job;

/* A way to do a job. */
typedef struct {
    const char *name;
    size_t (*shared_floats)(const pynn_attention_job *job);
    size_t (*private_floats)(const pynn_attention_job *job);
    void (*run)(pynn_attention_job *job);
} pynn_attention_method;

/* With a row in each lane of the vectors; and, for few rows, with the keys or the depth there. */
extern const pynn_attention_method pynn_attend_in_blocks;
extern const pynn_attention_method pynn_attend_by_rows;

enum { PYNN_FEW_ROWS = 8 }; /* the most that the second takes */

typedef struct {
    const float *query;
    float *output;
    size_t mask; /* the index of its first element */
    float sink;  /* -infinity for none */
    pynn_key_span span;
} pynn_attention_row;

/* Describes `count` rows of a group, and returns the least span that includes theirs. */
pynn_key_span pynn_attention_rows(const pynn_attention_job *job, size_t group, size_t first,
                                  size_t count, pynn_attention_row *rows);

/* Where a group's keys or values are, from one position on. */
const float *pynn_attention_operand(const pynn_attention_job *job, int32_t input, size_t group,
                                    size_t position);

/* What the mask adds to a row's scores of `count` keys: in the mask itself, or else in `buffer`. */
const float *pynn_attention_mask(const pynn_attention_job *job, const pynn_attention_row *row,
                                 size_t first, size_t count, float *buffer);

/* The factor on a row's sum of weighted values, given the total of the weights. */
float pynn_attention_normalizer(const pynn_attention_job *job, float total);

#endif
