/* An operator of the file, and the means by which a mapping turns it into layers. Its inputs are
 * called operands, and go by their positions. */
#ifndef PYNN_FORMATS_TFLITE_OPERATOR_H
#define PYNN_FORMATS_TFLITE_OPERATOR_H

#include "formats/tflite/reader.h"
#include "layers/common/clamp.h"
#include "layers/list.h"

typedef struct pynn_tflite_operator pynn_tflite_operator;
typedef pynn_status pynn_tflite_mapper(pynn_tflite_operator *op);

enum {
    /* The scales of its int32 and int64 tensors count. */
    PYNN_TFLITE_WIDE_SCALES = 1 << 0,
    /* If its output is float, uint8 weights are really int8, as early converters wrote them. */
    PYNN_TFLITE_HYBRID = 1 << 1,
    /* Works on stored values, whatever the quantization of its operands and outputs. */
    PYNN_TFLITE_RAW = 1 << 2,
    /* Deals with resource handles itself. */
    PYNN_TFLITE_HANDLES = 1 << 3,
    /* Only hands its operands to subgraphs, whatever their types. */
    PYNN_TFLITE_CALLS = 1 << 4,
};

typedef struct {
    const char *name;
    pynn_tflite_mapper *map; /* NULL if pynn lacks the operator */
    const pynn_layer_type *type;
    int32_t operands; /* how many must be present, from the first on */
    int32_t options;  /* the tag of its options; any others count as absent */
    int32_t variant;  /* tells apart the operators that share `map` */
    uint32_t flags;
    pynn_ints order; /* the operand that feeds each of the layer's inputs, or -1; empty if alike */
} pynn_tflite_mapping;

struct pynn_tflite_operator {
    pynn_tflite_graph *graph;
    pynn_fb_table table;
    int32_t index;
    const char *name;
    const pynn_tflite_mapping *mapping;
    pynn_fb_table options;
    pynn_ints inputs; /* tensor numbers, or -1 */
    pynn_ints outputs;
    uint32_t absorbed; /* bit i: operand i has gone into the descriptor */
    pynn_region *region;
    pynn_error *error;
};

/* ---- builtins.c. Neither gives NULL: what is unknown has no name and no mapper. ---- */

const pynn_tflite_mapping *pynn_tflite_builtin(int32_t code);
const pynn_tflite_mapping *pynn_tflite_custom(const char *name);

/* The name of the custom operator that becomes a layer of this type, or NULL. */
const char *pynn_tflite_custom_name(const pynn_layer_type *type);

/* ---- operator.c ---- */

pynn_status pynn_tflite_open_operator(pynn_tflite_graph *graph, pynn_fb_table table, int32_t index,
                                      pynn_tflite_operator *op);
pynn_status pynn_tflite_mark_operands(pynn_tflite_operator *op);
pynn_status pynn_tflite_map_operator(pynn_tflite_operator *op);

/* An operator's options, from either union. */
pynn_fb_table pynn_tflite_options_of(pynn_fb_table operator_table, int32_t *tag);

/* Why an operator cannot run. */
typedef struct {
    char text[200];
} pynn_tflite_cause;

/* Fills `cause`, and returns true. */
bool pynn_tflite_explain(pynn_tflite_cause *cause, const char *format, ...) PYNN_PRINTF(2);

/* Whether the operator touches a tensor that no layer of its kind can. If so, fills `cause`. */
bool pynn_tflite_refuse_tensors(const pynn_tflite_operator *op, pynn_tflite_cause *cause);

/* Fails as a damaged file, naming the operator. */
pynn_status pynn_tflite_invalid(const pynn_tflite_operator *op, const char *format, ...)
    PYNN_PRINTF(2);
pynn_status pynn_tflite_expect_outputs(const pynn_tflite_operator *op, int32_t count);

/* An operand's tensor number, or -1 if it is absent. */
static inline int32_t pynn_tflite_operand(const pynn_tflite_operator *op, int32_t position)
{
    return position >= 0 && position < op->inputs.count ? op->inputs.values[position] : -1;
}

/* The type, in the schema's terms, of an operand that is present. */
static inline int32_t pynn_tflite_operand_type(const pynn_tflite_operator *op, int32_t position)
{
    return pynn_tflite_type(&op->graph->tensors[op->inputs.values[position]]);
}

/* An option of 32 bits whose default is 0. */
static inline int32_t pynn_tflite_option(const pynn_tflite_operator *op, int32_t field)
{
    return pynn_fb_int32(op->options, field, 0);
}

pynn_bytes pynn_tflite_custom_options(const pynn_tflite_operator *op);

/* The operand after the data, where most operators have their axes, shape or count. */
enum { PYNN_TFLITE_PARAMETER = 1 };

/* Move an operand into the descriptor if it is a constant list of integers; for the second, of
 * just `count` of them. Otherwise it stays an input. */
pynn_status pynn_tflite_absorb_list(pynn_tflite_operator *op, int32_t position, pynn_ints *list);
pynn_status pynn_tflite_absorb(pynn_tflite_operator *op, int32_t position, int32_t count,
                               int32_t *values);

/* ---- emit.c ---- */

/* What feeds an operand: NULL if it is absent, absorbed or a handle. */
pynn_status pynn_tflite_source(pynn_tflite_operator *op, int32_t position, pynn_slot **slot);

/* Adds a layer that is named after the operator's first output. */
pynn_status pynn_tflite_add(pynn_tflite_operator *op, const pynn_layer_type *type,
                            const void *descriptor, pynn_slot *const *sources, int32_t count,
                            pynn_layer **layer);

/* The same as one step of a chain: replaces values[0] with the layer's first output. */
pynn_status pynn_tflite_apply(pynn_tflite_operator *op, const pynn_layer_type *type,
                              const void *descriptor, pynn_slot **values, int32_t count);

/* Adds the mapping's layer, whose slot i is fed by the operand at positions[i], or by none for -1.
 * Without `positions`, slots and operands are in the same order. */
pynn_status pynn_tflite_wire(pynn_tflite_operator *op, const void *descriptor,
                             const int32_t *positions, int32_t count, pynn_layer **layer);

/* Gives a tensor that the operator writes its value, and keeps that if the tensor is a variable. */
pynn_status pynn_tflite_write(pynn_tflite_operator *op, int32_t number, pynn_tflite_trust trust,
                              pynn_slot *slot);

/* The same for an operator's only output, and for all of them, which are a layer's. */
pynn_status pynn_tflite_write_result(pynn_tflite_operator *op, pynn_slot *slot);
pynn_status pynn_tflite_write_outputs(pynn_tflite_operator *op, pynn_layer *layer,
                                      pynn_tflite_trust trust);

/* The whole of most mappings: one layer, whose outputs are the operator's. */
pynn_status pynn_tflite_emit(pynn_tflite_operator *op, const void *descriptor);
pynn_status pynn_tflite_emit_wired(pynn_tflite_operator *op, const void *descriptor,
                                   const int32_t *positions, int32_t count);

/* Sets the fields that option_table.c lists for the operator; and then also emits it. */
pynn_status pynn_tflite_take_options(pynn_tflite_operator *op, void *descriptor);
pynn_status pynn_tflite_emit_with_options(pynn_tflite_operator *op, void *descriptor);

/* The same for a layer without a shape rule, whose outputs have the shapes in the file. */
pynn_status pynn_tflite_emit_opaque(pynn_tflite_operator *op, const void *descriptor);

/* A Custom layer in the operator's place, which compiling reports with this cause. */
pynn_status pynn_tflite_emit_missing(pynn_tflite_operator *op, const char *cause);

#endif
