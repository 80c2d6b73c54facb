/* How each table of the format corresponds to a layer. The reader and the writer both follow it. */
#ifndef PYNN_FORMATS_ARMNN_MAPPING_H
#define PYNN_FORMATS_ARMNN_MAPPING_H

#include "formats/armnn/schema.h"
#include "graph/layer_type.h"

typedef enum {
    FIELD_END,

    /* These are the descriptor's member at `offset`. */
    FIELD_INT,
    FIELD_FLOAT,
    FIELD_BOOL,
    FIELD_CHOICE,      /* a byte that indexes `choices` */
    FIELD_WIDE_CHOICE, /* the same in 32 bits */
    FIELD_INTS,

    /* These say whether the layer has input `slot`. Where it has not, it has none of `slots`. */
    FIELD_HAS_INPUT,
    FIELD_LACKS_INPUT,

    /* These repeat what the graph says, so they are only written. */
    FIELD_INPUT_COUNT,
    FIELD_INPUT_SHAPE,
    FIELD_CONSTANT_WEIGHTS,
} pynn_armnn_field_kind;

enum { NO_CHOICE = -1 };

typedef struct {
    const int8_t *values;
    int32_t count;
} pynn_armnn_list;

typedef struct {
    pynn_armnn_field_kind kind;
    const char *name;
    size_t offset;
    double fallback;          /* the value of an absent field */
    pynn_armnn_list choices;  /* pynn's value for each of the file's, or NO_CHOICE */
    int32_t choices_in_20_08; /* how many of them that release has; 0 for all */
    int32_t slot;
    uint32_t slots; /* bit i stands for input i */
} pynn_armnn_field;

typedef enum {
    EMBEDDED_ALWAYS,   /* as fields of the layer's table, after its descriptor */
    EMBEDDED_IN_20_08, /* the same; later releases connect these inputs instead */
    EMBEDDED_IN_TABLE, /* as the fields of one table, which stands there */
} pynn_armnn_embedding;

typedef struct {
    const pynn_layer_type *type;
    int32_t label; /* the layer's number in another list, which its base repeats */

    /* The descriptor table's fields in their order, or NULL if there is no such table. Those of
     * Concat and Splitter nest further, and have code of their own. */
    const pynn_armnn_field *fields;
    const void *preset; /* the descriptor before its fields are read; NULL for zeros */

    /* The offset of a member that is 0 or 1 and picks Arm NN's rounding, as preset, or TFLite's;
     * 0 if there is none. */
    size_t rounding;

    pynn_armnn_list embedded; /* the inputs whose values the layer's table holds */
    pynn_armnn_embedding embedding;
} pynn_armnn_mapping;

/* NULL for a tag that is not known. */
const pynn_armnn_mapping *pynn_armnn_mapping_of(int32_t tag);

/* The newest tag that is read as this type, or TAG_NONE. */
pynn_armnn_tag pynn_armnn_tag_of(const pynn_layer_type *type);

/* The file's value for one of pynn's, or NO_CHOICE. */
int32_t pynn_armnn_choice(const pynn_armnn_field *field, int32_t value);

/* Arm NN's other layers take and give the shape (1,) instead. */
bool pynn_armnn_takes_scalars(pynn_armnn_tag tag);

/* Whether the format holds forms of this layer that no CPU back end runs. */
bool pynn_armnn_may_not_run(pynn_armnn_tag tag);

/* The field of a layer's table at which its embedded inputs start. */
static inline int32_t pynn_armnn_first_embedded(const pynn_armnn_mapping *mapping)
{
    return mapping->fields != NULL ? LAYER_AFTER_DESCRIPTOR : LAYER_DESCRIPTOR;
}

#endif
